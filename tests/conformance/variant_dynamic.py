"""Makes a subject's dimensions dynamic, and finds a second size at which to run it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from exporting import disagreement, eager
from subject import Args, Subject
from torch.export import Dim, ExportedProgram

LARGEST = 64
# The integer inputs of these are distinct, ordered or a permutation, which repeating them breaks.
KEEPS_INTEGERS = re.compile(
    r"^(scatter|put|index_put|index_copy|searchsorted)$|unpool|embedding_bag"
    r"|lu_|ldl_"
)

Sizes = dict[Any, int]  # By SymPy symbol.


def _resize(tensor: torch.Tensor, shape: list[int]) -> torch.Tensor:
    """A tensor of another shape, with values of the same kind."""
    if list(tensor.shape) == shape:
        return tensor
    if tensor.is_floating_point() and tensor.isfinite().all() and tensor.frac().any():
        # New values, because repeated ones would tie.
        low, high = tensor.min().item(), tensor.max().item()
        fresh = torch.empty(shape, dtype=tensor.dtype).uniform_(low, high)
        is_sorted = torch.equal(tensor, tensor.sort().values)
        return fresh.sort().values if is_sorted else fresh
    for axis, size in enumerate(shape):
        tensor = tensor.index_select(axis, torch.arange(size) % max(tensor.shape[axis], 1))
    return tensor


def _candidates(free: Sizes) -> Iterator[Sizes]:
    """Larger sizes, so that indices stay in range. Those that change the most come first."""
    yield {symbol: size + 1 + i % 3 for i, (symbol, size) in enumerate(free.items())}
    groups = [list(free)]
    groups += [[s for s in free if free[s] == size] for size in sorted(set(free.values()))]
    groups += [[symbol] for symbol in free]
    for group in groups:
        yield {symbol: free[symbol] + 1 for symbol in group}
        yield {symbol: free[symbol] * 2 for symbol in group}


def _reads_out_of_bounds(operator: str, args: Args) -> bool:
    """PyTorch's fused attention does not check that there are as many keys as values."""
    return "scaled_dot_product" in operator and args[1].size(-2) != args[2].size(-2)


def _second_size(plain: Subject, operator: str, program: ExportedProgram) -> Args:
    keep_integers = KEEPS_INTEGERS.search(operator)
    names = program.graph_signature.user_inputs
    shapes = [
        [d.node.expr if isinstance(d, torch.SymInt) else d for d in node.meta["val"].shape]
        for node in program.graph.find_nodes(op="placeholder")
        if node.name in names
    ]
    first: Sizes = {}
    kept = set()
    for tensor, shape in zip(plain.args, shapes, strict=True):
        for dim, size in zip(shape, tensor.shape, strict=True):
            if getattr(dim, "is_Symbol", False):
                first[dim] = size
                if keep_integers and tensor.dtype in (torch.int32, torch.int64):
                    kept.add(dim)

    free = {symbol: size for symbol, size in first.items() if symbol not in kept}
    for changed in _candidates(free) if free else ():
        sizes = first | changed
        try:
            args = tuple(
                _resize(tensor, [d if isinstance(d, int) else int(d.subs(sizes)) for d in shape])
                for tensor, shape in zip(plain.args, shapes, strict=True)
            )
            if _reads_out_of_bounds(operator, args):
                continue
            if not disagreement(program.module(), eager(plain, args)):
                return args
        except Exception:  # A guard, or eager PyTorch, rejects these sizes.
            continue
    raise ValueError("the program takes no second size")


def with_dynamic_sizes(plain: Subject, operator: str) -> Subject:
    if "segment_reduce" in operator:
        raise ValueError("eager PyTorch reads out of bounds where the segments do not fit")
    # PyTorch freezes sizes 0 and 1 in any case.
    shapes = tuple(
        {
            axis: Dim.AUTO(max=max(LARGEST, 2 * size))
            for axis, size in enumerate(a.shape)
            if size > 1
        }
        for a in plain.args
    )
    if not any(shapes):
        raise ValueError("no dimension can be dynamic")
    choose = partial(_second_size, plain, operator)
    return replace(plain, dynamic_shapes=(shapes,), choose_other_args=choose)
