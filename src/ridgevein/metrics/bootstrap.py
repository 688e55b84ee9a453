"""95% intervals by resampling the people or fingers behind the scores."""

import copy
import hashlib
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array

from ridgevein.core.stages import Array
from ridgevein.metrics.curve import Curve

RESAMPLES = 1000
# With fewer subjects than this, fingers are resampled.
FEWEST_SUBJECTS = 10
# Past this many units, blocks of them are drawn, to bound the memory.
_MOST_UNITS = 10_000


class ResampledCurves(NamedTuple):
    """A row for each resample, at rising thresholds."""

    fpr: Array
    fnr: Array

    def eer(self) -> Array:
        closest = np.nan_to_num(abs(self.fpr - self.fnr), nan=2).argmin(axis=1)
        return (self.fpr + self.fnr)[np.arange(RESAMPLES), closest] / 2

    def misses_at(self, fpr: float) -> Array:
        return self.fnr[np.arange(RESAMPLES), (self.fpr <= fpr + 1e-9).argmax(axis=1)]


class Bootstrap:
    """Draws depend only on the units' names, so two methods on the same images are paired.

    Each score belongs to one unit or, in an impostor pair, to two. A unit drawn w times adds
    w - 1 copies of each of its scores, which is the first-order form of resampling pairs.
    """

    def __init__(
        self, unit: str, names: Sequence[object], first: Array, second: Array | None = None
    ):
        self.unit, self._names = unit, names
        self._count = count = min(len(names), _MOST_UNITS)
        sides = first, first if second is None else second
        self._first, self._second = (s % count if count < len(names) else s for s in sides)
        rng, self._extra = np.random.default_rng(0), np.empty((RESAMPLES, count), np.float32)
        for draws in np.split(self._extra, 20):
            draws[:] = rng.multinomial(count, np.full(count, 1 / count), len(draws)) - 1

    @property
    def owners(self) -> Array:
        """The unit of each score."""
        return self._first

    def describe(self) -> dict[str, Any]:
        return {"level": 0.95, "unit": self.unit, "count": len(self._names)}

    def pairing_key(self) -> str:
        names = self._names if isinstance(self._names, range) else list(self._names)
        return hashlib.sha256(repr(names).encode()).hexdigest()

    def share(self, flagged: Array, among: Array, weights: Array | None = None) -> Array:
        """In each resample, the share of the rows `among` that are flagged."""
        if weights is None:
            return _cumulative(self._counts(~flagged[among], 2, among))[:, 0]
        parts = ((weight, among & (weights == weight)) for weight in np.unique(weights))
        counts = [weight * self._counts(~flagged[rows], 2, rows) for weight, rows in parts]
        return _cumulative(np.sum(counts, axis=0))[:, 0]

    def curves(
        self, curve: Curve, scores: Array, positive: Array, kinds: Sequence[Array] = ()
    ) -> ResampledCurves:
        """With `kinds`, the rows of each kind of negative, the FPR is that of the worst kind."""
        corners = curve.corners()
        bins = np.searchsorted(corners, scores, side="right")

        def rejected(rows: Array) -> Array:
            return _cumulative(self._counts(bins[rows], len(corners), rows))

        fpr = 1 - reduce(np.fmin, map(rejected, kinds or [~positive]))
        return ResampledCurves(fpr, rejected(positive))

    def at(self, rows: Array) -> Bootstrap:
        """The same draws, for one value in place of each of these scores."""
        other = copy.copy(self)
        other._first, other._second = self._first[rows], self._second[rows]
        return other

    def interval(self, resampled: Array, among: Array | None = None) -> list[float]:
        """If all resamples agree, as with no errors, the rule of three over the units widens it."""
        rows = slice(None) if among is None else among
        involved = np.zeros(self._count, bool)
        involved[self._first[rows]] = involved[self._second[rows]] = True
        if involved.sum() < 2 or np.isnan(resampled).all():
            return [0.0, 1.0]
        low, high = np.nanpercentile(resampled, [2.5, 97.5]).tolist()
        bound = unseen_share(int(involved.sum()))
        return [max(low - bound, 0.0), min(high + bound, 1.0)] if low == high else [low, high]

    def _counts(self, bins: Array, size: int, rows: Array) -> Array:
        first, second, bins = self._first[rows], self._second[rows], bins.astype(np.int32)
        pair = first != second
        places = np.r_[first, second[pair]], np.r_[bins, bins[pair]]
        by_unit = coo_array((np.ones(len(places[0]), np.float32), places), (self._count, size))
        return np.maximum(self._extra @ by_unit.tocsr() + np.bincount(bins, minlength=size), 0)


def unseen_share(units: int) -> float:
    """The 95% bound on a share of which none was seen among so many: about 3 / units."""
    return 1 - 0.05 ** (1 / units)


def _cumulative(counts: Array) -> Array:
    running = counts.cumsum(axis=1)
    with np.errstate(invalid="ignore"):  # a resample may hold none of a class
        return running / running[:, -1:]
