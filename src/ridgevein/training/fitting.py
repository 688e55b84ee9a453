"""Fitting a whole method, with its calibration and threshold, on training images alone."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ridgevein.core.errors import InputError
from ridgevein.core.names import LIVE, SPOOF
from ridgevein.core.stages import LOWEST_SCORE, Array
from ridgevein.learning.folds import (
    DEFAULT_FOLDS,
    grouped_folds,
    most_folds,
    scarce_folds,
    shot_folds,
)
from ridgevein.learning.score_maps import likelihood_ratio_map
from ridgevein.method.guard import Guard
from ridgevein.method.method import Method, Threshold
from ridgevein.method.model import Model, live_margin
from ridgevein.metrics.curve import threshold_for_fnr, threshold_for_fpr
from ridgevein.training.training_set import TrainingSet
from ridgevein.training.validation import ByFolds

# With fewer spoofs than this, and than this share of the live images, a classifier's own
# threshold lets most new ones in.
_FEW_SPOOFS, _SMALL_SHARE = 50, 0.25


class _Detecting(ByFolds):
    """A trial is a held-out image, and its score the margin for live."""

    metrics = ("ace", "eer", "accuracy")

    @property
    def is_scarce(self) -> bool:
        spoofs, lives = np.bincount(self.training.labels, minlength=2).tolist()
        return spoofs < _FEW_SPOOFS and spoofs <= _SMALL_SHARE * lives

    @cached_property
    def folds(self) -> Array:
        labels, groups, asked = self.training.labels, self.training.groups, self.asked
        wanted = asked.calibration.folds if asked.calibration else DEFAULT_FOLDS
        if self.is_scarce or len(np.unique(groups[labels == 0])) < 2:
            return scarce_folds(labels == 1, groups, wanted)
        return grouped_folds(labels, groups, most_folds(labels, groups, wanted), asked.seed)

    @property
    def places_threshold(self) -> bool:
        """Whether it calibrates even a method that does not ask for it."""
        return self.is_scarce

    @property
    def leniency(self) -> float:
        """How far calibration may loosen the classifier's own threshold, as a share of its wish.

        A fold knows fewer people than the model will, and so scores new live prints lower.
        """
        people = len(np.unique(self.training.groups[self.training.labels == 1]))
        return people / (people + 1)

    @property
    def held_out(self) -> TrainingSet:
        return self.training.subset(self.folds >= 0)

    @property
    def genuine(self) -> Array:
        return self.held_out.labels == 1

    def _plain_scores(self, method: Method) -> Array:
        return live_margin(super()._plain_scores(method))

    def _weights(self, method: Method) -> tuple[Array, float]:
        """A bias on both classes' scores would cancel in the margin. Calibration adds one."""
        return super()._weights(method)[0], 0.0

    def rule(self, method: Method) -> tuple[tuple[float, float], float, Array]:
        """The calibration, the threshold, and the held-out scores after that calibration."""
        scores, live = self.scores(method), self.genuine
        judged, calibration = ~np.isnan(scores), (1.0, 0.0)
        if method.calibration or method.fuse or self.places_threshold:
            slope, offset = likelihood_ratio_map(scores[judged], live[judged])
            calibration = slope, min(offset, self.leniency * offset)
        scores = np.where(judged, calibration[0] * scores + calibration[1], LOWEST_SCORE)
        materials = self.held_out.materials[~live]
        return calibration, operating_point(method.threshold, scores, live, materials), scores

    def error(self, method: Method, metric: str) -> float:
        if metric == "eer":
            return super().error(method, metric)
        if super().error(method, "eer") >= 0.5:  # it could not be calibrated
            return 1.0
        _, threshold, scores = self.rule(method)
        wrong, live = (scores >= threshold) != self.genuine, self.genuine
        return (
            wrong.mean() if metric == "accuracy" else (wrong[live].mean() + wrong[~live].mean()) / 2
        )


