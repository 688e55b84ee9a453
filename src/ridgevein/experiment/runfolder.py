"""A run's files. metrics.json arrives last, so a folder that has it is whole."""

import hashlib
import itertools
import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from filelock import FileLock, Timeout

from ridgevein.errors import InputError
from ridgevein.experiment.spec import flattened
from ridgevein.files import require_writable, write_text

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
_FILES = ("spec.yaml", "scores.csv", "curves.json", "metrics.json")
_HEADER = "# Written by ridgevein, with every default filled in. Running it repeats the run.\n"
_EARLIER = "earlier"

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
        whole = stated == _checksum(run.spec, run.metrics, run.curves)
    except (OSError, ValueError, KeyError, TypeError, RecursionError, yaml.YAMLError):
        raise InputError(f"{folder}: not a run folder, or a damaged one") from None
    if found != FORMAT:
        raise InputError(f"{folder}: run format {found} needs a newer ridgevein")
    if not whole:
        raise InputError(f"{folder}: its files were damaged or edited; run it again, or remove it")
    return run


def _checksum(spec: Any, metrics: Any, curves: Any) -> str:
    """Of the values, so that line endings may change; not of paths, so that the data may move."""
    keys = {k: k.endswith(".path") or value for k, value in flattened(spec).items()}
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
    except (InputError, OSError):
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


def require_no_foreign_files(folder: Path) -> None:
    spec = folder / "spec.yaml"
    ours = spec.is_file() and spec.read_bytes().startswith(_HEADER.strip().encode())
    if not ours and (taken := [name for name in _FILES if (folder / name).exists()]):
        raise InputError(
            f"{folder / taken[0]} is not from a run, and would be replaced; choose another --out"
        )


def write_run(
    folder: Path,
    spec: dict[str, Any],
    scores: "pd.DataFrame",
    metrics: dict[str, Any],
    curves: dict[str, Any],
) -> Run:
    from ridgevein.csvfile import write_table

    stage = folder / ".partial"
    try:
        write_text(
            stage / "spec.yaml", _HEADER + yaml.safe_dump(spec, sort_keys=False, allow_unicode=True)
        )
        write_table(stage / "scores.csv", scores)
        write_text(stage / "curves.json", json.dumps(curves, allow_nan=False))
        metrics = {
            "format": FORMAT,
            **metrics,
            "scores_bytes": (stage / "scores.csv").stat().st_size,
        }
        metrics["checksum"] = _checksum(spec, metrics, curves)
        write_text(stage / "metrics.json", json.dumps(metrics, indent=2, allow_nan=False) + "\n")
        _keep_earlier(folder, metrics["fingerprint"])
        for name in _FILES:
            (stage / name).replace(folder / name)
    finally:
        shutil.rmtree(stage, ignore_errors=True)
    return read_run(folder)


def _keep_earlier(folder: Path, fingerprint: dict[str, str]) -> None:
    if not (folder / "metrics.json").exists():
        return
    before = run.metrics["fingerprint"] if (run := finished_run(folder)) else {}
    if changed := [part for part in fingerprint if before.get(part) != fingerprint[part]]:
        shelf = next(
            p for n in itertools.count(1) if not (p := folder / _EARLIER / str(n)).exists()
        )
        shelf.mkdir(parents=True)
        for name in _FILES:
            if (folder / name).exists():
                shutil.copyfile(folder / name, shelf / name)
        (folder / "metrics.json").unlink()
        cause = f"whose {' and '.join(changed)} differed" if before else "which were damaged"
        log.warning("The earlier results, %s, are now in %s", cause, shelf)
