"""The only place that starts workers."""

import itertools
import logging
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self
from weakref import WeakSet

import cv2
from threadpoolctl import threadpool_limits

from ridgevein.core.errors import InputError, installing

_CHUNK = 8
# Chunks handed out for each worker, ahead of the one whose results are awaited.
_AHEAD = 4

log = logging.getLogger(__name__)


class Workers:
    """Threads on this machine, or a Dask cluster. Results come back in order.

    Most per-image work releases the GIL, so threads scale and share one cache. Each works
    single-threaded, which keeps every score the same for any number of them. However the block
    ends, no worker outlives it.
    """

    def __init__(
        self, jobs: int | None = None, quiet: bool = True, scheduler: str | None = None
    ) -> None:
        self._jobs, self.quiet, self._scheduler = jobs, quiet, scheduler
        self._stack = ExitStack()
        self._cluster: Any = None
        self._passes: WeakSet[Generator] = WeakSet()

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
        for unfinished in list(self._passes):
            unfinished.close()
        self._stack.close()

    def map[Item, Result](
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        total: int,
        title: str,
        chunk: int = _CHUNK,
    ) -> Iterator[Result]:
        if total <= 1 or (self.jobs == 1 and not self._scheduler):
            return self.progress(map(work, items), total, title)
        remaining = iter(items)
        chunks = iter(lambda: list(itertools.islice(remaining, chunk)), [])
        # With its data inside the task, Dask can repeat the work of a worker that dies.
        done = self._in_order(partial(_each, work, part) for part in chunks)
        self._passes.add(done)
        return self.progress(done, total, title)

    def _in_order(self, tasks: Iterable[Callable[[], list]]) -> Generator:
        executor, count = self._executor()
        pending: deque[Future] = deque()
        with executor:
            try:
                for task in tasks:
                    with _deaf_to_interrupts():
                        pending.append(executor.submit(task))
                    if len(pending) > _AHEAD * count:
                        yield from pending.popleft().result()
                while pending:
                    yield from pending.popleft().result()
            finally:
                for future in pending:
                    future.cancel()

    def _executor(self) -> tuple[Executor, int]:
        if self._cluster:
            threads = sum(self._cluster.nthreads().values())
            return self._cluster.get_executor(pure=False), max(threads, self.jobs)
        return ThreadPoolExecutor(self.jobs), self.jobs

    def progress[Result](self, steps: Iterable[Result], total: int, title: str) -> Iterator[Result]:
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
            self._cluster = client
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: {error}") from None


def side_by_side(tasks: Sequence[Callable[[], Any]], jobs: int) -> list[Any]:
    """The results of a few long tasks, which run in this process whatever the scheduler."""
    with ThreadPoolExecutor(jobs) as executor:
        with _deaf_to_interrupts():
            futures = [executor.submit(task) for task in tasks]
        return [future.result() for future in futures]


def _each[Result](work: Callable[[Any], Result], items: list[Any]) -> list[Result]:
    return [work(item) for item in items]


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """A worker that starts in this block stays so, and leaves Ctrl-C to the main thread."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield
