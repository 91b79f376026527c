"""Finds the first node whose result differs. An ONNX value has the name of the archive's."""

import operator
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
import torch

from pt2c._signature import own_outputs
from pt2c._verify.comparing import compare
from pt2c._verify.original import Original, all_nodes, notes_on_randomness
from pt2c._verify.runtimes import OnnxRuntime
from pt2c.results import Comparison

# pt2c inlines these, so the values inside them are the main graph's.
_REGIONS = ("wrap_with_set_grad_enabled", "wrap_with_autocast")


def _operands(node: onnx.NodeProto) -> Iterator[str]:
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _operands(inner)


def _values_behind(graph: onnx.GraphProto, outputs: set[str]) -> set[str]:
    """The computed values that `outputs` depend on."""
    needed, computed = set(outputs), set()
    for node in reversed(graph.node):
        if needed.intersection(node.output):
            computed.update(needed.intersection(node.output))
            needed.update(_operands(node))
    return computed


def _is_region(node: Any) -> bool:
    return getattr(node.target, "__name__", "") in _REGIONS


def _comparable_names(original: Original) -> set[str]:
    """Names that stand for one computed tensor, whose values PyTorch defines."""
    nodes = [
        node
        for node in all_nodes(original.program)
        if node.op == "call_function"
        # A region, and what unpacks it, may be named after a result inside it.
        and not _is_region(node.args[0] if node.target is operator.getitem else node)
    ]
    counts = Counter(node.name for node in nodes)
    return {n.name for n in nodes if counts[n.name] == 1 and "empty" not in str(n.target)}


class _Found(BaseException):
    """Passes through the interpreter, which rewrites every Exception."""

    def __init__(self, node: torch.fx.Node, comparison: Comparison) -> None:
        self.node, self.comparison = node, comparison


class _Comparer(torch.fx.Interpreter):  # type: ignore[misc]
    def __init__(self, module: Any, converted: dict[str, torch.Tensor], tolerance: float) -> None:
        super().__init__(module)
        self._converted, self._tolerance = converted, tolerance

    def run_node(self, node: torch.fx.Node) -> Any:
        if _is_region(node):
            args, _ = self.fetch_args_kwargs_from_env(node)
            result = node.target(*map(self._watched, args))
        else:
            result = super().run_node(node)
        is_computed = node.op == "call_function" and isinstance(result, torch.Tensor)
        if is_computed and node.name in self._converted:
            comparison = compare(node.name, self._converted[node.name], result, self._tolerance)
            if comparison.mismatch:
                raise _Found(node, comparison)
        return result

    def _watched(self, argument: Any) -> Any:
        if not isinstance(argument, torch.fx.GraphModule):
            return argument
        return _Comparer(argument, self._converted, self._tolerance).run


def _notes(node: torch.fx.Node, compared: set[str]) -> tuple[str, ...]:
    notes = list(notes_on_randomness(node))
    operands = [each for each in node.all_input_nodes if each.op == "call_function"]
    if merged := [each.name for each in operands if each.name not in compared]:
        notes.append(f"the fault may lie in {', '.join(merged)}, which ONNX has no value for")
    return tuple(notes)


def first_divergence(
    path: Path, original: Original, inputs: list[Any], wrong_outputs: set[str], tolerance: float
) -> tuple[str, Comparison, tuple[str, ...]] | None:
    """Gives the archive's name for the value, how it differs, and notes."""
    model = onnx.load(path, load_external_data=False)
    behind = _values_behind(model.graph, wrong_outputs)
    # Outputs may have been renamed, even to the name of another value.
    outputs = [each.name for each in model.graph.output]
    own = [
        each.name for each in own_outputs(original.program) if getattr(each, "value", 0) is not None
    ]
    inner = sorted((behind & _comparable_names(original)) - set(outputs))
    sources = {name: name for name in inner}
    sources |= {
        name: output for name, output in zip(own, outputs, strict=False) if output in behind
    }
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)

    values = OnnxRuntime(path, original.program, model).run(inputs)
    converted = {name: values[source] for name, source in sources.items()}
    original.reset()
    try:
        with torch.no_grad():
            comparer = _Comparer(original.program.graph_module, converted, tolerance)
            comparer.run(*original.graph_inputs(inputs), enable_io_processing=False)
    except _Found as found:
        return found.node.name, found.comparison, _notes(found.node, set(converted))
    return None
