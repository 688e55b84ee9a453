"""What a result depends on, so that one is reused only if nothing has changed."""

import ast
import hashlib
import json
import os
import platform
import sys
import uuid
from collections.abc import Iterable, Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import ridgevein
from ridgevein.core.settings import flattened
from ridgevein.experiment.spec.spec import Spec
from ridgevein.method.method import Method

_LIBRARIES = (
    "ridgevein",
    "numpy",
    "scipy",
    "numba",
    "opencv-python-headless",
    "pillow",
    "scikit-learn",
)
_OPTIONAL_LIBRARIES = ("onnxruntime",)
_ACCOUNTED_FOR = {"ridgevein", "pydantic", *sys.stdlib_module_names}


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in (*_LIBRARIES, *_OPTIONAL_LIBRARIES):
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return found


def spec_digest(spec: Spec) -> str:
    return _digest([json.dumps(spec.filled_in() | {"label": None}, sort_keys=True).encode()])


def code_digest(method: Method) -> str:
    """Of this package, the libraries, files that the method names, and all of any plug-in."""
    files = sorted(Path(ridgevein.__file__).parent.rglob("*.py"))
    texts = [value for value in flattened(method.filled_in()).values() if isinstance(value, str)]
    files += [file for text in texts if Path(text).is_absolute() for file in _files(Path(text))]
    stages = [s for each in method.plain_methods for s in (*each.descriptor, each.classifier)]
    kinds = (kind for stage in stages for kind in type(stage).__mro__)
    plugins = {kind.__module__.partition(".")[0] for kind in kinds} - _ACCOUNTED_FOR
    if not all(map(_places, plugins)):
        return uuid.uuid4().hex  # typed at a prompt: there is no telling if it changed
    parts = [json.dumps(versions()).encode(), *map(_file_digest, files)]
    return _digest([*parts, *_plugin_digests(plugins, texts)])


def _plugin_digests(plugins: set[str], texts: list[str]) -> Iterator[bytes]:
    """Of their packages, of whatever those import in turn, and of the files that any names."""
    waiting, seen = sorted(plugins), plugins | _ACCOUNTED_FOR
    while waiting:
        for place in _places(name := waiting.pop()):
            if name not in plugins and {"site-packages", "dist-packages"} & set(place.parts):
                # A library changes only by being installed again.
                yield b"%d" % max(
                    file.stat().st_mtime_ns for file in [*place.glob("*.py")] or [place]
                )
                continue
            files = _files(place)
            for source in [file for file in files if file.suffix == ".py"]:
                imported, named = _mentions(source, texts)
                waiting += sorted(imported - seen)
                seen |= imported
                files += named
            yield from map(_file_digest, dict.fromkeys(files))


def _places(name: str) -> list[Path]:
    """A top-level module's file, or a package's folders."""
    found: Iterable[str | None] = []
    if module := sys.modules.get(name):
        found = getattr(module, "__path__", None) or [getattr(module, "__file__", None)]
    elif located := find_spec(name):
        found = located.submodule_search_locations or [located.origin]
    return [Path(place) for place in found if place and Path(place).exists()]


def _mentions(source: Path, texts: list[str]) -> tuple[set[str], list[Path]]:
    """The modules that a file imports, and the files that its strings, or variables, may name."""
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except SyntaxError, ValueError:
        nodes = []
    imported = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    imported += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    words = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    words |= {*texts, *(source.stem + word for word in words if word.startswith("."))}
    words |= {os.environ[word] for word in words & set(os.environ)}
    homes = {source.parent, Path.cwd()}
    # os.path's tests take any string, where pathlib's raise on one that is too long.
    homes |= {home / word for home in homes for word in words if os.path.isdir(home / word)}  # noqa: PTH112
    named = [home / word for home in homes for word in words if os.path.isfile(home / word)]  # noqa: PTH113
    return {name.partition(".")[0] for name in imported}, sorted(named)


def _files(place: Path) -> list[Path]:
    paths = sorted(place.rglob("*")) if place.is_dir() else [place]
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()
