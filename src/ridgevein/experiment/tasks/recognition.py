"""Enrolling fingers and comparing probes with them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from ridgevein.core.degrade import Degrade
from ridgevein.core.errors import InputError
from ridgevein.core.names import LIVE
from ridgevein.core.stages import LOWEST_SCORE, Array, Matcher
from ridgevein.datasets.dataset import Dataset
from ridgevein.datasets.layouts.folders import require_known_subfolders
from ridgevein.datasets.sample import Sample, finger_of
from ridgevein.experiment.protocols.protocol import Fold, Protocol
from ridgevein.experiment.protocols.recognition import subject_of
from ridgevein.experiment.tasks.leaks import leak_notes
from ridgevein.experiment.tasks.pairs import ByPairs, pair_scores
from ridgevein.experiment.tasks.task import Outcome, Task, fold_record
from ridgevein.method.describing import for_all
from ridgevein.method.method import Method
from ridgevein.method.model import Model
from ridgevein.metrics.curve import PAPER_FPR
from ridgevein.metrics.measures import ACCURACY, EER, FNMRS, FPR, RANK_1, TPR, TPR_ON_CURVE, Kind
from ridgevein.training.fitting import fit_recogniser, operating_point
from ridgevein.training.image_set import ImageSet

if TYPE_CHECKING:
    import pandas as pd

_PROBES_PER_TASK = 16

_BY_FINGER = Kind(
    "recognition",
    "Finger-vein recognition",
    TPR,
    main=(FPR, TPR, ACCURACY),
    further=(TPR_ON_CURVE, EER, *FNMRS, RANK_1),
    note="All are read off the test curve, not at a threshold fixed beforehand.",
    decimals=2,
)
_BY_PAIR = Kind(
    "all-pairs",
    "Finger-vein matching of all pairs",
    EER,
    further=(*FNMRS, RANK_1, TPR, FPR),
    note="TPR and FPR are at a threshold fixed on other subjects; "
    "the rest are read off the test curve.",
    decimals=2,
)
_OFFICIAL = _BY_PAIR._replace(name="official-pairs", title="Finger-vein verification")


class _Scored(NamedTuple):
    """One fold's comparisons. A reference is an image or, if enrolled as a class, a finger."""

    probes: Array
    references: Array
    scores: Array
    record: dict[str, Any]


