"""Choosing the device, and sharing the CPU's cores."""

from contextlib import AbstractContextManager

import torch
from threadpoolctl import ThreadpoolController

from domainsift.errors import InputError
from domainsift.workers import Progress, Workers, threads


def torch_workers(progress: Progress | None = None) -> AbstractContextManager[Workers]:
    """As many workers as torch has threads, each of which runs torch on one thread.

    Otherwise every worker would start an OpenMP team of its own, and they would all slow down.
    """
    openmp = ThreadpoolController().select(user_api="openmp")

    def stay_serial() -> None:
        torch.get_num_threads()  # torch sets a thread's count on first use, so that comes first
        openmp.limit(limits=1)  # unlike torch.set_num_threads, for this thread alone

    return threads(torch.get_num_threads(), progress, stay_serial)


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
