"""Judging the parts of a print one by one, with those unlike any live part voting spoof."""

from functools import partial

import numpy as np

from ridgevein.core.stages import Array, State
from ridgevein.core.workers import side_by_side
from ridgevein.learning.whitening import fit_whitening, held_out_distance, squared_distances

_LIVE = 1
_SPOOF_VOTE = (3, -3)  # the logits of a typical spoof part
_VARIATION, _MOST_PRINTS = 1.5, 128
_DIRECTIONS = np.array([[1, 1, 0, -1, -1, -1, 0, 1], [0, 1, 1, 1, 0, -1, -1, -1]])


def vary_like_live_prints(rows: Array, prints: Array, seed: int) -> None:
    """Move every row at random along the ways in which whole live prints differ.

    A vote averages away what differs between the parts of a print, but not what differs between
    prints. So a judge of parts must be taught to mind the latter more. `prints` has the number of
    each row's live print, or -1.
    """
    numbers = np.unique(prints[prints >= 0])
    numbers = numbers[:: -(-len(numbers) // _MOST_PRINTS)]
    means = np.array([rows[prints == number].mean(axis=0) for number in numbers])
    steps = np.random.default_rng(seed).standard_normal((len(rows), len(means)), np.float32)
    rows += steps @ ((means - means.mean(axis=0)) * (_VARIATION / len(means) ** 0.5))


def fit_strangeness(live: Array, groups: Array, limit: float, floor: float, jobs: int = 1) -> State:
    """A Gaussian of live parts, scaled so that `limit` times a new group's distance is 1.

    `floor` is the variance below which a direction of the features counts for little.
    """
    distance = partial(held_out_distance, live, groups, floor)
    usual, model = side_by_side([distance, partial(fit_whitening, live, floor)], jobs)
    if not usual:
        return {}
    return {"live_axes": model["axes"] / (limit * usual) ** 0.5, "live_mean": model["mean"]}


def live_against_the_rest(logits: Array) -> Array:
    """Spoof and live logits from those of live and of several kinds of spoof."""
    odds = logits[:, _LIVE] - np.logaddexp.reduce(np.delete(logits, _LIVE, axis=1), axis=1)
    return np.outer(odds, np.array([-0.5, 0.5], np.float32))


def with_strangers_spoof(
    logits: Array, rows: Array, state: State, fullness: Array | float = 1
) -> Array:
    """A part that is not full is excused its extra noise."""
    if "live_mean" in state:
        # Far from all that it has seen, a perceptron's answer is chance, and may be "live".
        model = {"mean": state["live_mean"], "axes": state["live_axes"]}
        strange = squared_distances(rows, model) * fullness > 1
        logits[strange & (logits[:, _LIVE] > _SPOOF_VOTE[_LIVE])] = _SPOOF_VOTE
    return logits


def wary_mean(logits: Array, places: Array, slack: float) -> Array:
    """The mean of spoof and live logits, but at most `slack` more live than any side of the print.

    A side is the third of the parts that lie furthest in one of eight directions.
    """
    live = logits[:, _LIVE]
    sides = np.argsort(places @ _DIRECTIONS, axis=0, kind="stable")[: -(-len(live) // 3)]
    return np.array([-1, 1], np.float32) * min(live.mean(), live[sides].mean(axis=0).min() + slack)