class Recognition(Task):
    """Which finger is this?"""

    name, kinds = "recognition", (_BY_FINGER, _BY_PAIR, _OFFICIAL)
    command, protocol = "vein recognize", "paper"
    method_defaults: ClassVar = {"modality": "veins", "threshold": {"fpr": PAPER_FPR}}
    defaults_by_modality: ClassVar = {
        name: {"classifier": "nearest"} for name in ("prints", "textures")
    }

    @classmethod
    def objection(cls, method: Method, protocol: Protocol) -> str:
        for each in method.plain_methods if protocol.pairwise else ():
            if not isinstance(each.classifier, Matcher):
                return (
                    f"{protocol.name} needs a classifier that compares two images, such as "
                    f"nearest; {each.classifier.name} does not"
                )
        return "calibration is for liveness; here, set threshold.fpr" if method.calibration else ""

    @staticmethod
    def as_read(dataset: Dataset, samples: list[Sample]) -> list[Sample]:
        if dataset.layout == "folders":
            require_known_subfolders(dataset, samples)
        if any(sample.subject or sample.label == LIVE for sample in samples):
            return samples
        # A class that is divided into fingers is a person.
        return [replace(s, subject=s.label) if s.finger else s for s in samples]

    def numbered_classes(self) -> tuple[Array, Array]:
        return np.unique(list(map(finger_of, self.data.samples)), return_inverse=True)

    def evaluate(self) -> Outcome:
        import pandas as pd

        from ridgevein.metrics.audit import suspect_labels
        from ridgevein.metrics.ranks import TEMPLATE_IDS
        from ridgevein.metrics.recognition import recognition_summary

        pool, pairwise = self.pool, self.spec.protocol.pairwise
        folds = self.spec.protocol.split(pool)
        self._refused: dict[int, str] = {}
        self._quality = np.zeros(len(pool.samples))
        scored = list(map(self._pairs if pairwise else self._fingers, folds))
        records, sizes = [part.record for part in scored], [len(part.scores) for part in scored]
        probes, references, scores = (
            np.concatenate(column) for column in list(zip(*scored, strict=True))[:3]
        )
        del scored

        if None in (thresholds := [record["threshold"] for record in records]):
            accepted = None
            pool.notes.append(
                "Too few other subjects are left to fix a threshold; set threshold.value."
            )
        else:
            accepted = (scores >= np.repeat(thresholds, sizes)) & (scores > LOWEST_SCORE)
        names, finger = self.data.cache.names[: pool.own], self.labels.astype(np.int32)
        numbers = np.repeat(np.arange(len(folds), dtype=np.int16), sizes)
        table = pd.DataFrame(
            {
                "probe_template_id": _named(probes, names),
                "probe_subject_id": _named(finger[probes], self.classes),
                "bio_ref_template_id": _named(references, names if pairwise else self.classes),
                "bio_ref_subject_id": _named(
                    finger[references] if pairwise else references, self.classes
                ),
                "score": scores,
                "fold": _named(numbers, [fold.name for fold in folds]),
            },
            copy=False,
        )
        subjects = {finger_of(s): s.subject for s in pool.samples[: pool.own] if s.subject}
        # An image that meets itself ranks first whatever the method.
        ranked = table.drop(columns=TEMPLATE_IDS) if folds[0].itself else table
        summary = recognition_summary(ranked, accepted, subjects)
        summary.curves["paired"]["subjects"] = subjects
        if accepted is not None:
            genuine = finger[probes] == (finger[references] if pairwise else references)
            summary.metrics["breakdowns"] = self._breakdowns(probes, accepted, genuine)
        refused = {names[index]: why for index, why in sorted(self._refused.items()) if why}
        if len(refused) == len(self._refused) and self.spec.degrade == Degrade():
            raise InputError(f"{self.spec.dataset.path}: no finger was found in any test image")
        summary.metrics["counts"] |= {"failures_to_acquire": len(refused)}
        summary.metrics["failures_to_acquire"] = refused
        pool.notes.extend(leak_notes(pool, folds, enrols=not pairwise))
        symmetric = pairwise and folds[0].references is None
        summary.metrics["suspect_labels"] = suspect_labels(table, symmetric)
        kind = _BY_PAIR if symmetric else _OFFICIAL if pairwise else _BY_FINGER
        return Outcome(kind, table, summary, len(self._refused), records, symmetric)

    def _fingers(self, fold: Fold) -> _Scored:
        """Every test image against every enrolled finger."""
        training = self.training(fold.train)
        # A finger with no usable training image fails to enrol, and accepts nobody.
        if len(enrolled := np.unique(training.labels)) < 2:
            raise InputError(
                f"{self.spec.dataset.path}: the training images hold fewer than two fingers"
            )
        model = fit_recogniser(self.method, training.renumbered())
        test, claimed = self.test(fold.test), np.unique(self.labels[np.r_[fold.train, fold.test]])
        self._note_acquisition(test, model)
        scores = np.full((len(fold.test), len(claimed)), LOWEST_SCORE)
        found = np.nan_to_num(model.fused(partial(_class_scores, test)), nan=LOWEST_SCORE)
        scores[:, np.searchsorted(claimed, enrolled)] = found
        record = fold_record(fold, len(training.labels), model.threshold, model)
        probes, references = np.repeat(fold.test, len(claimed)), np.tile(claimed, len(fold.test))
        return _Scored(probes, references, scores.ravel(), record)

    def _pairs(self, fold: Fold) -> _Scored:
        """The fold's test images with one another and with its others."""
        training = self.training(fold.train).renumbered()
        if self.method.learns_features and not len(training.indices):
            raise InputError(
                f"{self.spec.protocol.name} has no training images here for a method that learns; "
                "all-pairs needs three subjects or protocol.training"
            )
        model = (validation := ByPairs(self.method, training, fold.train, self.labels)).fitted()
        if (threshold := model.method.threshold.value) is None:
            kept = ~np.isnan(scores := validation.scores(model.method))
            with suppress(InputError):
                threshold = operating_point(
                    model.method.threshold, scores[kept], validation.genuine[kept]
                )
        test = self.test(fold.test)
        record = fold_record(fold, len(training.indices), threshold, model)
        scored = _Scored(*pair_scores(model, test, fold), record)
        if fold.references is not None:
            self._note_acquisition(ImageSet(self.data.cache, fold.references), model)
        self._note_acquisition(test, model)
        return scored

    def _note_acquisition(self, images: ImageSet, model: Model) -> None:
        self._refused.update(zip(images.indices, images.reasons(model.preprocess), strict=True))
        self._quality[images.indices] = images.qualities(model.preprocess)

    def _breakdowns(self, probes: Array, accepted: Array, genuine: Array) -> dict[str, Any]:
        """By the probe's subject and quality."""
        from ridgevein.metrics.breakdowns import breakdown, quality_bands

        tested, bands = np.unique(probes), np.full(len(self._quality), "", object)
        bands[tested] = quality_bands(self._quality[tested])
        subjects = np.array(list(map(subject_of, self.pool.samples)), object)
        return {
            name: breakdown(keys, accepted, genuine, owners=probes)
            for name, keys in (("subject", subjects), ("quality", bands))
        }


def _class_scores(test: ImageSet, model: Model) -> Array:
    (vectors, rows), found = test.features(model.preprocess, model.descriptors), None
    if len(rows):
        parts = np.array_split(vectors, -(-len(rows) // _PROBES_PER_TASK))
        workers = test.cache.workers
        found = np.vstack(list(workers.map(model.class_scores, parts, len(parts), "Comparing", 1)))
    return for_all(found, test.reasons(model.preprocess))


def _named(codes: Array, names: Sequence[str] | Array) -> pd.Categorical:
    import pandas as pd

    return pd.Categorical.from_codes(codes, pd.Index(list(map(str, names))))
