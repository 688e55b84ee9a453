"""Named arrays and a JSON record in one safetensors file. Reading one never runs code."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ridgevein.core.errors import InputError
from ridgevein.core.stages import State
from ridgevein.io.files import Output, marked
from ridgevein.io.formats.migrations import FORMATS, migrate, require_known_format

_KEY = "ridgevein"
_START = rb'\A.{8}\{"__metadata__":\{"ridgevein":'
MODEL = Output("a model", marked(_START))


def state_digest(state: State) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(state.items()):
        digest.update(repr((name, array.dtype.str, array.shape)).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def write_model(path: Path, record: dict[str, Any], arrays: State) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    header = {"format": FORMATS["model"], "record": record, "checksum": _checksum(record, arrays)}
    MODEL.write(path, save(arrays, {_KEY: json.dumps(header)}))


def model_bytes(path: Path) -> bytes:
    if not path.is_file():
        found = "a folder" if path.is_dir() else "nothing"
        raise InputError(f"{path}: expected a model file written by `ccp train`; found {found}")
    with path.open("rb") as file:  # so that a large file of another kind is not read
        return file.read() if re.match(_START, file.peek(64), re.DOTALL) else b""


def parsed_model(content: bytes, path: object) -> tuple[dict[str, Any], State]:
    try:
        layout = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        header = json.loads(layout["__metadata__"][_KEY])
        require_known_format("model", header["format"], path)
        arrays = load(content)
        if header["checksum"] != _checksum(header["record"], arrays):
            raise InputError(f"{path}: the model is damaged (its checksum does not match)")
        migrate("model", header["format"], header["record"])
    except SafetensorError, KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError:
        raise InputError(f"{path}: not a ridgevein model, or a truncated one") from None
    return header["record"], arrays


def _checksum(record: dict[str, Any], arrays: State) -> str:
    text = json.dumps(record, sort_keys=True) + state_digest(arrays)
    return hashlib.sha256(text.encode()).hexdigest()
