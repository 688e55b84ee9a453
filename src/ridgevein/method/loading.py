"""From a model's file to the model."""

import logging
from pathlib import Path
from typing import Any

from ridgevein.core.errors import InputError, listing
from ridgevein.core.settings import checked
from ridgevein.core.stages import State
from ridgevein.io.formats.model_file import model_bytes, parsed_model
from ridgevein.method.method import Method
from ridgevein.method.model import PLAIN_FIELDS, Model
from ridgevein.method.plugin_check import changed_plugins

_DIGEST_BYTES = 16

log = logging.getLogger(__name__)


def load_model(path: Path | str) -> Model:
    """Open a file written by `ccp train` or `Model.save`. No code in it is ever run."""
    model = model_of(model_bytes(Path(path)), path)
    if model.refuses_other_sizes:
        log.warning(
            "%s is from an earlier release and has no guard, so it may call noise or a drawing "
            "live. Train it again.",
            path,
        )
    return model


def model_of(content: bytes, source: object) -> Model:
    return _restored(*parsed_model(content, source), source)


def _restored(record: dict[str, Any], arrays: State, source: object) -> Model:
    def state(part: str) -> State:
        places = (key.partition(".") for key in arrays)
        return {name: arrays[f"{part}.{name}"] for owner, _, name in places if owner == part}

    def inner(part: str) -> list[Model]:
        return [_restored(each, state(f"{part}{n}"), source) for n, each in enumerate(record[part])]

    try:
        method = Method.of(record["method"], source)
        plain: dict[str, Any] = {key: record[key] for key in PLAIN_FIELDS}
        plain |= {key: tuple(value) for key, value in plain.items() if isinstance(value, list)}
        preprocess = checked(type(method.preprocess), record["preprocess"], source)
        digests = arrays["training_digests"].reshape(-1, _DIGEST_BYTES)
        model = Model(
            method,
            preprocess.with_camera(bytes(arrays.get("camera", b""))),
            [state(f"descriptor{n}") for n in range(len(method.descriptor)) if not method.fuse],
            state("classifier"),
            training_digests=frozenset(map(bytes, digests)),
            guard_state=state("guard"),
            members=inner("members"),
            other_sensors=inner("other_sensors"),
            held_out=state("held_out"),
            **plain,
        )
    except KeyError, TypeError:
        raise InputError(f"{source}: not a liveness model") from None
    if changed := changed_plugins(
        model.descriptors, method.classifier, model.classifier_state, state("trial")
    ):
        raise InputError(
            f"{source}: the plug-in {listing(changed)} no longer gives what it gave in training; "
            "use the version that trained this model, or train again"
        )
    return model
