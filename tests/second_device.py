"""An imitation of a GPU that computes on the CPU, and is as strict as CUDA about devices."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("cuda", 0)
INDEXING = ("__getitem__", "__setitem__")


class Away(torch.Tensor):
    """A tensor on the imitated device."""

    __torch_function__ = torch._C._disabled_torch_function_impl


def _moved(value, away):
    if not isinstance(value, torch.Tensor) or isinstance(value, Away) == away:
        return value
    return value.as_subclass(Away if away else torch.Tensor)


def _is_device(value):
    return isinstance(value, torch.device) or (
        isinstance(value, str) and value.startswith(("cpu", "cuda"))
    )


class SecondDevice(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        away = any(isinstance(tensor, Away) for tensor in tensors)
        if func is torch.device:
            return func(*args, **kwargs)
        if away and func == torch.Tensor.device.__get__:
            return DEVICE
        if away and name in ("numpy", "__array__"):
            raise TypeError("can't convert a cuda tensor to numpy")
        # CUDA takes CPU scalars anywhere, and CPU indices into its own tensors.
        if name in INDEXING and isinstance(args[0], Away):
            tensors = [arg for arg in args[2:] if isinstance(arg, torch.Tensor)]
        if away and any(not isinstance(t, Away) and t.dim() for t in tensors):
            raise RuntimeError(f"{name}: expected all tensors to be on the same device")
        for device in filter(_is_device, leaves):
            away = torch.device(device).type == "cuda"
        args, kwargs = tree_map(lambda v: "cpu" if _is_device(v) else v, (args, kwargs))
        result = func(*args, **kwargs)
        if isinstance(result, torch.Size):
            return result
        return tree_map(lambda value: _moved(value, away and name != "cpu"), result)
