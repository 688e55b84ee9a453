"""Which images train a liveness or texture method, and which test it."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from ridgevein.core.errors import InputError, unknown
from ridgevein.core.names import LIVE, material_key, sensor_key
from ridgevein.core.stages import Array
from ridgevein.datasets.dataset import Dataset
from ridgevein.datasets.sample import TEST, TRAIN, Sample
from ridgevein.experiment.protocols.protocol import Fold, Pool, Protocol, training_split
from ridgevein.learning.folds import DEFAULT_FOLDS, grouped_folds, most_folds, numbered


class _Grouped(Protocol):
    group: Literal["auto", "subject", "finger", "image"] = "auto"
    """What folds keep together. `auto` is the subject or, where that is unknown, the finger."""


class Official(_Grouped):
    """The database's own training and test splits."""

    name: Literal["official"] = "official"

    def split(self, pool: Pool) -> list[Fold]:
        return [Fold("0", training_split(pool), _test_split(pool))]

    def tested_by_given_model(self, pool: Pool) -> Array:
        if len(test := pool.in_split(TEST)):
            return test
        pool.notes.append("The data has no test split, so all of its images were tested.")
        return training_split(pool)


class CrossValidation(_Grouped):
    """Grouped, stratified folds of the training split alone: the way to tune."""

    name: Literal["cross-validation"] = "cross-validation"
    folds: int | None = Field(None, ge=2, le=1000)
    """Left out, 5, or one for each group if there are fewer."""

    def tested_by_given_model(self, pool: Pool) -> Array:
        pool.notes.append("One given model scored the whole training split; no folds were trained.")
        return training_split(pool)

    def split(self, pool: Pool) -> list[Fold]:
        images = training_split(pool)
        labels = numbered([(sample.sensor, sample.label) for sample in pool.pick(images)])
        groups = self.groups(pool, images, required=True)
        count = self.folds or most_folds(labels, groups)
        fold = grouped_folds(labels, groups, count, pool.seed)
        return [Fold(str(k), images[fold != k], images[fold == k]) for k in range(count)]


class CrossMaterial(_Grouped):
    """The official splits, with each material in turn left out of training and tested."""

    name: Literal["cross-material"] = "cross-material"
    material: str | None = None
    """Left out, every material of the test split."""

    def tested_by_given_model(self, pool: Pool) -> Array:
        raise InputError("cross-material trains a model for each material; leave out --model")

    def split(self, pool: Pool) -> list[Fold]:
        train, test = training_split(pool), _test_split(pool)
        materials = sorted({sample.material for sample in pool.pick(test)} - {""})
        if not materials or len({s.material for s in pool.pick(train)} - {""}) < 2:
            raise InputError("cross-material needs training spoofs of at least two named materials")
        if self.material:
            chosen = [m for m in materials if material_key(m) == material_key(self.material)]
            if not chosen:
                raise InputError(unknown("protocol.material", self.material, materials))
            materials = chosen
        folds = []
        for material in materials:
            tested = test[[s.label == LIVE or s.material == material for s in pool.pick(test)]]
            kept = train[[s.material != material for s in pool.pick(train)]]
            folds.append(Fold(material, pool.unseen(kept, tested), tested))
        return folds


class CrossSensor(_Grouped):
    """Tests on a sensor that training left out: a given one, or each of several in turn."""

    name: Literal["cross-sensor"] = "cross-sensor"
    sensor: str | None = None
    """The sensor to test on. With neither this nor a path, each of the dataset's."""
    path: Path | None = None
    """Its database, if that is not dataset.path."""
    adapt: int = Field(0, ge=0)
    """That sensor gets a detector of its own, from up to so many live images and no spoof."""

    @property
    def changes_sensor(self) -> bool:
        return not self.adapt

    def second_dataset(self, dataset: Dataset) -> Dataset | None:
        if self.sensor is None and self.path is None:
            return None
        return dataset.model_copy(update={"sensor": self.sensor, "path": self.path or dataset.path})

    def own_sensors(self, own: Sequence[Sample], second: Sequence[Sample]) -> tuple[str, ...]:
        """A dataset of the tested sensor alone stays, as a grid's diagonal or another edition."""
        kept = _of_other_sensors(own, second)
        return () if all(kept) else tuple(dict.fromkeys(s.sensor for s in compress(own, kept)))

    def tested_by_given_model(self, pool: Pool) -> Array:
        if self.adapt or pool.own == len(pool.samples):
            raise InputError("this protocol trains models of its own; leave out --model")
        return super().tested_by_given_model(pool)

    def split(self, pool: Pool) -> list[Fold]:
        train = training_split(pool)
        if pool.own < len(pool.samples):
            return self._folds(pool, "0", train, np.arange(pool.own, len(pool.samples)))
        if len(sensors := pool.by_sensor(np.arange(pool.own))) < 2:
            raise InputError(
                "cross-sensor needs protocol.sensor or protocol.path to test on, "
                "or a dataset of several sensors"
            )
        return [
            fold
            for name, own in sensors.items()
            for fold in self._folds(pool, name, np.setdiff1d(train, own), own)
        ]

    def _folds(self, pool: Pool, name: str, train: Array, images: Array) -> list[Fold]:
        known, test = (images[[s.split == k for s in pool.pick(images)]] for k in (TRAIN, TEST))
        parts = [(known, test)]
        if not len(test):
            pool.notes.append("A sensor without a test split had all of its images tested.")
            parts = [(known[:0], known)]
            if self.adapt:  # on other people than it adapted to
                groups = self.groups(pool, known, required=True) % DEFAULT_FOLDS
                parts = [(known[groups != k], known[groups == k]) for k in np.unique(groups)]
        if self.adapt:  # images of the same sensor's name, or of none, would share its detector
            train = train[_of_other_sensors(pool.pick(train), pool.pick(images))]
        folds = []
        for number, (known, test) in enumerate(parts):
            live = known[[sample.label == LIVE for sample in pool.pick(known)]]
            if self.adapt and not len(live):
                raise InputError("protocol.adapt: that sensor has no live training images")
            given = np.sort(np.random.default_rng(pool.seed).permutation(live)[: self.adapt])
            title = name + f"-{number}" * (len(parts) > 1)
            folds.append(Fold(title, pool.unseen(np.r_[train, given], test), test))
        return folds


def _of_other_sensors(samples: Sequence[Sample], tested: Sequence[Sample]) -> list[bool]:
    """For each sample, whether its sensor took none of the tested images."""
    keys = {sensor_key(sample.sensor) for sample in tested}
    return [sensor_key(sample.sensor) not in keys for sample in samples]


def _test_split(pool: Pool) -> Array:
    if not len(images := pool.in_split(TEST)):
        raise InputError("the dataset has no test split; use --set protocol=cross-validation")
    return images
