"""Has torch.export trace a module on the arguments of `torch.onnx.export`."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx.experimental import _config as shape_config
from torch.utils import _pytree as pytree

from pt2c.errors import Error


@dataclass(frozen=True)
class Call:
    """Example arguments, in which no tensor comes twice."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    by_parameter: dict[str, Any]
    """The same, as `dynamic_shapes` mirrors them."""

    @staticmethod
    def of(
        model: Any, args: Any, kwargs: Mapping[str, Any] | None, in_signature_order: bool
    ) -> Call:
        if isinstance(model, ExportedProgram):
            return _example_call(model)
        if not isinstance(model, torch.nn.Module) or isinstance(model, torch.jit.ScriptModule):
            raise Error(
                f"pt2c.export cannot take a {type(model).__name__}",
                "give it a torch.nn.Module that is not TorchScript, or an ExportedProgram",
            )
        args = tuple(args) if type(args) in (tuple, list) else (args,)
        # As in torch.onnx.export, a dict at the end holds the keyword arguments.
        if not kwargs and args and isinstance(args[-1], dict):
            args, kwargs = args[:-1], args[-1]
        args, named = _without_repeats((args, dict(kwargs or {})))
        bound = inspect.signature(model.forward).bind(*args, **named).arguments
        if in_signature_order:
            named = {name: named[name] for name in bound if name in named} | named
        return Call(args, named, dict(bound))

    def leaves(self) -> list[Any]:
        """One for each of the exported program's inputs."""
        return list(pytree.tree_leaves((self.args, self.kwargs)))


def _example_call(program: ExportedProgram) -> Call:
    args, kwargs = _without_repeats(program.example_inputs or ((), {}))
    signature = program.module_call_graph[0].signature
    names = (signature and signature.forward_arg_names) or map(str, range(len(args)))
    return Call(args, kwargs, dict(zip(names, args, strict=False)) | kwargs)


def _without_repeats(tree: Any) -> Any:
    """Export would take one tensor that is passed twice for a single input."""
    seen: set[int] = set()

    def distinct(tensor: torch.Tensor) -> torch.Tensor:
        if id(tensor) in seen:
            return tensor.clone()
        seen.add(id(tensor))
        return tensor

    return pytree.tree_map_only(torch.Tensor, distinct, tree)


@contextlib.contextmanager
def evaluating(model: torch.nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        yield
    finally:
        for module, was_training in modes.items():
            module.training = was_training


def capture(model: torch.nn.Module, call: Call, dynamic_shapes: Any) -> ExportedProgram:
    # Lets an axis be dynamic although its example has size 1, as a batch often does.
    with shape_config.patch(backed_size_oblivious=True):
        return torch.export.export(
            model, call.args, call.kwargs, dynamic_shapes=dynamic_shapes, strict=False
        )


def int4_packing() -> str:
    """How PyTorch packs int4 weights in this process."""
    capability = str(torch.backends.cpu.get_cpu_capability()).lower()
    return capability if capability in ("avx512", "avx2") else "default"
