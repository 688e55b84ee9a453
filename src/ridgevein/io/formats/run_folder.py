"""A run's files. metrics.json arrives last, so a folder that has it is whole."""

import hashlib
import itertools
import json
import logging
import re
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from ridgevein.core.errors import InputError
from ridgevein.core.settings import flattened
from ridgevein.io.files import Output, atomic, marked, require_writable, write_text
from ridgevein.io.formats.migrations import FORMATS, migrate, require_known_format
from ridgevein.io.formats.model_file import MODEL

_FILES = ("spec.yaml", "scores.csv", "curves.json", "metrics.json")
_HEADER = "# Written by ridgevein, with every default filled in. Running it repeats the run.\n"
_EARLIER = "earlier"
MODEL_NAME = "fold-{}.model"
_has_header = marked(rb"\A" + re.escape(_HEADER.strip().encode()))

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    """A finished run, as plain records: reading one needs neither its data nor its plug-ins."""

    folder: Path
    spec: dict[str, Any]
    metrics: dict[str, Any]
    curves: dict[str, Any]


def read_run(folder: Path) -> Run:
    try:
        spec, curves, metrics = (
            (folder / name).read_text(encoding="utf-8") for name in _FILES if name != "scores.csv"
        )
        run = Run(folder, yaml.safe_load(spec), json.loads(metrics), json.loads(curves))
        found, stated = run.metrics["format"], run.metrics.pop("checksum", None)
        whole = stated == _checksum(run.spec, run.metrics, run.curves) and _has_its_scores(run)
    except OSError, ValueError, KeyError, TypeError, RecursionError, yaml.YAMLError:
        raise InputError(f"{folder}: not a run folder, or a damaged one") from None
    require_known_format("run", found, folder)
    if not whole:
        raise InputError(f"{folder}: its files were damaged or edited; run it again, or remove it")
    migrate("run", found, vars(run))
    return run


def _has_its_scores(run: Run) -> bool:
    """Or none: a report needs no scores.csv, so a large one may be deleted."""
    path, stated = run.folder / "scores.csv", run.metrics.get("scores_checksum")
    if stated is None or not path.exists():
        return True
    with path.open("rb") as file:
        return stated == _scores_checksum(iter(lambda: file.read(2**20), b""))


def _scores_checksum(parts: Iterable[bytes]) -> int:
    return reduce(lambda crc, part: zlib.crc32(part.replace(b"\r", b""), crc), parts, 0)


def _checksum(spec: Any, metrics: Any, curves: Any) -> str:
    """Of the values, so that line endings may change; not of paths, so that the data may move.

    Nor of the label, which may be edited.
    """
    keys = {
        k: k.endswith((".path", "dataset.root")) or value for k, value in flattened(spec).items()
    }
    keys.pop("label", None)
    as_stored = json.loads(json.dumps([keys, metrics, curves]))
    return hashlib.sha256(json.dumps(as_stored, sort_keys=True).encode()).hexdigest()


def find_runs(folder: Path) -> list[Run]:
    """The runs in a folder and its subfolders, in the order in which they were asked for."""
    if not folder.is_dir():
        raise InputError(f"{folder}: expected a folder of runs; found no such folder")
    places = [path.parent for path in sorted(folder.rglob("metrics.json"))]
    hidden = (_EARLIER, ".partial")
    runs = [read_run(p) for p in places if not set(hidden) & set(p.relative_to(folder).parts)]
    if not runs:
        raise InputError(f"{folder}: expected a folder of runs; found no metrics.json in it")
    return sorted(runs, key=lambda run: run.metrics["position"])


def finished_run(folder: Path) -> Run | None:
    try:
        run = read_run(folder)
        whole = (folder / "scores.csv").stat().st_size == run.metrics["scores_bytes"]
    except InputError, OSError:
        return None
    return run if whole else None


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold an output folder against other processes."""
    require_writable(folder, folder=True)
    made = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / ".lock"
    try:
        with FileLock(lock, blocking=False):
            yield
    except Timeout:
        raise InputError(f"{folder}: another ridgevein command is writing to this folder") from None
    except InputError:
        if made and set(folder.iterdir()) <= {lock}:
            shutil.rmtree(folder)
        raise


def require_room_for_run(folder: Path) -> None:
    """The header of spec.yaml vouches for the others. Any that differ are kept, not replaced."""
    require_writable(folder, folder=True)
    spec = folder / "spec.yaml"
    output = Output("a run's file", lambda _: spec.is_file() and _has_header(spec))
    for name in _FILES:
        output.require(folder / name)


def write_run(
    folder: Path,
    spec: dict[str, Any],
    scores: Iterable[bytes],
    metrics: dict[str, Any],
    curves: dict[str, Any],
    savers: Sequence[Callable[[Path], None]] = (),
) -> Run:
    """Each of `savers` writes one fold's model to the path that it is given."""
    require_room_for_run(folder)
    stage = folder / ".partial"
    try:
        _write_spec(stage, spec)
        with atomic(stage / "scores.csv") as scratch, scratch.open("wb") as file:
            checksum = _scores_checksum(part for part in scores if file.write(part))
        write_text(stage / "curves.json", json.dumps(curves, allow_nan=False))
        models = [MODEL_NAME.format(number) for number in range(len(savers))]
        for name, save in zip(models, savers, strict=True):
            MODEL.require(folder / name)
            save(stage / name)
        metrics = {
            "format": FORMATS["run"],
            **metrics,
            "scores_bytes": (stage / "scores.csv").stat().st_size,
            "scores_checksum": checksum,
        }
        metrics["checksum"] = _checksum(spec, metrics, curves)
        write_text(stage / "metrics.json", json.dumps(metrics, indent=2, allow_nan=False) + "\n")
        _keep_earlier(folder, metrics["digests"])
        for name in (*models, *_FILES):
            (stage / name).replace(folder / name)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
    return read_run(folder)


def relabelled(run: Run, label: str | None) -> Run:
    if label is None or label == run.spec.get("label"):
        return run
    _write_spec(
        run.folder, yaml.safe_load((run.folder / "spec.yaml").read_bytes()) | {"label": label}
    )
    return read_run(run.folder)


def _write_spec(folder: Path, spec: dict[str, Any]) -> None:
    write_text(
        folder / "spec.yaml", _HEADER + yaml.safe_dump(spec, sort_keys=False, allow_unicode=True)
    )


def _keep_earlier(folder: Path, digests: dict[str, str]) -> None:
    before = run.metrics["digests"] if (run := finished_run(folder)) else {}
    present = [path.name for path in folder.glob(MODEL_NAME.format("[0-9]*"))]
    present += [name for name in _FILES if (folder / name).exists()]
    if present and before != digests:
        shelf = next(
            p for n in itertools.count(1) if not (p := folder / _EARLIER / str(n)).exists()
        )
        shelf.mkdir(parents=True)
        # metrics.json goes first and the header last, so an interruption leaves no false run.
        for name in reversed(present):
            (folder / name).replace(shelf / name)
        changed = [part for part in before | digests if before.get(part) != digests.get(part)]
        cause = f"whose {' and '.join(changed)} differed" if run else "which were damaged or edited"
        log.warning("The earlier results, %s, are now in %s", cause, shelf)
