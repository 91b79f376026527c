"""Has transformers load a checkpoint without reading it, and notes which tensor went where.

Loading renames, ties and fuses tensors. Each stands in as a `Stored`, which follows those steps.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import nn
from torch.utils._pytree import tree_map_only

from pt2c.errors import Error

aten = torch.ops.aten
_SAME_ELEMENTS = {aten.alias, aten.clone, aten.detach, aten._to_copy, aten.view, aten.unsqueeze}
_FLOATS = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}
# Tracing may read a tensor of up to this many elements.
_MOST_LOADED = 16


@dataclass(frozen=True)
class Part:
    file: Path
    name: str
    count: int

    def load(self) -> torch.Tensor:
        with safe_open(self.file, "pt") as file:
            return file.get_tensor(self.name)


class Stored(torch.Tensor):
    """Its elements are those of its parts, in order. Any other arrangement loads them."""

    parts: tuple[Part, ...]

    def __new__(cls, parts: tuple[Part, ...], like: torch.Tensor) -> Stored:
        self: Stored = torch.Tensor._make_wrapper_subclass(
            cls, like.shape, dtype=like.dtype, device="cpu"
        )
        self.parts = parts
        return self

    __torch_function__ = torch._C._disabled_torch_function_impl

    def load(self) -> torch.Tensor:
        values = [each.load().flatten().to(self.dtype) for each in self.parts]
        return torch.cat(values).view(self.shape)

    def rows(self, count: int) -> list[tuple[Part, ...]] | None:
        """Its parts in `count` equal runs, unless a part would be cut."""
        runs: list[list[Part]] = [[] for _ in range(count)]
        length, start = self.numel() // count, 0
        for part in self.parts:
            if start // length != (start + part.count - 1) // length:
                return None
            runs[start // length].append(part)
            start += part.count
        return list(map(tuple, runs))

    @classmethod
    def __torch_dispatch__(cls, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if parts := _parts_after(op, *args):
            shapes = tree_map_only(Stored, _without_data, args)
            like = op(*shapes, **{k: v for k, v in kwargs.items() if k != "device"})
            if like.is_floating_point():
                return Stored(parts, like)
        if op._schema.is_mutable and isinstance(args[0], Stored):
            raise Error(f"the model changes its weight {args[0].parts[0].name} while it loads")
        args, kwargs = tree_map_only(Stored, Stored.load, (args, kwargs))
        return op(*args, **kwargs)


def _without_data(x: torch.Tensor) -> torch.Tensor:
    return torch.empty(x.shape, dtype=x.dtype, device="meta")


def _parts_after(op: Any, first: Any = None, axis: Any = 0, *_: Any) -> tuple[Part, ...]:
    """Empty unless the result of `op` is whole parts, one after another."""
    if op.overloadpacket in _SAME_ELEMENTS and op is not aten.view.dtype:
        return tuple(first.parts)
    if op.overloadpacket not in (aten.cat, aten.stack) or axis < 0:
        return ()
    count = math.prod(first[0].shape[:axis])
    runs = [each.rows(count) if isinstance(each, Stored) else None for each in first]
    whole = [each for each in runs if each is not None]
    if len(whole) < len(runs):
        return ()
    return tuple(part for row in zip(*whole, strict=True) for run in row for part in run)


def files_in(folder: Path) -> list[Path]:
    index = folder / "model.safetensors.index.json"
    if not index.exists():
        return [folder / "model.safetensors"]
    names = json.loads(index.read_text(encoding="utf-8-sig"))["weight_map"].values()
    return [folder / name for name in sorted(set(names))]


def _tensors_in(path: Path) -> Iterator[tuple[str, torch.Tensor]]:
    with safe_open(path, "pt") as file:
        for name in file.keys():  # noqa: SIM118
            header = file.get_slice(name)
            shape, dtype = header.get_shape(), _FLOATS.get(header.get_dtype())
            part = Part(path, name, math.prod(shape))
            if dtype is None or part.count <= _MOST_LOADED:
                yield name, part.load().clone()
            else:
                yield name, Stored((part,), torch.empty(shape, dtype=dtype, device="meta"))


def stored_tensors(folder: Path) -> dict[str, torch.Tensor]:
    tensors: dict[str, torch.Tensor] = {}
    for path in files_in(folder):
        if not path.exists():
            raise Error(
                f"the checkpoint lacks its file {path.name}",
                "pt2c reads only safetensors files, which `save_pretrained` writes",
            )
        try:
            tensors.update(_tensors_in(path))
        except SafetensorError as error:
            raise Error(f"cannot read {path}: {error}") from error
    return tensors


class Weightless:
    """Gives a model plain weights that are never written, and so take no memory."""

    def __init__(self, model: nn.Module) -> None:
        self._parts: dict[int, tuple[Part, ...]] = {}
        empty: dict[tuple[Any, ...], torch.Tensor] = {}
        for module in model.modules():
            for table in (module._parameters, module._buffers):
                for name, stored in table.items():
                    if not isinstance(stored, Stored):
                        continue
                    plain = torch.empty(stored.shape, dtype=stored.dtype)
                    if table is module._parameters:
                        plain = nn.Parameter(plain, requires_grad=False)
                    table[name] = plain = empty.setdefault((stored.parts, stored.shape), plain)
                    self._parts[plain.data_ptr()] = stored.parts
        self._listed: dict[str, tuple[Part, ...]] = {}

    def leave_out(self, weights: dict[str, Any]) -> dict[str, Any]:
        """`weights`, with meta tensors for those that the checkpoint has."""
        found = {
            name: self._parts[each.data_ptr()]
            for name, each in weights.items()
            if each.data_ptr() in self._parts
        }
        self._listed |= found
        bare = {name: _without_data(weights[name]) for name in found}
        for name, x in bare.items():
            bare[name] = nn.Parameter(x, False) if isinstance(weights[name], nn.Parameter) else x
        return weights | bare

    def write_index(self, path: Path) -> None:
        """For `convert --checkpoint`."""
        parts = {name: [each.name for each in own] for name, own in self._listed.items()}
        files = {
            each.name: str(each.file.absolute()) for own in self._listed.values() for each in own
        }
        path.write_text(json.dumps({"weight_map": files, "parts": parts}), encoding="utf-8")
