"""Judging the parts of a print one by one, with those unlike any live part voting spoof."""

from ridgevein.liveness.perceptron import class_logits, fit_perceptrons
from ridgevein.liveness.whitening import fit_whitening, held_out_distance, squared_distances
from ridgevein.stages import Array, State

_LIVE = 1
_SPOOF_VOTE = (3, -3)  # the logits of a typical spoof part


def fit_vote(
    rows: Array,
    labels: Array,
    shares: Array,
    groups: Array,
    hidden: int,
    novelty: float | None,
    seed: int,
) -> State:
    """Each part has a row of features, a label, a weight, and its image's group."""
    state = fit_perceptrons(rows, labels, shares, hidden, seed)
    live = labels == _LIVE
    if novelty and labels.max() == _LIVE and (usual := held_out_distance(rows[live], groups[live])):
        model = fit_whitening(rows[live])
        # Scaled so that the limit lies at distance 1.
        state["live_axes"] = model["axes"] / (novelty * usual) ** 0.5
        state["live_mean"] = model["mean"]
    return state


def votes(rows: Array, state: State, fullness: Array | float = 1) -> Array:
    """Logits of shape (parts, classes). A part that is not full is excused its extra noise."""
    logits = class_logits(rows, state)
    if "live_mean" in state:
        # Far from all that it has seen, a perceptron's answer is chance, and may be "live".
        model = {"mean": state["live_mean"], "axes": state["live_axes"]}
        strange = squared_distances(rows, model) * fullness > 1
        logits[strange & (logits[:, _LIVE] > _SPOOF_VOTE[_LIVE])] = _SPOOF_VOTE
    return logits
