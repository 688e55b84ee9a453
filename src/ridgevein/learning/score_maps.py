"""Linear maps that are fitted to held-out scores: to calibrate one method, or to fuse several."""

import numpy as np

from ridgevein.core.errors import InputError
from ridgevein.core.stages import Array

UNCHECKED_BPCER = 0.1
"""The share of held-out live images that is rejected when no spoof tells where the others lie."""
_EVEN_SPOOFS = 5  # so many held-out spoofs weigh as much as that rule
_SURE_SPOOFS = 10


def likelihood_ratio_map(scores: Array, live: Array) -> tuple[float, float]:
    """A slope and an offset, by logistic regression with equal priors: 0 is the point of least ACE.

    A few spoofs place that point badly, so it is drawn towards the lower edge of the live scores.
    """
    slope, zero = 1 / (scores[live].std() or 1), np.quantile(scores[live], UNCHECKED_BPCER)
    if spoofs := np.count_nonzero(~live):
        (fitted,), offset = _logistic(scores[:, None], live)
        if fitted <= 0 and spoofs >= _SURE_SPOOFS:
            raise InputError(
                "calibration: on held-out fingers this method does no better than chance"
            )
        if fitted > 0:
            trust = spoofs / (spoofs + _EVEN_SPOOFS)
            slope, zero = slope + trust * (fitted - slope), zero + trust * (-offset / fitted - zero)
    return float(slope), float(-slope * zero)


def fusion_weights(scores: Array, genuine: Array, rule: str) -> tuple[Array, float]:
    """For scores of shape (trials, methods). No weight is negative: a useless method gets 0."""
    classes = [scores[rows] for rows in (genuine, ~genuine) if rows.any()]
    if rule == "logistic" and len(classes) == 2:
        weights, used = np.zeros(scores.shape[1]), np.ones(scores.shape[1], bool)
        while used.any():
            weights[used], bias = _logistic(scores[:, used], genuine, 1)
            if weights.min() >= 0:
                return weights, bias
            used[worst := weights.argmin()], weights[worst] = False, 0
    spread = np.sqrt(np.mean([each.var(axis=0) for each in classes], axis=0))
    weights = 1 / np.where(spread > 0, spread, 1) / scores.shape[1]
    return weights, -float(np.mean([each.mean(axis=0) for each in classes], axis=0) @ weights)


def _logistic(scores: Array, positive: Array, penalty: float = 0.1) -> tuple[Array, float]:
    from sklearn.linear_model import LogisticRegression

    centre, spread = scores.mean(axis=0), scores.std(axis=0)
    spread[spread == 0] = 1
    fit = LogisticRegression(alpha=penalty, class_weight="balanced")
    weights = fit.fit((scores - centre) / spread, positive).coef_[0] / spread
    return weights, float(fit.intercept_[0] - weights @ centre)
