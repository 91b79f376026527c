"""Calls of eager PyTorch, kept as NumPy arrays."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from cache import write_atomically
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Run:
    inputs: list[Array]
    # Complex outputs are real pairs here: NumPy has no complex type of half precision.
    outputs: list[Array]
    slack: float = 0.0
    # Where state is judged: each buffer and each input after the call, and whether it changed.
    final_buffers: list[tuple[Array, bool]] = field(default_factory=list)
    final_inputs: list[tuple[Array, bool]] = field(default_factory=list)
    # The inputs and outputs of the calls that follow this one on the same loaded model.
    later_calls: list[tuple[list[Array], list[Array]]] = field(default_factory=list)
    # For each output, how far other roundings move each element; or empty.
    spreads: list[Array] = field(default_factory=list)


def as_pairs(array: Array) -> Array:
    """Complex tensors cross an ONNX boundary as a trailing axis of two."""
    return np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array


def save_runs(runs: list[Run], path: Path) -> None:
    write_atomically(path, pickle.dumps([vars(run) for run in runs]))


def load_runs(path: Path) -> list[Run]:
    return [Run(**fields) for fields in pickle.loads(path.read_bytes())]
