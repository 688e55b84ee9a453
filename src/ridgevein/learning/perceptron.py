"""A committee of small perceptrons, which trains in about a second on one core.

For the same steps, scikit-learn's MLPClassifier takes 2.4 times as long.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from ridgevein.core.stages import Array, State
from ridgevein.core.workers import side_by_side
from ridgevein.learning.whitening import fit_whitening, whitened

_MEMBERS = 4
_BLOCKS = 8  # fixed, since rounding may depend on the shape of a product
_STEPS = 300  # more fit the training people better, and new ones worse
_BATCH = 128
_RATE = 3e-3
_WARM_UP = 20
_WEIGHT_DECAY = 0.1


def fit_perceptrons(
    rows: Array,
    labels: Array,
    shares: Array,
    hidden: int,
    floor: float,
    seed: int,
    jobs: int = 1,
    bags: Array | None = None,
) -> State:
    """Minimise cross-entropy, drawing each row in proportion to its share.

    Inputs are whitened first: what tells classes apart lies in directions of little variance,
    which a short training would otherwise never reach. With no hidden units the model is linear.

    Rows of one bag have one label and will vote together. So each drawn row is paired with another
    of its bag, and the loss is that of their mean logits: a row that shows nothing may say so.
    """
    whitening = fit_whitening(rows, floor)
    blocks = np.array_split(rows, _BLOCKS)
    white = np.concatenate(side_by_side([partial(whitened, b, whitening) for b in blocks], jobs))
    widths = [width for width in (rows.shape[1], hidden, labels.max() + 1) if width]
    targets, shares = np.eye(widths[-1], dtype=np.float32)[labels], shares / shares.sum()
    member = partial(_member, white, targets, partial(_batches, shares, bags), widths)
    members = side_by_side([partial(member, [seed, n]) for n in range(_MEMBERS)], jobs)
    state = {key: np.concatenate([each[key] for each in members]) for key in members[0]}
    return state | {"mean": whitening["mean"], "weights0": whitening["axes"] @ state["weights0"]}


def _batches(shares: Array, bags: Array | None, rng: np.random.Generator) -> Array:
    """Row numbers of shape (steps, rows that vote together, batch)."""
    drawn = rng.choice(len(shares), (_STEPS, 1, _BATCH), p=shares)
    if bags is None:
        return drawn
    order = np.argsort(bags, kind="stable")
    first, end = (np.searchsorted(bags[order], bags[drawn], side) for side in ("left", "right"))
    return np.hstack([drawn, order[rng.integers(first, end)]])


def _member(rows: Array, targets: Array, batches: Callable, widths: list[int], seed: Any) -> State:
    rng, state = np.random.default_rng(seed), {}
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        spread = 0.5 / inputs**0.5
        state[f"weights{layer}"] = rng.normal(0, spread, (1, inputs, outputs)).astype("f4")
        state[f"bias{layer}"] = np.zeros((1, 1, outputs), np.float32)
    _descend(state, rows, targets, batches(rng))
    return state


def class_logits(rows: Array, state: State) -> Array:
    """The members' mean logits, of shape (rows, classes), summing to 0 in each row."""
    logits = _activations(rows - state["mean"], state)[-1].mean(axis=0)
    return logits - logits.mean(axis=1, keepdims=True)


def _activations(rows: Array, state: State) -> list[Array]:
    """The input of each layer, then the logits of shape (members, rows, classes)."""
    layers = [rows, rows @ state["weights0"] + state["bias0"]]
    if "weights1" in state:
        layers[1] = np.maximum(layers[1], 0)
        layers.append(layers[1] @ state["weights1"] + state["bias1"])
    return layers


def _gradients(rows: Array, targets: Array, state: State) -> Iterator[tuple[str, Array]]:
    *inputs, logits = _activations(rows.reshape(1, -1, rows.shape[2]), state)
    logits = logits.reshape(len(rows), _BATCH, -1).mean(axis=0, keepdims=True)
    # The floor keeps denormal numbers, which are slow, out of the gradients.
    odds = np.exp(np.maximum(logits - logits.max(axis=2, keepdims=True), -20))
    error = (odds / odds.sum(axis=2, keepdims=True) - targets) / (len(rows) * _BATCH)
    error = np.tile(error, (len(rows), 1))
    for layer in reversed(range(len(inputs))):
        yield f"weights{layer}", inputs[layer].mT @ error
        yield f"bias{layer}", error.sum(axis=1, keepdims=True)
        if layer:
            error = (error @ state[f"weights{layer}"].mT) * (inputs[layer] > 0)


def _descend(state: State, rows: Array, targets: Array, batches: Array) -> None:
    """AdamW, at a rate that rises briefly and then falls to zero."""
    moments = {key: np.zeros((2, *value.shape), np.float32) for key, value in state.items()}
    for step, batch in enumerate(batches, 1):
        rate = _RATE * min(step / _WARM_UP, 1 - step / len(batches))
        for key, gradient in list(_gradients(rows[batch], targets[batch[0]], state)):
            mean, square = moments[key]
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            direction = mean / np.sqrt(square / (1 - 0.99**step) + 1e-16)
            state[key] -= rate * (direction + _WEIGHT_DECAY * state[key])
