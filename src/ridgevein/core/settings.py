"""The parts of a spec as typed records, and as plain keys."""

import ast
import inspect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePath
from textwrap import indent
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from ridgevein.core.errors import InputError, unknown

_NAMED_STAGES = ("descriptor", "classifier", "protocol")


def _odd(side: int) -> int:
    if side % 2 == 0:
        raise ValueError("must be odd, so that the window has a centre pixel")
    return side


Odd = Annotated[int, AfterValidator(_odd)]


def _describe_keys(schema: dict[str, Any], kind: type) -> None:
    """By the strings below them. pydantic's own way parses every class's source at each start."""
    for owner in kind.__mro__[: kind.__mro__.index(Settings)]:
        with suppress(OSError, TypeError):  # a plug-in may have no source file
            for node in ast.walk(ast.parse("if 1:\n" + indent(inspect.getsource(owner), " "))):
                for pair in pairwise(node.body if isinstance(node, ast.ClassDef) else ()):
                    match pair:
                        case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                            rule = schema["properties"].get(key, {})
                            rule.setdefault("description", inspect.cleandoc(text))


class Settings(BaseModel):
    """A part of a spec: typed, immutable, and strict about unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        json_schema_extra=_describe_keys,
    )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, cls.model_fields))
        return values


def with_defaults(keys: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Keys without a name are those of the default stage; a default's own keys are kept."""
    merged = {**defaults, **keys}
    for key, default in defaults.items():
        default = {"name": default} if isinstance(default, str) else default
        # A threshold's keys exclude one another.
        if isinstance(default, dict) and isinstance(keys.get(key), dict) and key != "threshold":
            merged[key] = default | keys[key]
    return merged


def with_changes(keys: Any, changes: Iterable[tuple[str, Any]], source: object) -> Any:
    """A copy with other values under these dotted keys, of which the outermost apply first."""
    for key, value in sorted(changes, key=lambda change: change[0].count(".")):
        if key.startswith("threshold."):  # its keys exclude one another
            keys = {**keys, "threshold": {}}
        keys = _with(keys, key.split("."), value, f"{source}: {key}")
    return keys


def _with(tree: Any, path: list[str], value: Any, where: str, parent: str = "") -> Any:
    """A copy of the tree with one value changed."""
    if not path:
        return value
    key, *rest = path
    if parent == "grid":  # whose own keys have dots
        key, rest = ".".join(path), []
    if isinstance(tree, list):
        if not key.isdecimal() or int(key) >= len(tree):
            raise InputError(f"{where}: {parent} is a list; name a place in it, such as {parent}.0")
        at = int(key)
        return [*tree[:at], _with(tree[at], rest, value, where, parent), *tree[at + 1 :]]
    if isinstance(tree, str) and parent in _NAMED_STAGES:
        tree = {"name": tree}
    if not isinstance(tree, dict) or (key == "name" and tree.get("name") != value):
        tree = {}  # another method has other keys
    return {**tree, key: _with(tree.get(key), rest, value, where, key)}


def checked[Checked: Settings](kind: type[Checked], keys: Any, source: object) -> Checked:
    """Validate, with one message that names the source, the key and the cause."""
    try:
        return kind.model_validate(keys)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "value_error":
            cause = str(problem["ctx"]["error"])
        elif problem["type"] == "missing":
            cause = "is missing"
        elif problem["type"] == "tuple_type":
            cause = f"expected a list, as in [a, b]; got {problem['input']!r:.60}"
        elif problem["type"] == "model_type":
            cause = f"expected keys with values; got {problem['input']!r:.60}"
        else:
            cause = f"{problem['msg'][0].lower()}{problem['msg'][1:]}; got {problem['input']!r:.60}"
        where = [str(source), ".".join(map(str, problem["loc"])), cause]
        raise InputError(": ".join(filter(None, where))) from None


def portable(value: Any) -> Any:
    """A filled-in spec, or any part of one, with absolute paths cut to their last name."""
    if isinstance(value, dict):
        return {key: portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [portable(item) for item in value]
    if isinstance(value, str) and PurePath(value).is_absolute():
        return PurePath(value).name
    return value


def flattened(value: Any, prefix: str = "") -> dict[str, Any]:
    """A filled-in spec by dotted keys."""
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {prefix[:-1]: value}
    return {
        k: v for key, item in value.items() for k, v in flattened(item, f"{prefix}{key}.").items()
    }
