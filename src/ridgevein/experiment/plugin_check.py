"""Whether the plug-ins that a model uses still do what they did when it was saved.

Their source may change freely. What they give for a stored test pattern may not.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from ridgevein.experiment.registry import BUILT_IN
from ridgevein.stages import Array, Prepared, State

if TYPE_CHECKING:
    from ridgevein.experiment.model import Model

_SIZE = (160, 160)


def trial_record(model: "Model") -> State:
    """A drawn print and the plug-ins' answers to it, where those can be repeated."""
    built_in = all(part.name in BUILT_IN["descriptor"] for part in model.spec.descriptor)
    if built_in and model.spec.classifier.name in BUILT_IN["classifier"]:
        return {}
    from ridgevein.datasets.synthetic_prints import synthetic_print
    from ridgevein.liveness.orientation import ridge_orientation

    pixels = synthetic_print(0, 0, 0, True, _SIZE)
    record = {"pixels": pixels, "orientation": ridge_orientation(pixels)}
    with suppress(Exception):
        record["features"] = model.describe(_pattern(record))
    first, again = _answers(model, record), _answers(model, record)
    return record | {key: first[key] for key in first if _alike(again.get(key), first[key])}


def changed_plugins(model: "Model", record: State) -> list[str]:
    stored = {key: array for key, array in record.items() if ":" in key}
    found = _answers(model, record) if stored else {}
    return [key.partition(":")[2] for key in stored if not _alike(found.get(key), stored[key])]


def _answers(model: "Model", record: State) -> State:
    """By place and name. A plug-in may fail on the pattern in any way, and then gives none."""
    found, spec = {}, model.spec
    for n, (part, state) in enumerate(zip(spec.descriptor, model.descriptor_states, strict=True)):
        if part.name not in BUILT_IN["descriptor"]:
            with suppress(Exception):
                found[f"{n}:{part.name}"] = np.array(part.describe(_pattern(record), state), float)
    if spec.classifier.name not in BUILT_IN["classifier"]:
        with suppress(Exception):
            found[f":{spec.classifier.name}"] = model.class_scores(record["features"].copy())
    return found


def _pattern(record: State) -> Prepared:
    pixels = record["pixels"].copy()
    return Prepared(pixels, np.ones(pixels.shape, bool), record["orientation"].copy())


def _alike(found: Array | None, stored: Array) -> bool:
    """With room for another processor's rounding."""
    if found is None or found.shape != stored.shape:
        return False
    return bool(np.linalg.norm(found - stored) <= 0.01 * np.linalg.norm(stored))
