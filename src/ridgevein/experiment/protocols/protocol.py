"""What every protocol is: a way to divide a pool of images into folds."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ridgevein.core.errors import InputError
from ridgevein.core.settings import Settings
from ridgevein.core.stages import Array
from ridgevein.datasets.dataset import Dataset
from ridgevein.datasets.sample import DEV, TRAIN, Sample
from ridgevein.learning.folds import merged_groups


@dataclass(frozen=True)
class Pool:
    """The images that a protocol divides. Those of its second dataset, if any, come last."""

    samples: Sequence[Sample]
    digests: Sequence[bytes]
    own: int
    """How many belong to the spec's `dataset`."""
    seed: int
    notes: list[str] = field(default_factory=list)
    """What a reader of the results must be told."""

    def in_split(self, split: str, second: bool = False) -> Array:
        span = range(self.own, len(self.samples)) if second else range(self.own)
        return np.array([index for index in span if self.samples[index].split == split], int)

    def pick(self, indices: Iterable[int]) -> list[Sample]:
        return [self.samples[index] for index in indices]

    def by_sensor(self, indices: Array) -> dict[str, Array]:
        sensors = np.array([sample.sensor for sample in self.pick(indices)])
        return {name: indices[sensors == name] for name in dict.fromkeys(sensors.tolist())}

    def unseen(self, train: Array, test: Array) -> Array:
        """The training images that are not identical to a test image."""
        tested = {self.digests[index] for index in test}
        kept = np.array([index for index in train if self.digests[index] not in tested], int)
        if len(kept) < len(train):
            self.notes.append("Training images identical to test images were left out.")
        return kept


@dataclass(frozen=True)
class Fold:
    name: str
    train: Array
    test: Array
    others: Array | None = None
    """all-pairs only: the test images are compared with these, as well as with one another."""
    references: Array | None = None
    """If given, each test image is compared with each of these, and with no other."""
    itself: bool = False
    """Whether an image that is among the references meets itself."""


class Protocol(Settings):
    """Divides images into folds."""

    name: str
    tasks: ClassVar[tuple[str, ...]] = ("liveness", "textures")
    """Unless a spec names its task, that is the first of these which suits the images."""
    layout: ClassVar[str] = ""
    """The only one that it suits, if it is a database's own."""
    pairwise: ClassVar[bool] = False

    @property
    def changes_sensor(self) -> bool:
        """Whether it tests on a sensor of which training has seen nothing."""
        return False

    def second_dataset(self, dataset: Dataset) -> Dataset | None:
        return None

    def own_sensors(self, own: Sequence[Sample], second: Sequence[Sample]) -> tuple[str, ...]:
        """Those to which the spec's dataset is narrowed, given the second one; or none."""
        return ()

    @abstractmethod
    def split(self, pool: Pool) -> list[Fold]: ...

    def tested_by_given_model(self, pool: Pool) -> Array:
        return self.split(pool)[0].test

    def groups(self, pool: Pool, indices: Array, required: bool) -> Array:
        """Numbers shared by images that must stay together."""
        keys = group_keys(pool.pick(indices), getattr(self, "group", "auto"), required)
        return merged_groups(keys, [pool.digests[index] for index in indices])


def training_split(pool: Pool) -> Array:
    """With the development split, which a detector keeps for its threshold."""
    if not len(images := pool.in_split(TRAIN)):
        raise InputError("the dataset has no training images")
    return np.r_[images, pool.in_split(DEV)]


def recorded_units(samples: Sequence[Sample]) -> list[str]:
    """Which of subject and finger every one of these images has."""
    return [unit for unit in ("subject", "finger") if all(getattr(s, unit) for s in samples)]


def group_keys(samples: Sequence[Sample], unit: str, required: bool) -> list[str]:
    recorded = recorded_units(samples)
    if unit == "auto":
        unit = recorded[0] if recorded else "subject" if required else "image"
    if unit == "image":
        return [sample.name for sample in samples]
    if unit not in recorded:
        lacking = next(sample for sample in samples if not getattr(sample, unit))
        raise InputError(
            f"{lacking.path} has no {unit} ID, so one finger could fall on both sides of a fold. "
            "Give IDs (dataset.pattern, or a manifest's subject column), "
            "or accept that with --set protocol.group=image."
        )
    return [getattr(sample, unit) for sample in samples]
