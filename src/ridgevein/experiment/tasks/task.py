"""What every task is: what is learned, scored and reported for a spec.

Checking a spec imports its task, so pandas and the metrics are imported only where they are used.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ridgevein.core.stages import Array
from ridgevein.datasets.dataset import Dataset
from ridgevein.datasets.sample import Sample
from ridgevein.experiment.data import Data
from ridgevein.experiment.protocols.protocol import Fold, Protocol
from ridgevein.experiment.spec.spec import Spec
from ridgevein.method.method import Method
from ridgevein.method.model import Model
from ridgevein.metrics.measures import Kind
from ridgevein.training.image_set import ImageSet
from ridgevein.training.training_set import TrainingSet

if TYPE_CHECKING:
    import pandas as pd

    from ridgevein.metrics.decisions import Summary


@dataclass
class Outcome:
    kind: Kind
    scores: pd.DataFrame
    summary: Summary
    test_images: int
    folds: list[dict[str, Any]]
    """For each: its name, its threshold, and how many images trained it or were refused."""
    symmetric: bool = False
    """Whether each row serves both of its images as the probe."""
    models: Sequence[Model] = ()
    """Of each fold, if they are to be kept."""

    def score_file(self) -> Iterator[bytes]:
        """Other programs rank a probe by its own rows alone, so such a row is listed both ways."""
        from ridgevein.io.csvfile import csv_bytes

        names = list(self.scores)
        return csv_bytes(self.scores, *[names[2:4] + names[:2] + names[4:]] * self.symmetric)


class Task(ABC):
    """One run's work. What a reader of the results must be told goes into `pool.notes`."""

    name: ClassVar[str]
    kinds: ClassVar[tuple[Kind, ...]]
    """The tables that its runs make."""
    command: ClassVar[str] = "ccp eval"
    """Tasks of one command take the same protocols."""
    protocol: ClassVar[str] = "official"
    method_defaults: ClassVar[dict[str, Any]] = {}
    defaults_by_modality: ClassVar[dict[str, dict[str, Any]]] = {}
    """For the modalities whose own defaults serve another task."""
    guarded: ClassVar[bool] = False

    def __init__(self, spec: Spec, data: Data) -> None:
        self.spec, self.data, self.method = spec, data, spec.method
        self.pool = data.pool(spec.method.seed)
        self.classes, self.labels = self.numbered_classes()

    @classmethod
    def objection(cls, method: Method, protocol: Protocol) -> str:
        """Why it cannot use this method, or nothing."""
        return ""

    @staticmethod
    def as_read(dataset: Dataset, samples: list[Sample]) -> list[Sample]:
        """A layout's samples, as this task understands them."""
        return samples

    def numbered_classes(self) -> tuple[Array, Array]:
        """The names of the classes, and each image's number among them."""
        return np.unique([sample.label for sample in self.data.samples], return_inverse=True)

    def suits(self, strictly: bool) -> bool:
        """Whether a spec that names no task may mean this one; or, `strictly`, surely does."""
        return True

    @abstractmethod
    def evaluate(self) -> Outcome: ...

    def training(self, indices: Array, grouped: bool = False) -> TrainingSet:
        """Those of these images that hold a finger. `grouped` insists on subject or finger IDs."""
        groups = self.spec.protocol.groups(self.pool, indices, required=grouped)
        materials = [sample.material for sample in self.pool.pick(indices)]
        labels = self.labels[indices]
        return TrainingSet.of(self.method, self.data.cache, indices, labels, groups, materials)

    def test(self, indices: Array) -> ImageSet:
        return ImageSet(self.data.cache, indices, self.method.seed, self.spec.degrade)


def task_for(spec: Spec, data: Data, strictly: bool = False) -> Task:
    """If none suits the images, the first, which will say why."""
    tasks = [kind(spec, data) for kind in spec.tasks]
    return next((task for task in tasks if task.suits(strictly)), tasks[0])


def fold_record(
    fold: Fold, used: int, threshold: float | None, model: Model | None = None
) -> dict[str, Any]:
    record: dict[str, Any] = {
        "name": fold.name,
        "threshold": threshold,
        "training_images": used,
        "training_images_refused": len(fold.train) - used,
    }
    if model:
        record |= {"preprocess": model.preprocess.model_dump(mode="json"), **choices(model)}
    return record


def choices(model: Model) -> dict[str, Any]:
    """What tuning chose and fusion weighed, if anything."""
    found: dict[str, Any] = {}
    for each in model.sensors:
        prefix = f"{each.about['sensor']}: " if model.other_sensors else ""
        for key, value in each.about.get("tuned", {}).items():
            found.setdefault("tuned", {})[prefix + key] = value
        if each.members:
            weights = each.classifier_state["weights"].tolist()
            found.setdefault("fusion_weights", []).extend(weights)
    return found
