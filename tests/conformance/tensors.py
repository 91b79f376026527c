"""Moves values between PyTorch and NumPy, also in the dtypes that NumPy itself lacks."""

import ml_dtypes
import numpy as np
import torch
from recording import Array

_SAME_SIZE = {1: torch.uint8, 2: torch.uint16}


def to_array(tensor: torch.Tensor) -> Array:
    tensor = tensor.detach().resolve_conj().resolve_neg()
    tensor = tensor.clone(memory_format=torch.contiguous_format)
    name = str(tensor.dtype).removeprefix("torch.")
    if name.startswith(("bfloat", "float8")):
        return tensor.view(_SAME_SIZE[tensor.itemsize]).numpy().view(getattr(ml_dtypes, name))
    return tensor.numpy()


def to_real_array(tensor: torch.Tensor) -> Array:
    return to_array(torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor)


def to_tensor(array: Array) -> torch.Tensor:
    array = np.array(array, order="C")
    if array.dtype.name.startswith(("bfloat", "float8")):
        bits = torch.from_numpy(array.view(f"u{array.itemsize}"))
        return bits.view(getattr(torch, array.dtype.name))
    return torch.from_numpy(array)
