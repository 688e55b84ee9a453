"""What a spec may name, for people and for editors."""

from typing import Any

from ridgevein.core import registry
from ridgevein.core.degrade import Degrade
from ridgevein.core.errors import InputError, unknown
from ridgevein.core.settings import Settings
from ridgevein.datasets.dataset import Dataset
from ridgevein.method.guard import Guard
from ridgevein.method.method import Calibration, Fusion, Method, Threshold, Tuning

Catalogue = dict[str, dict[str, str]]
"""Headings, each with names and a line about each."""

_STAGES = ("descriptor", "classifier", "protocol")
_SECTIONS: dict[str, type[Settings]] = {
    "dataset": Dataset,
    "degrade": Degrade,
    "threshold": Threshold,
    "calibration": Calibration,
    "guard": Guard,
    "tune": Tuning,
    "fuse": Fusion,
}


def names() -> Catalogue:
    found: Catalogue = {}
    for kind in ("layout", *_STAGES, "modality", "task"):
        lines = found["modalities" if kind == "modality" else f"{kind}s"] = {}
        for name in registry.locations(kind):
            try:
                each = registry.registered(kind, name)
                lines[name] = getattr(each, "expected", each.__doc__ or "").strip().split("\n")[0]
            except InputError as error:
                lines[name] = str(error)
    return found


def _preprocessors() -> dict[str, type[Settings]]:
    return {
        f"preprocess, {name}": registry.registered("modality", name).preprocess_class()
        for name in ("prints", "veins")
    }


def keys_of(name: str) -> Catalogue:
    kinds: dict[str, type[Settings]]
    if name == "preprocess" or name in registry.BUILT_IN["modality"]:
        kinds = {k: v for k, v in _preprocessors().items() if name in k} or _preprocessors()
    elif name in registry.BUILT_IN["layout"]:
        kinds = {"dataset": Dataset}
    elif name in registry.BUILT_IN["task"]:
        return {name: {"command": registry.registered("task", name).command}}
    elif name in _SECTIONS:
        kinds = {name: _SECTIONS[name]}
    else:
        kind_of = {each: kind for kind in _STAGES for each in registry.locations(kind)}
        if name not in kind_of:
            raise InputError(unknown("name", name, [*kind_of, *_SECTIONS, "preprocess"]))
        kinds = {name: registry.registered(kind_of[name], name)}
    return {
        heading: {
            _with_default(key, rule): _explanation(rule)
            for key, rule in kind.model_json_schema()["properties"].items()
        }
        for heading, kind in kinds.items()
    }


def _with_default(key: str, rule: dict[str, Any]) -> str:
    return key if rule.get("default") is None else f"{key}: {rule['default']}"


def _explanation(rule: dict[str, Any]) -> str:
    choices = next((each["enum"] for each in (rule, *rule.get("anyOf", ())) if "enum" in each), ())
    listed = " | ".join(map(str, choices)) + "." if choices else ""
    return " ".join(filter(None, [listed, rule.get("description")]))


def spec_schema() -> dict[str, Any]:
    """JSON Schema for specs as people write them, with bare names and a matrix."""
    parts = {key: kind.model_json_schema() for key, kind in _SECTIONS.items()}
    definitions: dict[str, Any] = {"dataset": parts.pop("dataset")}
    for kind in _STAGES:
        built_in = registry.BUILT_IN[kind]
        options = [registry.registered(kind, name).model_json_schema() for name in built_in]
        for option in options:
            definitions |= option.pop("$defs", {})
            option["required"] = ["name", *option.get("required", ())]
        plugin = {
            "type": "object",
            "required": ["name"],
            "properties": {"name": {"not": {"enum": list(built_in)}}},
        }
        definitions[kind] = {
            "anyOf": [{"type": "string", "examples": list(built_in)}, *options, plugin]
        }
    keys: dict[str, Any] = {key: {"$ref": f"#/$defs/{key}"} for key in ("dataset", *_STAGES)}
    keys["descriptor"] = {
        "anyOf": [keys["descriptor"], {"type": "array", "items": keys["descriptor"]}]
    }
    keys["preprocess"] = {"anyOf": [each.model_json_schema() for each in _preprocessors().values()]}
    keys |= {
        key: {"anyOf": [part, {"type": "number" if key == "threshold" else "null"}]}
        for key, part in parts.items()
    }
    keys |= {kind: {"enum": [*registry.BUILT_IN[kind], None]} for kind in ("modality", "task")}
    keys |= {"label": {"type": ["string", "null"]}, "keep_model": {"type": "boolean"}}
    keys["matrix"] = {"type": "object", "additionalProperties": {"type": "array", "minItems": 1}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "ridgevein spec",
        "type": "object",
        "properties": Method.model_json_schema()["properties"] | keys,
        "additionalProperties": False,
        "$defs": definitions,
    }
