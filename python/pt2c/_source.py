"""Hands a path, bytes or an ExportedProgram to the native module."""

from __future__ import annotations

import contextlib
import copy
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from torch.export import ExportedProgram

StrPath: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "StrPath | bytes | bytearray | memoryview | ExportedProgram"


def is_exported_program(model: object) -> bool:
    # Whoever has one has imported torch.
    module = sys.modules.get("torch.export")
    return module is not None and isinstance(model, module.ExportedProgram)


def is_path(model: object) -> bool:
    return isinstance(model, str | os.PathLike)


def encode_path(path: StrPath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def save_program(program: ExportedProgram, folder: StrPath) -> Path:
    """Saves what pt2c reads, and not the Python types around it, which PyTorch often cannot."""
    import torch

    bare = copy.copy(program)
    bare._example_inputs = None
    bare._module_call_graph = []
    path = Path(folder, "model.pt2")
    torch.export.save(bare, path)
    return path


@contextlib.contextmanager
def opened(model: Source) -> Iterator[tuple[bytes, bool]]:
    """Gives a path and True, or an archive and False."""
    if isinstance(model, str | os.PathLike):
        yield encode_path(model), True
    elif isinstance(model, bytes | bytearray | memoryview):
        yield bytes(model), False
    elif is_exported_program(model):
        # A file, unlike a buffer, is no second copy of the weights in memory.
        with tempfile.TemporaryDirectory(prefix="pt2c-") as folder:
            yield encode_path(save_program(model, folder)), True
    else:
        raise TypeError(
            f"a model is a path, bytes or an ExportedProgram, not {type(model).__name__}; "
            "for a torch.nn.Module, call torch.export.export first, or use pt2c.export"
        )
