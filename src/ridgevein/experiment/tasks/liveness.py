"""Telling live fingers from attacks."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ridgevein.core.degrade import Degrade
from ridgevein.core.errors import InputError, listing
from ridgevein.core.names import LIVE, SPOOF
from ridgevein.core.registry import registered
from ridgevein.core.stages import Array
from ridgevein.core.workers import Workers
from ridgevein.datasets.sample import DEV, TEST, TRAIN
from ridgevein.experiment.data import Data
from ridgevein.experiment.protocols.protocol import Fold, training_split
from ridgevein.experiment.spec.spec import Spec
from ridgevein.experiment.tasks.classifying import Classifying
from ridgevein.experiment.tasks.task import Outcome, fold_record
from ridgevein.io.formats.model_file import MODEL
from ridgevein.method.model import DETECTED, Model
from ridgevein.method.sensors import for_several_sensors
from ridgevein.metrics.measures import ACCURACY, ATTACK_RATES, BPCER, BPCERS, Kind
from ridgevein.training.fitting import fit_detector
from ridgevein.training.training_set import TrainingSet

if TYPE_CHECKING:
    import pandas as pd

    from ridgevein.metrics.bootstrap import Bootstrap
    from ridgevein.metrics.decisions import Summary


_WORDS = ("APCER", "BPCER", LIVE, SPOOF)


class Liveness(Classifying):
    """Is this finger live?"""

    name, guarded = "liveness", True
    kinds = (
        Kind(
            "liveness",
            "Liveness",
            ACCURACY,
            further=ATTACK_RATES,
            note="D-EER is read off the test curve; the others are at each model's own threshold.",
            words=_WORDS,
            points=BPCERS,
        ),
        Kind("live-only", "Liveness, on live images alone", BPCER, words=_WORDS),
    )

    def numbered_classes(self) -> tuple[Array, Array]:
        return np.array(DETECTED), np.array([s.label == LIVE for s in self.data.samples], int)

    def suits(self, strictly: bool) -> bool:
        return bool(self.labels.any())

    def fit(self, indices: Array) -> tuple[Model, int]:
        self._require_live_class()
        if not (sensors := self.pool.by_sensor(indices)):
            raise InputError(f"{self.spec.dataset.path}: there is no training image")
        models = [self._fit_sensor(name, own, len(sensors) > 1) for name, own in sensors.items()]
        used = sum(each.about[key] for each in models for key in (LIVE, "spoofs", "development"))
        return for_several_sensors(models), used

    def _fit_sensor(self, name: str, indices: Array, several: bool) -> Model:
        apart = np.array([sample.split == DEV for sample in self.pool.pick(indices)])
        grouped = self.method.needs_folds and not apart.any()
        training = self._usable(indices[~apart], "training", name * several, grouped)
        development = (
            self._usable(indices[apart], "development", name * several) if apart.any() else None
        )
        model, database = (
            fit_detector(self.method, training, development, several),
            self.data.databases[0],
        )
        if not model.about["spoofs"]:
            self.pool.notes.append(f"{name or 'The model'} was trained without any spoof.")
        if development:
            self.pool.notes.append("The threshold was placed on the development split.")
        facts = {"sensor": name, "data": database.title, "scope": database.scope}
        return replace(model, about=model.about | facts)

    def _usable(self, indices: Array, role: str, sensor: str, grouped: bool = False) -> TrainingSet:
        where = f"{self.spec.dataset.path}" + f", {sensor}" * bool(sensor)
        for label, kind in enumerate(DETECTED):
            if label not in self.labels[indices] and (label or self._lacks_official_spoofs()):
                raise InputError(f"{where}: there is no {kind} {role} image")
        found = self.training(indices, grouped)
        for label in set(self.labels[indices]) - set(found.labels):
            raise InputError(f"{where}: no finger was found in any {DETECTED[label]} {role} image")
        return found

    def evaluate(self) -> Outcome:
        self._require_live_class()
        return super().evaluate()

    def require_testable(self, fold: Fold) -> None:
        classes = set(self.labels[fold.test])
        if 1 not in classes or (0 not in classes and self._lacks_official_spoofs(TEST)):
            lacking = SPOOF if 1 in classes else LIVE
            raise InputError(f"{self.spec.dataset.path}: there is no {lacking} test image")

    def _lacks_official_spoofs(self, split: str = TRAIN) -> bool:
        """A known database has them, so a folder is missing; unless the spec excludes them."""
        database = self.data.databases[0]
        if not registered("layout", self.spec.dataset.layout).has_spoofs or database.excluded:
            return False
        found = {(s.sensor, s.label) for s in self.data.samples if s.split == split}
        return any((sensor, SPOOF) not in found for sensor, _ in found) or all(self.labels)

    def summarised(self, rows: pd.DataFrame, bootstrap: Bootstrap) -> tuple[pd.DataFrame, Summary]:
        from ridgevein.metrics.breakdowns import breakdown, quality_bands
        from ridgevein.metrics.liveness import attack_rates, liveness_summary

        if rows.seen.all():
            raise InputError(
                "the model was trained or calibrated on every one of these test images"
            )
        if (rows.reason != "").all() and self.spec.degrade == Degrade():
            reason = rows.reason.mode()[0]
            hint = "; --set guard=null judges them anyway" * (not reason.startswith("no finger"))
            raise InputError(
                f"{self.spec.dataset.path}: no test image could be judged as "
                f"{self.method.modality} ({reason}){hint}"
            )
        accepted, live = (rows.decision == LIVE).to_numpy(), (rows.label == LIVE).to_numpy()
        table = rows.assign(
            path=rows["name"],
            is_bonafide=live,
            attack_type=rows.material.replace("", SPOOF).mask(live, ""),
            subject=rows.subject.mask(rows.subject == "", rows.finger),
        )[["path", "is_bonafide", "attack_type", "score", "decision", "reason", "subject", "fold"]]
        refused = ((rows.reason != "") & ~rows.reason.str.startswith("no finger")).to_numpy()
        summary = liveness_summary(table, accepted, bootstrap, refused)
        if not self.method.guard or (self.given and not self.given.method.guard):
            self.pool.notes.append("Measured without a guard: no image was refused as unfamiliar.")
        for number, record in enumerate(self.records):
            own = (rows.number == number).to_numpy()
            record |= attack_rates(accepted[own], live[own])
        divisions = {"subject": table.subject, "quality": quality_bands(rows.quality.to_numpy())}
        if rows.sensor.nunique() > 1:
            table = table.assign(sensor=divisions.setdefault("sensor", rows.sensor))
        if self.spec.protocol.name == "cross-material":
            divisions["held-out material"] = rows.fold
        summary.metrics["breakdowns"] = {
            name: breakdown(
                np.asarray(keys), accepted, live, None if name == "subject" else bootstrap
            )
            for name, keys in divisions.items()
        }
        summary.curves["paired"]["owners"] = bootstrap.owners.tolist()
        for error in summary.curves["worst"] if self.spec.keep_model else ():
            same = (rows["name"] == error["images"][0]) & (rows.score == error["score"])
            error["model"] = int(rows.number[same].iloc[0])
        if (seen := rows.seen.to_numpy()).any():
            summary.metrics["without_training_duplicates"] = {
                "duplicates": int(seen.sum()),
                **attack_rates(accepted[~seen], live[~seen]),
            }
        return table, summary

    def _require_live_class(self) -> None:
        if not self.labels.any():
            classes = listing(dict.fromkeys(sample.label for sample in self.data.samples))
            raise InputError(
                f"{self.spec.dataset.path}: a detector needs a live class; set dataset.live to "
                f"one of {classes}. To tell other classes apart, set task: textures."
            )


def train_to_file(spec: Spec, path: Path, workers: Workers) -> tuple[Model, dict[str, Any]]:
    """Train on the whole training split and save the model; also return facts about it."""
    spec.require_storable_model()
    MODEL.require(path)
    task = Liveness(spec, Data(spec, workers))
    fold = Fold(str(path), training_split(task.pool), np.empty(0, int))
    model, used = task.fit(fold.train)
    model.save(path)
    facts = {key: model.about[key] for key in ("data", "scope")} | {"image_size": model.image_size}
    return model, fold_record(fold, used, model.threshold, model) | facts
