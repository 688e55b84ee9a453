"""Streams images through preprocessing, remembering what later passes reuse."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ridgevein.core.errors import InputError
from ridgevein.core.stages import Array, Example, Grey, Preprocess
from ridgevein.core.workers import Workers
from ridgevein.io.images import Source, UnreadableImage, grey_pixels, pixel_digest
from ridgevein.training.features import FeatureCache
from ridgevein.training.packing import Job, PackedImage, PackedMask, Recipe, work_on

# Past this only an image's outline is kept, so memory stays level however many there are.
_PREPARED_BYTES = 1200 * 2**20


@dataclass
class _Kept:
    """What one recipe has made of the images so far."""

    images: dict[int, PackedImage] = field(default_factory=dict)
    size: int = 0
    outlines: dict[int, PackedMask | None] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)


class ImageCache:
    """Images by number. Making one decodes them all, so that bad files come to light first."""

    def __init__(
        self,
        sources: Sequence[Source],
        workers: Workers,
        bit_depth: int = 16,
        names: Sequence[str] = (),
        tolerant: bool = False,
    ) -> None:
        self.sources, self.workers, self.bit_depth = sources, workers, bit_depth
        self.names = names or [f"image {n}" for n in range(len(sources))]
        found = list(workers.map(partial(_survey, bit_depth), sources, len(sources), "Reading"))
        self.digests, self.sizes, problems = zip(*found, strict=True)
        self.unreadable = {index: problem for index, problem in enumerate(problems) if problem}
        if self.unreadable and not tolerant:
            lines = "".join(f"\n  {sources[i]!s}: {cause}" for i, cause in self.unreadable.items())
            raise InputError(
                f"{len(self.unreadable)} image(s) cannot be read. "
                f"Replace or remove them; a spec can list them under dataset.exclude:{lines}"
            )
        self.features = FeatureCache()
        self.settled: dict[Hashable, Preprocess] = {}
        self._imitations: dict[Hashable, int] = {}
        self._kept: dict[Recipe, _Kept] = defaultdict(_Kept)

    def pixels(self, index: int) -> Grey:
        return grey_pixels(self.sources[index], self.bit_depth)

    def imitations(self, indices: Array, preprocess: Preprocess, seed: int) -> Array:
        """The numbers of further images, each an attack that is imitated from one of these."""
        keys = [(index, preprocess, seed) for index in indices]
        for key in (key for key in keys if key not in self._imitations):
            rng = np.random.default_rng([seed, int.from_bytes(self.digests[key[0]])])
            pixels = preprocess.imitated_attack(self.pixels(key[0]), rng)
            self._imitations[key] = len(self.sources)
            self.sources, self.names = [*self.sources, pixels], [*self.names, "an imitation"]
            self.digests += (pixel_digest(pixels),)
            self.sizes += (self.sizes[key[0]],)
        return np.array([self._imitations[key] for key in keys])

    def reasons(self, recipe: Recipe, indices: Array) -> list[str]:
        """For each of these images, why it holds no finger, or nothing."""
        known = self._kept[recipe].reasons
        for _ in self.map(recipe, _nothing, [i for i in indices if i not in known], "Preparing"):
            pass
        return [known[index] for index in indices]

    def map[Result](
        self,
        recipe: Recipe,
        work: Callable[[Example], Result],
        indices: Sequence[int] | Array,
        title: str,
        labels: Array | None = None,
        seed: int = 0,
    ) -> Iterator[Result | None]:
        """The result for each image, or None for one without a finger."""
        kept = self._kept[recipe]
        if len(indices) and self._size() > _PREPARED_BYTES / 2:
            for other in self._kept.keys() - {recipe, Recipe(recipe.preprocess, self.bit_depth)}:
                self._kept[other].images, self._kept[other].size = {}, 0
        jobs = (
            Job(
                kept.images.get(index, self.sources[index]),
                kept.outlines.get(index),
                self.digests[index],
                0 if labels is None else int(labels[row]),
            )
            for row, index in enumerate(indices)
        )
        done = self.workers.map(partial(work_on, recipe, work, seed), jobs, len(indices), title)
        for (result, packed, outline, reason), index in zip(done, indices, strict=True):
            kept.reasons[index], kept.outlines[index] = reason, outline
            if packed and self._size() < _PREPARED_BYTES:
                kept.images[index] = packed
                kept.size += packed.size()
            yield result

    def _size(self) -> int:
        return sum(kept.size for kept in self._kept.values())


def _survey(bit_depth: int, source: Source) -> tuple[bytes, tuple[int, int], str]:
    try:
        pixels = grey_pixels(source, bit_depth)
    except UnreadableImage as error:
        return b"", (0, 0), error.cause
    return pixel_digest(pixels), (pixels.shape[1], pixels.shape[0]), ""


def _nothing(example: Example) -> None:
    return None
