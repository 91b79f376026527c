"""The model in PyTorch."""

import copy
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind
from torch.utils import _pytree as pytree

from pt2c._signature import own_outputs, user_input_values
from pt2c._verify.comparing import COARSE_TOLERANCE, DEFAULT_TOLERANCE
from pt2c._verify.text import first_line
from pt2c.errors import Error


def all_nodes(program: ExportedProgram) -> Iterator[torch.fx.Node]:
    """Those of subgraphs too."""
    for module in program.graph_module.modules():
        if isinstance(module, torch.fx.GraphModule):
            yield from module.graph.nodes


def traced_tensors(node: torch.fx.Node) -> list[torch.Tensor]:
    return [v for v in pytree.tree_leaves(node.meta.get("val")) if isinstance(v, torch.Tensor)]


def notes_on_randomness(node: torch.fx.Node) -> tuple[str, ...]:
    if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
        return ()
    return ("if it draws random numbers, no runtime draws the same ones as PyTorch",)


@dataclass(frozen=True)
class Expected:
    """What one call gives and does."""

    outputs: list[Any]
    inputs: dict[int, torch.Tensor]
    """The new value of each input that it wrote to, by position."""
    state: dict[str, torch.Tensor]
    """The new value of each weight that it wrote to."""


def copied(inputs: list[Any]) -> list[Any]:
    return [x.detach().clone() if isinstance(x, torch.Tensor) else x for x in inputs]


def _guarded_module(program: ExportedProgram) -> Any:
    """Unlike the bare graph, it checks the program's conditions on its inputs."""
    program = copy.copy(program)
    if not program.example_inputs:
        # PyTorch leaves the guards out without an example, of which it needs only the nesting.
        traced = user_input_values(program)
        program._example_inputs = pytree.tree_unflatten(traced, program.call_spec.in_spec)
    _, kwargs = program.example_inputs
    signature = program.module_call_graph[0].signature
    parameters = (signature and signature.forward_arg_names) or ()

    def as_parameter(found: re.Match[str]) -> str:
        """A guard has `L['kwargs']['mask']` for what the module takes as `mask`."""
        outer, inner = found.groups()
        return f"L['{inner}']" if outer not in parameters and inner in kwargs else found[0]

    program._guards_code = [
        re.sub(r"L\['(\w+)'\]\['(\w+)'\]", as_parameter, guard)
        for guard in getattr(program, "_guards_code", ())
        # Inputs are copied, and a converted model knows their values and sizes alone.
        if not re.search(r"\.(stride|storage_offset)\(", guard)
    ]
    return program.module()


class Original:
    def __init__(self, program: ExportedProgram) -> None:
        self.program = program
        try:
            self._module = _guarded_module(program)
        except Exception as error:
            raise Error(f"PyTorch cannot run the program: {first_line(error)}") from error
        placeholders = program.graph.find_nodes(op="placeholder")
        self._weights: dict[str, torch.Tensor] = {}
        self._saved: dict[str, torch.Tensor] = {}
        for spec, node in zip(program.graph_signature.input_specs, placeholders, strict=True):
            if spec.kind == InputKind.USER_INPUT or spec.target is None:
                continue
            weight = self._weights[spec.target] = operator.attrgetter(spec.target)(self._module)
            if spec.kind != InputKind.PARAMETER or self._may_write(spec.target, node):
                self._saved[spec.target] = weight.detach().clone()
        self._versions = self._current_versions()

    def _may_write(self, name: str, parameter: torch.fx.Node) -> bool:
        def may_alias(user: torch.fx.Node) -> bool:
            schema = getattr(user.target, "_schema", None)
            return schema is None or any(each.alias_info for each in schema.arguments)

        declared = getattr(self.program.graph_signature, "parameters_to_mutate", {}).values()
        return name in declared or any(map(may_alias, parameter.users))

    def _current_versions(self) -> dict[str, int]:
        return {name: self._weights[name]._version for name in self._saved}

    def _written(self) -> list[str]:
        return [name for name, v in self._current_versions().items() if v != self._versions[name]]

    def reset(self) -> None:
        """Gives each weight its saved value again."""
        for name in self._written():
            self._weights[name].detach().copy_(self._saved[name])
        self._versions = self._current_versions()

    def call(self, inputs: list[Any]) -> Expected:
        inputs = copied(inputs)
        versions = {i: x._version for i, x in enumerate(inputs) if isinstance(x, torch.Tensor)}
        args, kwargs = pytree.tree_unflatten(inputs, self.program.call_spec.in_spec)
        with torch.no_grad():
            outputs = self._module(*args, **kwargs)
        return Expected(
            copied(pytree.tree_leaves(outputs)),
            {i: inputs[i] for i, before in versions.items() if inputs[i]._version != before},
            {name: self._weights[name].detach().clone() for name in self._written()},
        )

    def weight(self, name: str) -> torch.Tensor | None:
        return self._weights.get(name)

    def graph_inputs(self, inputs: list[Any]) -> list[Any]:
        """The arguments of the bare graph."""
        own = iter(copied(inputs))
        specs = self.program.graph_signature.input_specs
        return [next(own) if s.target is None else self._weights[s.target] for s in specs]

    def tolerance(self) -> float:
        """That of the coarsest dtype in the graph, whose rounding reaches every later result."""
        dtypes = {each.dtype for node in all_nodes(self.program) for each in traced_tensors(node)}
        return max([DEFAULT_TOLERANCE, *(COARSE_TOLERANCE.get(dtype, 0) for dtype in dtypes)])

    def quantisation_steps(self) -> list[float]:
        """For each output: its scale if it is dequantised, since a tie may round either way."""
        steps = {
            node.name: node.args[1]
            for node in self.program.graph.nodes
            if "dequantize_per_tensor" in str(node.target) and isinstance(node.args[1], float)
        }
        return [steps.get(each.name, 0.0) for each in own_outputs(self.program)]
