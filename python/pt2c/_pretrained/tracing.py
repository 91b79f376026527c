"""Exports a function of a weightless model to an archive."""

import contextlib
import copy
import io
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import nn
from torch.export import Dim, ExportedProgram
from torch.fx.experimental import _config as shape_config

from pt2c._pretrained.checkpoint import Weightless
from pt2c._verify.text import first_line
from pt2c.errors import Error

Sizes = dict[int, Any]


class NotExportableError(Error):
    """PyTorch cannot trace the model."""


def up_to(largest: int, least: int = 1) -> Any:
    """A size that is dynamic, if the model allows."""
    return Dim.AUTO(min=least, max=largest)


def any_length(largest: int, least: int = 1) -> Any:
    """A size that must be dynamic."""
    return Dim.DYNAMIC(min=least, max=largest)


@dataclass
class Graph:
    module: nn.Module
    """Takes its inputs by name, and gives a dict of tensors."""
    inputs: dict[str, torch.Tensor]
    dynamic: Mapping[str, Sizes] = field(default_factory=dict)
    from_sample: Callable[[dict[str, torch.Tensor]], dict[str, torch.Tensor]] = dict
    """Makes its inputs of the processor's."""

    def trace(self) -> ExportedProgram:
        inputs = {name: x.clone() for name, x in self.inputs.items()}
        shapes = torch.export.ShapesCollection()
        for name, sizes in self.dynamic.items():
            shapes[inputs[name]] = sizes
        # Without this setting, export takes for granted that no dynamic size is 0 or 1.
        any_size = shape_config.patch(backed_size_oblivious=True)
        # Heads that share keys then need no copies of them, which are slow to trace.
        shared_keys = mock.patch.dict(os.environ, TRANSFORMERS_SDPA_FORCE_GQA="1")
        try:
            with torch.no_grad(), any_size, shared_keys, contextlib.redirect_stderr(io.StringIO()):
                return torch.export.export(self.module, (), inputs, dynamic_shapes=shapes)
        except Exception as error:
            raise NotExportableError(
                f"PyTorch cannot export the model: {type(error).__name__}: {first_line(error)}",
                "export it with torch.export yourself, and give the archive to `pt2c convert`",
            ) from error


def save(program: ExportedProgram, weights: Weightless, path: Path) -> Path:
    bare = copy.copy(program)
    bare._example_inputs = None
    bare._state_dict = weights.leave_out(program.state_dict)
    bare._constants = weights.leave_out(program.constants)
    torch.export.save(bare, path)
    return path


def used_weights(program: ExportedProgram) -> set[str]:
    signature = program.graph_signature
    names = signature.inputs_to_parameters | signature.inputs_to_buffers
    program.graph.eliminate_dead_code()
    return {names[node.name] for node in program.graph.nodes if node.name in names and node.users}
