"""Clocks, inputs and tables for the benchmark."""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[2]
CONFIGS = ROOT / "configs"
DATA = Path(os.environ["RIDGEVEIN_DATA"]) if os.environ.get("RIDGEVEIN_DATA") else None

Timings = Iterator[tuple[str, str, str]]
"""For each row of a table: its task, its peer, and one cell."""

# A child's peak memory starts from its parent's, so a small process stands between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def cells(self) -> list[str]:
        return [number(self.seconds), f"{self.megabytes:,.0f}"]


def milliseconds(work: Callable[[Any], Any], inputs: Sequence[Any]) -> float:
    """The mean over the inputs, as the median of passes that last half a second together."""
    work(inputs[0])
    passes: list[float] = []
    while sum(passes) < 0.5:
        start = time.perf_counter()
        for each in inputs:
            work(each)
        passes.append(time.perf_counter() - start)
    return 1000 * statistics.median(passes) / len(inputs)


def program(name: str, *arguments: object) -> Cost:
    """Wall-clock time and peak memory of a fresh process."""
    command = [
        sys.executable,
        "-c",
        _WATCHER,
        Path(sys.executable).parent / name,
        *map(str, arguments),
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3))


def on(path: Path, *more: str) -> list[str]:
    """The options that point a spec at a folder, with further overrides."""
    return [part for each in (f"dataset.path={path}", *more) for part in ("--set", each)]


def number(value: float) -> str:
    return (
        f"{value:,.0f}"
        if value >= 99.5
        else f"{value:.{max(1 - int(f'{value:e}'.split('e')[1]), 0)}f}"
    )


def beside(ours: float, peer: float) -> str:
    return f"{number(ours)} ({number(peer / ours)}x)"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["-"] * len(header), *rows])


def pivot(title: str, columns: dict[str, Timings]) -> str:
    rows = defaultdict(list)
    for timings in columns.values():
        for task, peer, cell in timings:
            rows[task, peer].append(cell)
    body = table([title, "Against", *columns], [[*key, *cells] for key, cells in rows.items()])
    return f"{body}\n\nMeasured on {'real' if DATA else 'synthetic'} images."
