"""Classifying images into any classes, as the CCP paper proposes for other textures."""

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from ridgevein.core.errors import InputError, listing
from ridgevein.core.stages import Array
from ridgevein.experiment.tasks.classifying import Classifying
from ridgevein.experiment.tasks.task import Outcome
from ridgevein.method.model import Model
from ridgevein.metrics.measures import ACCURACY, Kind
from ridgevein.training.validation import ByFolds

if TYPE_CHECKING:
    import pandas as pd

    from ridgevein.metrics.bootstrap import Bootstrap
    from ridgevein.metrics.decisions import Summary


class Textures(Classifying):
    """Which of several classes is this?"""

    name = "textures"
    kinds = (Kind("textures", "Texture classification", ACCURACY),)
    method_defaults: ClassVar = {"modality": "textures"}

    def suits(self, strictly: bool) -> bool:
        """Two classes could be live and spoof under other names."""
        whole_images = getattr(self.method.preprocess, "segmentation", "") == "none"
        return not strictly or (whole_images and len(self.classes) > 2)

    def evaluate(self) -> Outcome:
        if len(self.classes) < 2:
            raise InputError(f"{self.spec.dataset.path}: found only one class, {self.classes[0]}")
        if self.method.calibration or self.method.threshold.value is None:
            raise InputError("calibration and thresholds need task liveness, and a live class")
        if len(self.classes) == 2 and not self.spec.task:
            self.pool.notes.append(
                "No class is live, so this is not liveness detection; dataset.live names one."
            )
        return super().evaluate()

    def fit(self, indices: Array) -> tuple[Model, int]:
        training = self.training(indices)
        if len(missing := np.delete(self.classes, training.labels)):
            raise InputError(
                f"no usable training image of {listing(missing)}. For textures other than "
                "fingerprints, use --set task=textures."
            )
        model = ByFolds(self.method, training).fitted()
        return replace(model, classes=tuple(self.classes.tolist())), len(training.indices)

    def summarised(self, rows: pd.DataFrame, bootstrap: Bootstrap) -> tuple[pd.DataFrame, Summary]:
        import pandas as pd

        from ridgevein.metrics.decisions import Summary, paired_record

        table = rows.assign(path=rows["name"], predicted=rows.decision.mask(rows.reason != "", ""))
        table = table[["path", "label", "predicted", "score", "reason", "subject", "fold"]]
        right = (table.label == table.predicted).to_numpy()
        resampled = bootstrap.share(right, np.ones_like(right))
        confusion = pd.crosstab(table.label, table.predicted).reindex(
            index=self.classes, columns=self.classes, fill_value=0
        )
        metrics = {
            "accuracy": float(right.mean()),
            "counts": {
                "correct": int(right.sum()),
                "images": len(right),
                "no_decision": int((table.reason != "").sum()),
            },
            "classes": self.classes.tolist(),
            "confusion": confusion.to_numpy().tolist(),
            "intervals": bootstrap.describe() | {"accuracy": bootstrap.interval(resampled)},
        }
        return table, Summary(metrics, paired_record(bootstrap, {"accuracy": resampled}))
