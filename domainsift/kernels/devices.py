"""Choosing the device."""

import torch

from domainsift.errors import InputError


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
