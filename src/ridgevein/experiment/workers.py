"""The only place that starts workers."""

import itertools
import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, Self, TypeVar

import cv2
from threadpoolctl import threadpool_limits

from ridgevein.errors import InputError, installing

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK = 8

log = logging.getLogger(__name__)

# A `fit` that has seen enough images may stop reading.
warnings.filterwarnings("ignore", r"\d+ tasks (have been|which were)", module="joblib")


class Workers:
    """Threads on this machine, or a Dask cluster. Results come back in order.

    Most per-image work releases the GIL, so threads scale and share one cache. Each works
    single-threaded, which keeps every score the same for any number of them.
    """

    def __init__(
        self, jobs: int | None = None, quiet: bool = True, scheduler: str | None = None
    ) -> None:
        self._jobs, self.quiet, self._scheduler = jobs, quiet, scheduler
        self._stack = ExitStack()

    @property
    def jobs(self) -> int:
        import joblib

        return self._jobs if self._jobs and self._jobs > 0 else joblib.cpu_count()

    def __enter__(self) -> Self:
        self._stack.callback(cv2.setNumThreads, cv2.getNumThreads())
        cv2.setNumThreads(1)
        self._stack.enter_context(threadpool_limits(1))
        if self._scheduler:
            self._connect(self._scheduler)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def map(
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        total: int,
        title: str,
        chunk: int = _CHUNK,
        processes: int = 0,
    ) -> Iterator[Result]:
        """Work that holds the GIL can ask for up to so many `processes` in place of threads."""
        if total <= 1 or (self.jobs == 1 and not self._scheduler):
            return self.progress(map(work, items), total, title)
        import joblib

        remaining = iter(items)
        chunks = iter(lambda: list(itertools.islice(remaining, chunk)), [])
        backend, jobs = ("dask", -1) if self._scheduler else ("threading", self.jobs)
        if processes > 1 and not self._scheduler:
            backend, jobs = "loky", min(jobs, processes)
        with joblib.parallel_config(backend=backend):
            parallel = joblib.Parallel(jobs, return_as="generator", batch_size=1)
        # With its data inside the task, Dask can repeat the work of a worker that dies.
        done = parallel(joblib.delayed(partial(_each, work, part))() for part in chunks)
        return self.progress(itertools.chain.from_iterable(done), total, title)

    def progress(self, steps: Iterable[Result], total: int, title: str) -> Iterator[Result]:
        if self.quiet or total <= 1:
            return iter(steps)
        from tqdm import tqdm

        # A log file gets a line now and then, and a terminal a bar that clears itself.
        pace = 0.2 if sys.stderr.isatty() else 5.0
        return iter(tqdm(steps, title, total, leave=False, delay=0.5, mininterval=pace))

    def _connect(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(f"--scheduler needs Dask: {installing('cluster')}") from None
        try:
            client = self._stack.enter_context(Client(address, timeout=10))
            if not client.nthreads():
                log.info("Waiting up to 10 minutes for a worker to join %s", address)
            client.wait_for_workers(1, timeout=600)
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: {error}") from None


def _each(work: Callable[[Any], Result], items: list[Any]) -> list[Result]:
    return [work(item) for item in items]
