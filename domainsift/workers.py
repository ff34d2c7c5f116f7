"""The one executor that work on shards goes through."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[str, float], None]
"""Told the name of the current step, and the share of it that is done."""


def unreported(step: str, share: float) -> None:
    """The progress of a call that nobody watches."""


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None
    count: int = 1
    progress: Progress = unreported

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Yield results in order, drawing on `items` only as fast as the workers keep up."""
        if self.executor is None:
            yield from map(work, items)
            return
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self.executor.submit(work, item))
            if len(pending) > self.count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def threads(
    count: int, progress: Progress | None = None, initializer: Callable[[], None] | None = None
) -> Iterator[Workers]:
    executor = ThreadPoolExecutor(count, "domainsift", initializer)
    try:
        yield Workers(executor if count > 1 else None, count, progress or unreported)
    finally:
        executor.shutdown(cancel_futures=True)
