"""Choosing the device, and sharing the CPU's cores."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import ThreadpoolController

from domainsift.errors import InputError
from domainsift.workers import Progress, Workers, dask_cluster, threads

_FORKED_WITHOUT_EXEC = 0x40  # Linux's PF_FORKNOEXEC


@contextmanager
def torch_workers(progress: Progress | None = None, cluster: Any = None) -> Iterator[Workers]:
    """As many workers as torch has threads, or a cluster's. Each runs torch on one thread.

    Otherwise every worker would start an OpenMP team of its own, and they would all slow down.
    """
    count = torch.get_num_threads()
    start = partial(threads, count) if cluster is None else partial(dask_cluster, cluster)
    with fork_safe(), start(progress, _serially) as workers:
        yield workers


@contextmanager
def fork_safe() -> Iterator[None]:
    """On a thread that was forked, OpenMP would wait for ever for the team that it had before."""
    count = torch.get_num_threads()
    if count == 1 or not _was_forked():
        yield
        return
    with ThreadpoolController().limit(limits=1, user_api="openmp"):
        torch.set_num_threads(1)  # which MKL obeys too
        try:
            yield
        finally:
            torch.set_num_threads(count)


def _was_forked() -> bool:
    """Asks the kernel, since the fork may have come before this module was imported."""
    status = Path("/proc/self/stat")
    if threading.get_native_id() != os.getpid() or not status.exists():
        return False
    return bool(int(status.read_bytes().rpartition(b")")[2].split()[6]) & _FORKED_WITHOUT_EXEC)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _serially(work: Callable[[Any], Any], item: Any) -> Any:
    torch.get_num_threads()  # torch sets a thread's count on first use, so that comes first
    with _openmp().limit(limits=1):  # unlike torch.set_num_threads, for this thread alone
        return work(item)


def choose_device(name: str | torch.device) -> torch.device:
    """`auto` is the GPU where there is one."""
    kind, _, number = str(name).partition(":")
    if kind == "auto":
        kind = "cuda" if torch.cuda.is_available() else "cpu"
    if kind not in ("cpu", "cuda") or (number and not number.isdecimal()):
        raise InputError(f"There is no device named {name!r}. Use auto, cpu, cuda or cuda:N.")
    if kind == "cpu":
        return torch.device("cpu")
    gpus = torch.cuda.device_count()
    if int(number or 0) >= gpus:
        raise InputError(
            f"`device` is {name}, but torch {torch.__version__} finds {gpus or 'no'} CUDA "
            f"GPU{'s' * (gpus > 1)} here. Use cpu or auto, or install a CUDA build of torch."
        )
    # Worker threads do not inherit the current device, so it is named.
    return torch.device("cuda", int(number) if number else torch.cuda.current_device())
