"""What a method is made of: preprocessing, descriptors and a classifier.

A stage is a frozen record of its spec keys. What it learns is kept apart, as named arrays, so
that a model file needs no pickle and one stage can serve many threads.
"""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ridgevein.core.settings import Settings

Array = NDArray[Any]
Grey = NDArray[np.uint8]
Mask = NDArray[np.bool_]
State = dict[str, Array]

LOWEST_SCORE = -1e9
"""The score of an image that could not be judged. No threshold accepts it."""
CAMERA_FINGERS = 10
"""What the images of so many different fingers have in common is the camera's."""
ALIKE = 0.5
"""From this `ridge-match` score up, two images count as one of those. Dirt seldom reaches it."""


@dataclass(frozen=True)
class Prepared:
    """An image as descriptors take it. All arrays have one shape, and the mask is never empty."""

    pixels: Grey
    mask: Mask
    orientation: NDArray[np.uint16] | None = None
    """Prints only: the ridge angle, in quarters of a degree, clockwise on screen."""
    scale: int = 1
    """Prints only: the resolution as a multiple of 500 dpi."""
    origin: tuple[int, int] = (0, 0)
    """Prints only: the row and column of the raw image at which this crop starts."""

    def angles(self) -> NDArray[np.uint16]:
        """The orientation, for a descriptor that declares `needs_orientation`."""
        assert self.orientation is not None
        return self.orientation


class Example(NamedTuple):
    """One training image, with a generator that depends only on it and the spec's seed."""

    image: Prepared
    label: int
    rng: np.random.Generator


class Training(Protocol):
    """The training images, streamed. `work` may run in any thread or process."""

    labels: Array
    """Class numbers from 0. In liveness, 0 is spoof and 1 is live."""
    groups: Array
    """Numbers shared by the images that validation must keep together."""
    seed: int

    @property
    def names(self) -> Sequence[str]:
        """Each image's path within its database."""

    @property
    def jobs(self) -> int:
        """The cores that a `fit` with a loop of its own may use."""

    def progress[Result](self, steps: Iterable[Result], total: int, title: str) -> Iterator[Result]:
        """Show progress through such a loop."""

    def map[Result](self, work: Callable[[Example], Result]) -> Iterator[Result]:
        """The result for each image, in the order of `labels`."""

    def subset(self, rows: Array) -> Training:
        """Some of the images, by their place or by a flag for each."""

    def lessons[Result](
        self, key: Hashable, work: Callable[[Array, Example], Result]
    ) -> list[Result]:
        """As `map`, but done only once under this key for a training set and all its folds.

        `work` also gets the labels of the whole set, to share out a budget.
        """


class Preprocess(Settings):
    """Finds the finger in a raw image."""

    gives_orientation: ClassVar[bool] = False
    _camera: bytes = b""

    @property
    def camera(self) -> bytes:
        """What it has learned of the camera, which models and galleries store."""
        return self._camera

    def with_camera(self, camera: bytes) -> Self:
        copy = self.model_copy()
        copy._camera = camera
        return copy

    def having_seen(self, images: Iterable[Grey]) -> Self:
        """With what more it learns of the camera from these images, which have no labels."""
        return self

    def resolved(self, images: Iterable[Grey]) -> Self:
        """These settings, with any that were left open estimated from training images."""
        return self

    def doubt(self, pixels: Grey) -> float:
        """From 0 for plainly a finger, to 1 where `prepare` would refuse it."""
        return 0.0

    def outline(self, pixels: Grey) -> Mask | None:
        """A mask that is slow to find and small to keep, for preparing an image more than once."""
        return None

    @abstractmethod
    def prepare(self, pixels: Grey, outline: Mask | None = None) -> Prepared:
        """This or `outline` raises NoFinger if there is nothing to judge."""

    def quality(self, image: Prepared) -> float:
        """From 0 to 1. It ranks the images of one sensor."""
        return 0.0

    def capture_quality(self, pixels: Grey) -> float:
        """The same, of a raw image. Raises NoFinger."""
        return self.quality(self.prepare(pixels))

    def imitated_attack(self, pixels: Grey, rng: np.random.Generator) -> Grey:
        """A raw image of a live finger, made to look like a fake of it."""
        raise NotImplementedError

    def for_images_of(self, other: Preprocess) -> Preprocess:
        """As it should treat the images of another sensor, on which `other` was settled."""
        return other

    @property
    def makes_copies(self) -> bool:
        return False

    def training_copies(self, image: Prepared) -> list[Prepared]:
        """Altered copies that the classifier learns from beside the image itself."""
        return []


class Descriptor(Settings):
    """Turns a prepared image into a vector, or into a template for a matcher.

    Subclass it with a `name`, a field for each spec key, and `describe`; add `fit` to learn.
    """

    name: str
    method_defaults: ClassVar[dict[str, Any]] = {}
    """Spec keys that suit it, if it stands alone. It suits no `modality` but the one they name."""
    needs_orientation: ClassVar[bool] = False
    keys_in_table_name: ClassVar[frozenset[str]] = frozenset()

    @property
    def table_name(self) -> str:
        return self.name

    def fit(self, training: Training) -> State:
        """Learn from the training images. The arrays come back to `describe` as `state`."""
        return {}

    def stored(self, names: Sequence[str]) -> Array:
        """Defined only by one that looks up its outputs, and so cannot describe a new image."""
        raise NotImplementedError

    @property
    def describes_new_images(self) -> bool:
        return type(self).stored is Descriptor.stored

    @property
    def learns(self) -> bool:
        return type(self).fit is not Descriptor.fit

    @property
    def withstands_damage(self) -> bool:
        """Whether it learns from damaged prints too, so that a guard may admit mild damage."""
        return False

    @abstractmethod
    def describe(self, image: Prepared, state: State) -> Array:
        """An array whose shape and type are the same for every image."""


class AcronymDescriptor(Descriptor):
    """One that tables name in capitals."""

    @property
    def table_name(self) -> str:
        return self.name.upper()


class Classifier(Settings):
    """Learns classes from descriptors' outputs. Subclass it with `name`, `fit` and `score`."""

    name: str
    needs_descriptor: ClassVar[tuple[str, ...]] = ()
    """If any are named, it reads one of them and nothing else."""
    learns: ClassVar[bool] = True
    """If not, `fit` is never called, and no training image need be described."""

    @abstractmethod
    def fit(self, features: Array, labels: Array, groups: Array, seed: int) -> State:
        """`labels` holds every class number from 0 up; `groups` is as in Training."""

    @abstractmethod
    def score(self, features: Array, state: State) -> Array:
        """Scores of shape (images, classes), higher for a better fit, each row on its own."""


class Matcher(Classifier):
    """Compares two images directly. A class scores as well as its best reference."""

    @abstractmethod
    def compare(self, probes: Array, references: Array) -> Array:
        """Finite scores of shape (probes, references); each depends on its own pair alone."""

    def search(
        self, probe: Array, references: Array, enough: float = np.inf
    ) -> tuple[Array, Array]:
        """The places and scores of the best references, if not of all. It may stop at `enough`."""
        return np.arange(len(references)), self.compare(probe[None], references)[0]

    def fit(self, features: Array, labels: Array, groups: Array, seed: int) -> State:
        return {"references": features, "labels": labels}

    def score(self, features: Array, state: State) -> Array:
        scores, labels = self.compare(features, state["references"]), state["labels"]
        return np.stack([scores[:, labels == k].max(axis=1) for k in np.unique(labels)], axis=1)
