"""How much is worked on at once, and kept, on a device."""

import torch

_FREE_BYTES_FOR_EACH_STEP = 512 << 20
_MOST_STEPS = 64


def _free_and_total(device: torch.device) -> tuple[int, int]:
    free, total = torch.cuda.mem_get_info(device)
    return free + torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device), total


def at_once(on_cpu: int, device: torch.device) -> int:
    """A block's size. On the CPU it suits the cache. On a GPU it grows with the free memory."""
    if device.type == "cpu":
        return on_cpu
    steps = _free_and_total(device)[0] // _FREE_BYTES_FOR_EACH_STEP
    return on_cpu * min(max(steps, 1), _MOST_STEPS)


def has_room_to_keep(device: torch.device) -> bool:
    """Two thirds of a GPU are left for the work itself."""
    free, total = _free_and_total(device)
    return 3 * free > 2 * total