class _OnDevelopment(_Detecting):
    """A database's development images stand in for the folds."""

    def __init__(self, method: Method, training: TrainingSet, development: TrainingSet) -> None:
        super().__init__(method, training)
        self._development = development

    @property
    def places_threshold(self) -> bool:
        return True

    @property
    def leniency(self) -> float:
        return 1.0

    @property
    def held_out(self) -> TrainingSet:
        return self._development

    def _plain_scores(self, method: Method) -> Array:
        return live_margin(self._plain_model(method).scored(self._development)[0])


class _Recognising(ByFolds):
    metrics = ("eer", "accuracy")

    @cached_property
    def folds(self) -> Array:
        if ((folds := shot_folds(self.training.labels)) < 0).all():
            raise InputError(
                "no finger has a second training image to validate on: set threshold.value, "
                "and leave out any tune or fuse"
            )
        return folds


def fit_detector(
    method: Method,
    training: TrainingSet,
    development: TrainingSet | None = None,
    among_sensors: bool = False,
) -> Model:
    """A liveness model. Labels are 0 for spoof and 1 for live; there may be no spoof."""
    validation = (
        _OnDevelopment(method, training, development)
        if development
        else _Detecting(method, training)
    )
    spoofs, lives = np.bincount((development or training).labels, minlength=2).tolist()
    _require_support(method.threshold, lives, spoofs)
    live = training.labels == 1
    model = validation.fitted()
    calibration, threshold, held_out = (1.0, 0.0), model.method.threshold.value or 0.0, {}
    if method.needs_folds or validation.places_threshold:
        calibration, threshold, scores = validation.rule(model.method)
        held_out = {LIVE: scores[validation.genuine], SPOOF: scores[~validation.genuine]}
    guard, sizes = method.guard or (Guard() if among_sensors else None), set(training.sizes)
    tolerant = all(part.withstands_damage for part in model.method.descriptor)
    seen = np.r_[training.indices, (development or training).indices]
    facts = {
        "live": int(live.sum()),
        "spoofs": int((~live).sum()),
        "live_groups": len(np.unique(training.groups[live])),
        "development": len(development.labels) if development else 0,
        "materials": sorted(set(training.materials[~live].tolist()) - {""}),
    }
    return replace(
        model,
        threshold=threshold,
        calibration=calibration,
        guard_state=guard.fit(validation.training_for(model.method), tolerant) if guard else {},
        image_size=sizes.pop() if len(sizes) == 1 else None,
        training_digests=frozenset(training.cache.digests[index] for index in seen),
        held_out=held_out,
        about=model.about | facts,
    )


def fit_recogniser(method: Method, training: TrainingSet) -> Model:
    """A model with a class for each enrolled finger."""
    model = (validation := _Recognising(method, training)).fitted()
    if (threshold := model.method.threshold.value) is None:
        scores = np.nan_to_num(validation.scores(model.method), nan=LOWEST_SCORE).ravel()
        threshold = operating_point(model.method.threshold, scores, validation.genuine.ravel())
    return replace(model, threshold=threshold)


def operating_point(
    wanted: Threshold, scores: Array, positive: Array, kinds: Array | None = None
) -> float:
    """`kinds` has each negative's material: an APCER then holds for the worst of them."""
    if wanted.value is not None:
        return wanted.value
    _require_support(wanted, positive.sum(), (~positive).sum())
    if wanted.bpcer:
        return threshold_for_fnr(scores[positive], wanted.bpcer)
    return threshold_for_fpr(scores[~positive], wanted.apcer or wanted.fpr or 0, kinds)


def _require_support(wanted: Threshold, positives: int, negatives: int) -> None:
    for key, count in (("bpcer", positives), ("apcer", negatives), ("fpr", negatives)):
        if (rate := getattr(wanted, key)) and count * rate < 1 - 1e-9:
            raise InputError(
                f"threshold.{key} = {rate:g} needs at least {np.ceil(1 / rate):,.0f} training "
                f"scores of its class, and there are {count:,}; "
                + ("ask for a higher rate" if count else "set threshold.bpcer instead")
            )
