"""The path of every task that gives each test image a verdict, whatever the image shows."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ridgevein.core.errors import InputError
from ridgevein.core.stages import Array
from ridgevein.datasets.sample import Sample
from ridgevein.experiment.protocols.protocol import Fold, recorded_units
from ridgevein.experiment.tasks.leaks import leak_notes
from ridgevein.experiment.tasks.task import Outcome, Task, fold_record
from ridgevein.method.model import DETECTED, Model, Verdict
from ridgevein.method.sensors import for_another_sensor
from ridgevein.training.settling import settled

if TYPE_CHECKING:
    import pandas as pd

    from ridgevein.metrics.bootstrap import Bootstrap
    from ridgevein.metrics.decisions import Summary


class Classifying(Task):
    defaults_by_modality: ClassVar = {
        "veins": {"preprocess": {"stage": "region"}, "descriptor": "lbp", "classifier": "svm"}
    }
    given: Model | None = None
    """One that is tested as it is, in place of training."""

    @abstractmethod
    def fit(self, indices: Array) -> tuple[Model, int]:
        """A model from these images, and how many of them held a finger."""

    @abstractmethod
    def summarised(self, rows: pd.DataFrame, bootstrap: Bootstrap) -> tuple[pd.DataFrame, Summary]:
        """The score file and the rates, from each test image's Sample, Verdict and fold."""

    def require_testable(self, fold: Fold) -> None:
        return

    def evaluate(self) -> Outcome:
        import pandas as pd

        protocol, pool, given = self.spec.protocol, self.pool, self.given
        if given:
            folds = [Fold("0", np.empty(0, int), protocol.tested_by_given_model(pool))]
        else:
            folds = protocol.split(pool)
        self.records, rows, models = [], [], []
        for fold in folds:
            self.require_testable(fold)
            model, used = (given, 0) if given else self.fit(fold.train)
            threshold = model.threshold if model.classes == DETECTED else None
            self.records.append(fold_record(fold, used, threshold, model))
            models += [model] * self.spec.keep_model
            for tested in pool.by_sensor(fold.test).values():
                verdicts, qualities = self._judged(model, tested)
                for index, verdict, quality in zip(tested, verdicts, qualities, strict=True):
                    seen = pool.digests[index] in model.training_digests
                    more = {"fold": fold.name, "number": len(self.records) - 1, "seen": seen}
                    more |= {"index": index, "quality": quality}
                    rows.append(vars(pool.samples[index]) | verdict._asdict() | more)
        samples = pool.pick([row["index"] for row in rows])
        table, summary = self.summarised(pd.DataFrame(rows), bootstrap_of(samples))
        pool.notes.extend(leak_notes(pool, folds, given.training_digests if given else None))
        kind = self.kinds[summary.metrics.get("eer", 0) is None]
        return Outcome(kind, table, summary, len(set(samples)), self.records, models=models)

    def _judged(self, model: Model, indices: Array) -> tuple[list[Verdict], Array]:
        """The verdicts on one sensor's images, and their quality."""
        images, name = self.test(indices), self.pool.samples[indices[0]].sensor
        own = next((each for each in model.sensors if each.about.get("sensor") == name), None)
        if self.spec.protocol.changes_sensor:
            # Only a table that names it as the training sensor may test a model on its own.
            if own and name and (model.other_sensors or name != self.pool.samples[0].sensor):
                raise InputError(f"cross-sensor: the model was trained on {name}, the test sensor")
            # Resolution is a fact about the other sensor, and no label is used to find it.
            theirs = settled(self.method.preprocess, self.data.cache, indices)
            own = model = for_another_sensor(model, theirs)
        verdicts = (model if self.method.guard else model.bare()).verdicts(images)
        return verdicts, images.qualities((own or model).preprocess)


def bootstrap_of(samples: list[Sample]) -> Bootstrap:
    """Resamples subjects; fingers if there are few subjects; images if neither is known."""
    from ridgevein.metrics.bootstrap import FEWEST_SUBJECTS, Bootstrap

    units = recorded_units(samples)
    if len(units) == 2 and len({sample.subject for sample in samples}) < FEWEST_SUBJECTS:
        units = ["finger"]
    keys = [getattr(sample, units[0] if units else "name") for sample in samples]
    names, codes = np.unique(keys, return_inverse=True)
    return Bootstrap(units[0] if units else "image", names.tolist(), codes)
