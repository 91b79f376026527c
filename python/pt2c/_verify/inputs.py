"""Turns what a user gives into one value for each of the program's inputs."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx._pytree import tree_flatten_spec
from torch.utils import _pytree as pytree

from pt2c._signature import is_frozen, user_input_values, user_inputs
from pt2c._verify.text import first_line
from pt2c.errors import Error


def read_inputs(path: str) -> Any:
    """Reads tensors and plain values, and runs nothing from the file."""
    try:
        if not path.endswith(".npz"):
            return torch.load(path, map_location="cpu", weights_only=True)
        import numpy

        with numpy.load(path) as arrays:
            named = {name: torch.from_numpy(arrays[name]) for name in arrays}
    except Exception as error:
        raise Error(f"cannot read inputs from {path}: {first_line(error)}") from error
    is_positional = list(named) == [f"arr_{i}" for i in range(len(named))]
    return tuple(named.values()) if is_positional else named


def flatten_call(
    program: ExportedProgram, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[Any]:
    given, taken = len(pytree.tree_leaves((args, dict(kwargs)))), len(user_inputs(program))
    if given > taken:
        raise Error(f"cannot use {given} inputs: the model takes {taken}")
    try:
        spec = program.call_spec.in_spec
        return list(tree_flatten_spec((tuple(args), dict(kwargs)), spec))
    except (KeyError, IndexError, TypeError, RuntimeError):
        # Arguments may be passed by position where the example had a keyword, or the reverse.
        names = [each.name for each in user_inputs(program)]
        return _by_name(
            program, dict(zip(names, pytree.tree_leaves(args), strict=False)) | dict(kwargs), {}
        )


def _by_name(
    program: ExportedProgram, given: Mapping[str, Any], aliases: Mapping[str, str]
) -> list[Any]:
    values = {aliases.get(name, name): value for name, value in given.items()}
    arguments = user_inputs(program)
    names = [each.name for each in arguments]
    missing = [each.name for each in arguments if each.name not in values and not is_frozen(each)]
    unknown = [name for name in values if name not in names]
    if missing or unknown:
        problem = f"the model has no input {unknown[0]}" if unknown else f"{missing[0]} is missing"
        raise Error(f"cannot use these inputs: {problem}", f"its inputs are {', '.join(names)}")
    return [values.get(each.name, getattr(each, "value", None)) for each in arguments]


def _in_order(program: ExportedProgram, leaves: list[Any]) -> list[Any]:
    arguments = user_inputs(program)
    if len(leaves) == len(arguments):
        return leaves
    free = [each.name for each in arguments if not is_frozen(each)]
    if len(leaves) != len(free):
        raise Error(f"cannot use {len(leaves)} inputs: the model takes {', '.join(free)}")
    return _by_name(program, dict(zip(free, leaves, strict=True)), {})


def flatten_given(program: ExportedProgram, given: Any, aliases: Mapping[str, str]) -> list[Any]:
    """`aliases` leads from the converted model's input names to the program's."""
    match given:
        case (tuple() as args, dict() as kwargs):
            leaves = flatten_call(program, args, kwargs)
        case Mapping():
            leaves = _by_name(program, given, aliases)
        case _:
            leaves = _in_order(program, pytree.tree_leaves(given))
    return [
        _like(traced, leaf) for traced, leaf in zip(user_input_values(program), leaves, strict=True)
    ]


def _wrong_type(value: Any, wanted: str) -> Error:
    return Error(f"cannot use an input of type {type(value).__name__}: the model takes {wanted}")


def _scalar_like(traced: Any, value: Any) -> Any:
    scalar = value.item() if isinstance(value, torch.Tensor) and value.ndim == 0 else value
    if isinstance(traced, torch.SymInt) and not isinstance(scalar, Integral):
        raise _wrong_type(scalar, "an int")
    return scalar


def _like(traced: Any, value: Any) -> Any:
    if not isinstance(traced, torch.Tensor):
        return _scalar_like(traced, value)
    try:
        tensor = torch.as_tensor(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise _wrong_type(value, "a tensor") from error
    if (tensor.dtype, tensor.ndim) != (traced.dtype, traced.ndim):
        raise Error(
            f"cannot use an input of {tensor.dtype} and rank {tensor.ndim}: "
            f"the model takes {traced.dtype} and rank {traced.ndim}"
        )
    return tensor
