"""Finds the exported program's symbol for each axis that the user has named."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.export import ExportedProgram

from pt2c._export.capture import Call
from pt2c._export.dynamic import AxesByTensor, listed_axes
from pt2c._signature import own_output_values, user_input_values
from pt2c.errors import Error


def _expression(size: Any) -> Any:
    """Of SymPy; None for a static size."""
    is_dynamic = isinstance(size, torch.SymInt) and size.node.expr.free_symbols
    return size.node.expr if is_dynamic else None


class DimensionNames:
    def __init__(self, program: ExportedProgram) -> None:
        self._program = program
        self._example_sizes: dict[str, int] = {}
        self.by_symbol: dict[str, str] = {}
        self.remarks: list[str] = []
        """About each name that could not be given."""

    def give_to_inputs(self, call: Call, axes: AxesByTensor) -> None:
        for example, traced in zip(call.leaves(), user_input_values(self._program), strict=False):
            for axis, dim in axes.get(id(example), {}).items():
                self._give_to_input(dim, _expression(traced.shape[axis]), example.shape[axis])

    def _give_to_input(self, dim: Any, expression: Any, example_size: int) -> None:
        root = getattr(dim, "root", dim)  # Of a derived dimension, such as 2 * Dim("k").
        name = root if isinstance(root, str) else getattr(root, "__name__", None)
        if name is None:
            return
        if expression is None:
            raise Error(f"the axis {name!r} is not dynamic in the exported program")
        if root is not dim and len(expression.free_symbols) == 1:
            (expression,) = expression.free_symbols
        elif self._example_sizes.setdefault(name, example_size) != example_size:
            raise Error(
                f"axes of sizes {self._example_sizes[name]} and {example_size} are both {name!r}",
                "in ONNX one name means one size, so give each its own",
            )
        self._give(name, expression)

    def give_to_outputs(self, output_names: Sequence[str], axes: Mapping[str, Any]) -> None:
        """An output's sizes follow from the inputs', so only one that depends on data is new."""
        values = [value for value in own_output_values(self._program) if value is not None]
        for output, value in zip(output_names, values, strict=False):
            shape = getattr(value, "shape", ())
            for axis, name in listed_axes(axes.get(output) or ()).items():
                expression = _expression(shape[axis]) if -len(shape) <= axis < len(shape) else None
                if expression is None:
                    self.remarks.append(f"{output!r} has no dynamic axis {axis}")
                elif isinstance(name, str) and name not in self.by_symbol.values():
                    self._give(name, expression)

    def _give(self, name: str, expression: Any) -> None:
        if not expression.is_symbol:
            self.remarks.append(f"the axis {name!r} is named by how it follows from other sizes")
        elif (given := self.by_symbol.setdefault(str(expression), name)) != name:
            self.remarks.append(f"the axis {name!r} always equals {given!r}, and has that name")
