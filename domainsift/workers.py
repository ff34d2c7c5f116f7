"""The one executor that work on shards goes through."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from domainsift.errors import InputError, extra

T = TypeVar("T")
R = TypeVar("R")

_CLUSTER_PATIENCE = 20  # seconds to wait for the scheduler, and then for its first worker
_TASKS_A_THREAD = 4  # on their way at once, which hides the network and uneven tasks

Progress = Callable[[str, float], None]
"""Told the name of the current step, and the share of it that is done."""


def unreported(step: str, share: float) -> None:
    """The progress of a call that nobody watches."""


@dataclass(frozen=True)
class Workers:
    executor: Executor | None = None
    count: int = 1
    progress: Progress = unreported
    around: Callable[..., Any] | None = None  # is given the work and an item, on the worker

    def __reduce__(self) -> tuple[Any, ...]:
        """Work that is sent to a cluster does any work of its own in place."""
        return Workers, ()

    def step(self, name: str, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Like `map`, and reports its progress under this name."""
        for done, result in enumerate(self.map(work, items), 1):
            self.progress(name, done / len(items))
            yield result

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Yield results in order, drawing on `items` only as fast as the workers keep up."""
        if self.executor is None:
            yield from map(work, items)
            return
        work = partial(self.around, work) if self.around else work
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(self.executor.submit(work, item))
            if len(pending) > self.count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def threads(
    count: int, progress: Progress | None = None, around: Callable[..., Any] | None = None
) -> Iterator[Workers]:
    executor = ThreadPoolExecutor(count, "domainsift")
    try:
        yield Workers(executor if count > 1 else None, count, progress or unreported, around)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def dask_cluster(
    cluster: Any, progress: Progress | None = None, around: Callable[..., Any] | None = None
) -> Iterator[Workers]:
    """`cluster` is a scheduler's address, or a client, which is left open.

    Dask itself runs a lost worker's tasks again, so a task must be safe to run twice.
    """
    distributed = extra("distributed", "cluster")
    with ExitStack() as stack:
        try:
            client = cluster
            if not isinstance(cluster, distributed.Client):
                client = distributed.Client(
                    cluster, set_as_default=False, timeout=_CLUSTER_PATIENCE
                )
                stack.callback(client.close)
            client.wait_for_workers(1, _CLUSTER_PATIENCE)
        except (OSError, TypeError, ValueError) as error:
            raise InputError(
                f"The `cluster` {cluster} cannot be used: {error}. Give the address that "
                "dask scheduler prints, such as tcp://host:8786, and start a dask worker."
            ) from None
        executor = client.get_executor(pure=False)
        stack.callback(executor.shutdown, wait=False)
        count = _TASKS_A_THREAD * sum(client.nthreads().values())
        try:
            yield Workers(executor, count, progress or unreported, around)
        except (distributed.KilledWorker, CancelledError) as error:
            raise InputError(
                f"The `cluster` gave up on a task ({type(error).__name__}). See its logs, check "
                "that each worker has memory and this version of domainsift, and run this again."
            ) from None
