"""What an ExportedProgram takes and gives, as it was traced: fake tensors and Python scalars."""

from typing import Any

from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind


def _traced_values(program: ExportedProgram, arguments: list[Any]) -> list[Any]:
    values = {node.name: node.meta.get("val") for node in program.graph.nodes}
    return [a.value if isinstance(a, ConstantArgument) else values[a.name] for a in arguments]


def user_inputs(program: ExportedProgram) -> list[Any]:
    specs = program.graph_signature.input_specs
    return [spec.arg for spec in specs if spec.kind == InputKind.USER_INPUT]


def own_outputs(program: ExportedProgram) -> list[Any]:
    """Without the new values of what it mutates."""
    specs = program.graph_signature.output_specs
    return [spec.arg for spec in specs if spec.kind == OutputKind.USER_OUTPUT]


def user_input_values(program: ExportedProgram) -> list[Any]:
    return _traced_values(program, user_inputs(program))


def own_output_values(program: ExportedProgram) -> list[Any]:
    return _traced_values(program, own_outputs(program))


def is_frozen(argument: Any) -> bool:
    """Whether export made a constant of this input."""
    return isinstance(argument, ConstantArgument)
