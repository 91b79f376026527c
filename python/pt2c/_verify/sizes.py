"""The sizes at which a dynamic model is tried, and inputs of those sizes."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram

from pt2c._signature import user_input_values, user_inputs
from pt2c._verify.original import traced_tensors
from pt2c.results import Dimension

Sizes = dict[str, int]
"""A value for each symbol."""

# Both sides hold intermediate results and outputs, and comparing them makes several copies.
_COPIES_IN_MEMORY = 8


def _memory_bytes() -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        path = Path("/sys/fs/cgroup", name)
        if path.exists() and (text := path.read_text().strip()).isdecimal():
            limits.append(int(text))
    return min(limits)


def _evaluate(size: Any, sizes: Sizes) -> int | None:
    """None if it depends on data."""
    if not isinstance(size, torch.SymInt):
        return int(size)
    expression = size.node.expr
    value = expression.subs({s: sizes[s.name] for s in expression.free_symbols if s.name in sizes})
    return None if value.free_symbols else int(value)


def _solve(size: Any, value: int) -> Sizes:
    """The largest value of the symbol in a size such as 2*s0 + 1 that keeps it within `value`."""
    if not isinstance(size, torch.SymInt) or len(size.node.expr.free_symbols) != 1:
        return {}
    (name,) = (symbol.name for symbol in size.node.expr.free_symbols)
    low, high = _evaluate(size, {name: 1}), _evaluate(size, {name: 2})
    if low is None or high is None or high <= low:
        return {}
    return {name: (value - low) // (high - low) + 1}


def _resized(tensor: torch.Tensor, shape: list[int]) -> torch.Tensor:
    """Cuts or repeats the example, which keeps indices and masks valid."""
    grows = any(new > old for new, old in zip(shape, tensor.shape, strict=True))
    if tensor.numel() == 0:
        return tensor.new_zeros(shape)
    for axis, size in enumerate(shape):
        tensor = tensor.index_select(axis, torch.arange(size) % tensor.shape[axis])
    if not (grows and tensor.is_floating_point() and tensor.itemsize > 1):
        return tensor
    # Exact repeats would tie in a sort, and would hide a mix-up between rows.
    shrink = 1 - torch.rand(shape, generator=torch.Generator().manual_seed(0)) / 10
    return (tensor * shrink).to(tensor.dtype)


class Ranges:
    """The dynamic dimensions of the inputs, as far as the converted model has kept them."""

    def __init__(self, program: ExportedProgram, dimensions: Iterable[Dimension]) -> None:
        self._program = program
        self._traced = user_input_values(program)
        self._labels = {each.symbol: each.place or each.symbol for each in dimensions}
        # Export takes no size to be 0, whatever the range says.
        self._lowest = {each.symbol: max(each.min, 1) for each in dimensions}
        self._highest = {each.symbol: each.max for each in dimensions}
        self.fixed: Sizes = {}

    def limit(self, position: int, axis: int, size: int, is_only_size: bool) -> None:
        shape = getattr(self._traced[position], "shape", ())
        for name, value in _solve(shape[axis] if axis < len(shape) else 0, size).items():
            self._highest[name] = min(value, self._highest[name] or value)
            if is_only_size:
                self.fixed[name] = value

    def fix(self, wanted: Mapping[str, int]) -> None:
        """The native module has checked these."""
        names = [each.name for each in user_inputs(self._program)]
        for dimension, size in wanted.items():
            name, is_axis, axis = dimension.partition(":")
            if is_axis:
                self.fixed |= _solve(self._traced[names.index(name)].shape[int(axis)], size)
            else:
                self.fixed[name] = size

    def sizes_of(self, inputs: list[Any]) -> Sizes:
        sizes: Sizes = {}
        for traced, value in zip(self._traced, inputs, strict=True):
            if isinstance(traced, torch.Tensor):
                for size, actual in zip(traced.shape, value.shape, strict=True):
                    sizes |= _solve(size, actual)
            elif isinstance(traced, torch.SymInt):
                sizes |= _solve(traced, value)
        return sizes

    def nearest(self, sizes: Sizes) -> Sizes:
        """The sizes that the converted model takes."""
        return {s: self.fixed.get(s, min(n, self._highest[s] or n)) for s, n in sizes.items()}

    def describe(self, sizes: Sizes) -> str:
        return ", ".join(f"{self._labels[name]} = {size}" for name, size in sizes.items())

    def resize(self, inputs: list[Any], sizes: Sizes) -> list[Any]:
        def resized(traced: Any, value: Any) -> Any:
            if isinstance(traced, torch.Tensor):
                return _resized(value, [_evaluate(size, sizes) or 0 for size in traced.shape])
            return _evaluate(traced, sizes) if isinstance(traced, torch.SymInt) else value

        return [resized(*pair) for pair in zip(self._traced, inputs, strict=True)]

    def ends(self, usual: Sizes) -> Iterator[tuple[str, Sizes, str]]:
        """Moves one dimension at a time. Gives a title, the sizes, and any reason to skip them."""
        for name, size in usual.items():
            if name in self.fixed:
                continue
            label, lowest, highest = self._labels[name], self._lowest[name], self._highest[name]
            if lowest != size:
                yield f"{label} = {lowest}, its smallest", usual | {name: lowest}, ""
            if highest == size:
                continue
            if highest is not None:
                skipped = self._too_large(usual | {name: highest})
                yield f"{label} = {highest}, its largest", usual | {name: highest}, skipped
                if not skipped:
                    continue
            if highest is None or 2 * size + 1 < highest:
                larger = usual | {name: 2 * size + 1}
                yield f"{label} = {larger[name]}", larger, self._too_large(larger)

    def together(self, usual: Sizes, moved: Sizes) -> Sizes:
        """Also moves what equalled the moved dimension: a model may need those to stay equal."""
        (name,) = (name for name in usual if usual[name] != moved[name])
        peers = [peer for peer in usual if usual[peer] == usual[name]]
        return self.nearest(usual | dict.fromkeys(peers, moved[name]))

    def _too_large(self, sizes: Sizes) -> str:
        needed = _COPIES_IN_MEMORY * self._peak_bytes(sizes)
        return f"it may need {needed / 1e9:.0f} GB of memory" if needed > _memory_bytes() else ""

    def _peak_bytes(self, sizes: Sizes) -> int:
        """The most that the graph's results take at once, with views counted as copies."""
        known: dict[str, int] = {}

        def extent(size: Any) -> int:
            if str(size) not in known:
                known[str(size)] = _evaluate(size, sizes) or 1
            return known[str(size)]

        alive: dict[torch.fx.Node, int] = {}
        uses_left = {node: len(node.users) for node in self._program.graph.nodes}
        peak = 0
        for node in self._program.graph.nodes:
            shapes = [(each.itemsize, each.shape) for each in traced_tensors(node)]
            if "scaled_dot_product" in str(node.target):  # A converted one holds all its scores.
                query, key = (traced_tensors(each)[0] for each in node.args[:2])
                shapes.append((query.itemsize, (*query.shape[:-1], key.shape[-2])))
            dynamic = [s for s in shapes if any(isinstance(n, torch.SymInt) for n in s[1])]
            if dynamic:
                alive[node] = sum(width * math.prod(map(extent, shape)) for width, shape in dynamic)
                peak = max(peak, sum(alive.values()))
            for operand in node.all_input_nodes:
                uses_left[operand] -= 1
                if uses_left[operand] == 0:
                    alive.pop(operand, None)
        return peak
