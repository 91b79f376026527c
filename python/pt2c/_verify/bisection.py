"""Finds the first node whose result differs in a .pte, a .tflite or an .aimodel.

A delegate shows none of its inner values. So the program is cut short at one node after another,
and each such prefix is converted and run.
"""

import bisect
import contextlib
import copy
import operator
import tempfile
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import (
    ExportGraphSignature,
    OutputKind,
    OutputSpec,
    TensorArgument,
)

from pt2c._api import convert
from pt2c._verify.comparing import compare
from pt2c._verify.coreai import CoreAi, with_dtype_of
from pt2c._verify.litert import LiteRt
from pt2c._verify.original import Original, notes_on_randomness
from pt2c._verify.runtimes import ExecuTorchRuntime
from pt2c.errors import DoesNotFitError
from pt2c.results import Comparison


def _is_comparable(node: torch.fx.Node) -> bool:
    is_tensor = isinstance(node.meta.get("val"), torch.Tensor)
    return node.op == "call_function" and is_tensor and "empty" not in str(node.target)


def _prefix(program: ExportedProgram, last: torch.fx.Node) -> ExportedProgram:
    """Ends after `last`, and returns the computed tensors that the rest would have used."""
    graph = torch.fx.Graph()
    copies: dict[torch.fx.Node, torch.fx.Node] = {}
    for node in program.graph.nodes:
        if node > last and node.target is not operator.getitem:
            break
        copies[node] = graph.node_copy(node, copies.__getitem__)
        # A copy of `input` would get another name, since Python has a function of that one.
        copies[node].name = node.name
    alive = [
        copies[node]
        for node in copies
        if _is_comparable(node) and (node is last or any(user not in copies for user in node.users))
    ]
    graph.output(tuple(alive))
    outputs = [OutputSpec(OutputKind.USER_OUTPUT, TensorArgument(n.name), None) for n in alive]
    cut = copy.copy(program)
    cut._graph_module = torch.fx.GraphModule(program.graph_module, graph)
    cut._graph_signature = ExportGraphSignature(program.graph_signature.input_specs, outputs)
    return cut


def _mismatch_after(
    last: torch.fx.Node,
    original: Original,
    inputs: list[Any],
    tolerance: float,
    runtime: ExecuTorchRuntime | LiteRt | CoreAi,
) -> Comparison | None:
    cut = _prefix(original.program, last)
    original.reset()
    with torch.no_grad():
        wanted = cut.graph_module(*original.graph_inputs(inputs))
    names = [spec.arg.name for spec in cut.graph_signature.output_specs]
    original.reset()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prefix").with_suffix(runtime.path.suffix)
        convert(cut, path, **runtime.conversion_options())
        got = type(runtime)(path, cut).run(inputs)
        # Mutated inputs come first in ExecuTorch, and last in the others.
        got = got[-len(names) :] if isinstance(runtime, ExecuTorchRuntime) else got[: len(names)]
        got = list(map(with_dtype_of, wanted, got))
        comparisons = [compare(*each, tolerance) for each in zip(names, got, wanted, strict=True)]
    return next((each for each in reversed(comparisons) if each.mismatch), None)


def divergence_by_bisection(
    runtime: ExecuTorchRuntime | LiteRt | CoreAi,
    original: Original,
    inputs: list[Any],
    tolerance: float,
) -> tuple[str, Comparison, tuple[str, ...]] | None:
    """Gives the archive's name for the value, how it differs, and notes."""
    nodes = [node for node in original.program.graph.nodes if _is_comparable(node)]
    found: dict[torch.fx.Node, Comparison] = {}

    def differs(node: torch.fx.Node) -> bool:
        # A prefix may have an output that the format cannot, and then tells nothing.
        with contextlib.suppress(DoesNotFitError):
            if mismatch := _mismatch_after(node, original, inputs, tolerance, runtime):
                found[node] = mismatch
        return node in found

    if not nodes or not differs(nodes[-1]):
        return None
    first = nodes[bisect.bisect_left(nodes, True, hi=len(nodes) - 1, key=differs)]
    return first.name, found[first], notes_on_randomness(first)
