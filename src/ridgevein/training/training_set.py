"""The images that a method learns from."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ridgevein.core.stages import Array, Descriptor, Example, Preprocess, State
from ridgevein.method.method import Method
from ridgevein.training.cache import ImageCache
from ridgevein.training.features import identity
from ridgevein.training.image_set import ImageSet
from ridgevein.training.settling import settled

_MOST_IMITATIONS = 400


@dataclass(kw_only=True)
class TrainingSet(ImageSet):
    """The Training protocol over a cache. All its images hold a finger."""

    preprocess: Preprocess
    labels: Array
    groups: Array
    materials: Array
    whole: TrainingSet | None = None
    """The set of which this is a fold."""
    _made: dict[Hashable, Any] = field(default_factory=dict, init=False)
    """What its folds share: lessons, and the imitated attacks."""

    @classmethod
    def of(
        cls,
        method: Method,
        cache: ImageCache,
        indices: Array,
        labels: Array,
        groups: Array,
        materials: Sequence[str] | Array = (),
    ) -> Self:
        given = cls(
            cache,
            indices,
            method.seed,
            preprocess=settled(method.preprocess, cache, indices),
            labels=labels,
            groups=groups,
            materials=np.array(materials if len(materials) else [""] * len(indices)),
        )
        return given.subset(np.array([not why for why in given.reasons(given.preprocess)], bool))

    @property
    def jobs(self) -> int:
        return self.cache.workers.jobs

    def progress[Result](self, steps: Iterable[Result], total: int, title: str) -> Iterator[Result]:
        return self.cache.workers.progress(steps, total, title)

    def map[Result](self, work: Callable[[Example], Result]) -> Iterator[Any]:
        recipe = self.recipe(self.preprocess)
        return self.cache.map(recipe, work, self.indices, "Learning", self.labels, self.seed)

    def lessons[Result](
        self, key: Hashable, work: Callable[[Array, Example], Result]
    ) -> list[Result]:
        whole = self.whole or self
        if key not in whole._made:
            results = whole.map(partial(work, whole.labels))
            whole._made[key] = dict(zip(whole.indices, results, strict=True))
        return [whole._made[key][index] for index in self.indices]

    def subset(self, rows: Array) -> Self:
        columns = ("indices", "labels", "groups", "materials")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def fold(self, rows: Array) -> Self:
        return replace(self.subset(rows), whole=self)

    def for_method(self, method: Method) -> Self:
        """The same images, as another method prepares them."""
        return self.of(method, self.cache, self.indices, self.labels, self.groups, self.materials)

    def with_imitations(self) -> Self:
        """Its live images, with attacks imitated from them as the spoof class."""
        whole = self.whole or self
        if "imitations" not in whole._made:
            own = np.arange(len(whole.indices))
            copied = own[:: -(-len(own) // _MOST_IMITATIONS)]
            added = self.cache.imitations(whole.indices[copied], self.preprocess, self.seed)
            both = whole.subset(np.r_[own, copied])
            origins, both.indices = both.indices, np.r_[whole.indices, added]
            both.labels[len(own) :] = 0
            usable = np.array([not why for why in both.reasons(self.preprocess)])
            whole._made["imitations"] = both.subset(usable), origins[usable]
        both, origins = whole._made["imitations"]
        return both.fold(np.isin(origins, self.indices))

    def renumbered(self) -> Self:
        """With no gap in the labels where a class has no image."""
        return replace(self, labels=np.unique(self.labels, return_inverse=True)[1])

    def learned_by(self, descriptor: Descriptor) -> State:
        seen = np.stack([self.indices, self.labels, self.groups]).tobytes()
        key = (self.preprocess, identity(descriptor), seen, self.seed)
        states = self.cache.features.states
        if key not in states:
            states[key] = {name: np.asarray(array) for name, array in descriptor.fit(self).items()}
        return states[key]
