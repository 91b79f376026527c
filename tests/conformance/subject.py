"""What the judge converts: a module, its inputs, and how it is exported."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves

Args = tuple[torch.Tensor, ...]


@dataclass
class Subject:
    module: nn.Module
    args: Args
    dynamic_shapes: Any = None
    # Inputs of other sizes, which a program with dynamic shapes must also get right.
    other_args: Args | list[Args] | None = None
    # Absolute error allowed on top of rounding: a step of the output's quantisation.
    slack: float = 0.0
    # Chooses other_args once the export has shown which sizes are free.
    choose_other_args: Callable[[ExportedProgram], Args] | None = None
    # Whether other_args are left out if the exported program does not take them.
    may_freeze_sizes: bool = False
    # Whether the new values of buffers and inputs are judged too.
    checks_state: bool = False
    # The calls that follow the first on one loaded model: 0 is args, and other_args count from 1.
    later_calls: tuple[int, ...] = ()
    # For each call and output, how far other roundings move each element. Small elements are then
    # held to that, and not to a share of the largest.
    spreads: tuple[list[torch.Tensor], ...] = ()
    # Whether eager PyTorch may call oneDNN, whose kernels differ between processors.
    uses_onednn: bool = True
    # The numbers of nodes at which the subject counts.
    nodes: range | None = None

    @property
    def calls(self) -> list[Args]:
        others = [self.other_args] if isinstance(self.other_args, tuple) else self.other_args
        return [self.args, *(others or [])]


Suite = dict[str, Callable[[], Subject]]


class Fn(nn.Module):
    """A function as a module, its results flattened: named tuples cannot be saved."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        super().__init__()
        self.fn = fn

    def forward(self, *args: torch.Tensor) -> Any:
        return tuple(tree_leaves(self.fn(*args)))


def fn(f: Callable[..., Any], *args: torch.Tensor) -> Subject:
    return Subject(Fn(f), args)


def dynamic_fn(
    f: Callable[..., Any],
    args: Args,
    axes: tuple[tuple[int, ...], ...],
    other_args: Args,
) -> Subject:
    shapes = tuple({axis: torch.export.Dim.DYNAMIC(max=64) for axis in a} for a in axes)
    return Subject(Fn(f), args, (shapes,), other_args)
