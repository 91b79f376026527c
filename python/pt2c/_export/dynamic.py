"""Reads `dynamic_shapes` and `dynamic_axes`, which may name an axis with a string."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.export import Dim
from torch.utils import _pytree as pytree

from pt2c._export.capture import Call
from pt2c.errors import Error

Axes = dict[int, Any]
"""For each axis a name, a `Dim`, or a hint such as `Dim.DYNAMIC`."""

AxesByTensor = dict[int, Axes]
"""By the `id` of an example input."""


def listed_axes(axes: Mapping[int, str] | Sequence[int]) -> Axes:
    return dict(axes) if isinstance(axes, Mapping) else dict.fromkeys(axes, Dim.DYNAMIC)


def from_dynamic_axes(
    call: Call, dynamic_axes: Mapping[str, Any], input_names: Sequence[str]
) -> AxesByTensor:
    tensors = [leaf for leaf in call.leaves() if isinstance(leaf, torch.Tensor)]
    named = {k: v for k, v in call.by_parameter.items() if isinstance(v, torch.Tensor)}
    named |= dict(zip(input_names, tensors, strict=False))
    found = {}
    for name, axes in dynamic_axes.items():
        if name not in named:
            raise Error(
                f"dynamic_axes has {name!r}, which is neither an input nor an output",
                "list it in input_names or output_names",
            )
        rank = named[name].ndim
        listed = listed_axes(axes or ())
        if wrong := [i for i in listed if not isinstance(i, int) or not -rank <= i < rank]:
            raise Error(f"dynamic_axes: {name!r} has rank {rank}, and so no axis {wrong[0]!r}")
        found[id(named[name])] = {axis % rank: dim for axis, dim in listed.items()}
    return found


def from_dynamic_shapes(call: Call, dynamic_shapes: Any) -> AxesByTensor:
    """Passes over what does not mirror the arguments, since torch.export will explain that."""
    found: AxesByTensor = {}

    def visit(value: Any, spec: Any) -> None:
        if not isinstance(spec, Mapping | list | tuple):
            return
        if isinstance(value, torch.Tensor):
            found[id(value)] = dict(spec if isinstance(spec, Mapping) else enumerate(spec))
        elif isinstance(value, Mapping) and isinstance(spec, Mapping):
            for key, item in value.items():
                visit(item, spec.get(key))
        else:
            children = pytree.tree_leaves(value, is_leaf=lambda node: node is not value)
            for item, item_spec in zip(children, spec, strict=False):
                if item is not value:
                    visit(item, item_spec)

    if isinstance(dynamic_shapes, torch.export.ShapesCollection):
        for leaf in call.leaves():
            if isinstance(leaf, torch.Tensor):
                visit(leaf, dynamic_shapes[leaf])
    else:
        visit(call.by_parameter, dynamic_shapes)
    return found


def unnamed(dynamic_shapes: Any) -> Any:
    """As torch.export takes it."""
    return pytree.tree_map_only(str, lambda _: Dim.DYNAMIC, dynamic_shapes)


def for_torch(call: Call, axes: AxesByTensor) -> Any:
    shapes = torch.export.ShapesCollection()
    for leaf in call.leaves():
        if id(leaf) in axes:
            shapes[leaf] = unnamed(axes[id(leaf)])
    return shapes
