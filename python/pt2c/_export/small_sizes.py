"""Finds a model's own branches on a dynamic size being 0 or 1, of which export leaves no trace."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.utils import _pytree as pytree

from pt2c._export.capture import Call

Outputs = list[torch.Tensor] | None
"""None if the call raises."""


def _inputs(program: ExportedProgram) -> list[Any]:
    """The graph's node for each of the user's inputs."""
    nodes = program.graph.find_nodes(op="placeholder")
    specs = zip(nodes, program.graph_signature.input_specs, strict=True)
    return [node for node, spec in specs if spec.kind.name == "USER_INPUT"]


def _dynamic_axes(node: Any) -> dict[int, Any]:
    """The expression of each."""
    sizes = enumerate(getattr(node.meta.get("val"), "shape", ()))
    return {axis: size.node.expr for axis, size in sizes if isinstance(size, torch.SymInt)}


def _resized(nodes: list[Any], leaves: list[Any], examples: dict[Any, int]) -> Iterator[Any]:
    for node, leaf in zip(nodes, leaves, strict=True):
        for axis, size in _dynamic_axes(node).items():
            places = torch.arange(int(size.subs(examples)), device=leaf.device)
            leaf = leaf.index_select(axis, places % max(leaf.shape[axis], 1))
        yield leaf.clone() if isinstance(leaf, torch.Tensor) else leaf


@contextlib.contextmanager
def _leaving_no_trace(module: torch.nn.Module) -> Iterator[None]:
    saved = [(buffer, buffer.clone()) for buffer in module.buffers()]
    with torch.no_grad(), torch.random.fork_rng([]):
        try:
            yield
        finally:
            for buffer, value in saved:
                buffer.copy_(value)


def _outputs(module: torch.nn.Module, make_call: Callable[[], Any]) -> Outputs:
    with _leaving_no_trace(module), contextlib.suppress(Exception):
        args, kwargs = make_call()
        leaves = pytree.tree_leaves(module(*args, **kwargs))
        return [torch.as_tensor(leaf).clone() for leaf in leaves if leaf is not None]
    return None


def _is_close(a: torch.Tensor, b: torch.Tensor) -> bool:
    if a.shape != b.shape or a.dtype != b.dtype:
        return False
    if not (a.is_floating_point() and a.numel()):
        return bool(torch.equal(a, b))
    share = max(1e-3, 8 * torch.finfo(a.dtype).eps)
    allowed = share * float(a.nan_to_num(0, 0, 0).abs().max()) + 1e-6
    return bool(torch.allclose(a, b, rtol=0, atol=allowed, equal_nan=True))


def _agree(a: Outputs, b: Outputs) -> bool:
    if a is None or b is None:
        return a is b
    return len(a) == len(b) and all(map(_is_close, a, b))


def _require_at_least(program: ExportedProgram, node: Any, axis: int, least: int) -> None:
    graph = program.graph
    with graph.inserting_after(graph.find_nodes(op="placeholder")[-1]):
        size = graph.call_function(torch.ops.aten.sym_size.int, (node, axis))
    with graph.inserting_after(size):
        check = graph.call_function(
            torch.ops.aten.sym_constrain_range.default, (size,), {"min": least}
        )
    size.meta["val"], check.meta["val"] = node.meta["val"].shape[axis], None
    program.graph_module.recompile()


def guard_small_sizes(model: torch.nn.Module, program: ExportedProgram, call: Call) -> list[str]:
    """Has `program` reject each size of 0 or 1 at which it is not `model`. Gives the warnings."""
    nodes = _inputs(program)
    leaves, structure = pytree.tree_flatten((call.args, call.kwargs))
    places = {
        size: (node, axis, leaf.shape[axis])
        for node, leaf in reversed(list(zip(nodes, leaves, strict=True)))
        for axis, size in _dynamic_axes(node).items()
        if size.is_Symbol
    }
    if not places:
        return []
    examples = {symbol: example for symbol, (_, _, example) in places.items()}
    traced = program.module(check_guards=False)

    def compare(symbol: Any, size: int) -> tuple[bool, bool]:
        """Whether the two agree there, and whether the model gives an answer."""

        def make_call() -> Any:
            resized = _resized(nodes, leaves, examples | {symbol: size})
            return pytree.tree_unflatten(list(resized), structure)

        expected = _outputs(model, make_call)
        return _agree(expected, _outputs(traced, make_call)), expected is not None

    warnings = []
    for symbol, (node, axis, example) in places.items():
        size = next((n for n in (1, 0) if not compare(symbol, n)[0]), None)
        # If they differ at a larger size too, it cannot change alone, and export has a guard.
        if size is None or compare(symbol, 3 if example == 2 else 2) != (True, True):
            continue
        _require_at_least(program, node, axis, size + 1)
        warnings.append(
            f"the model takes another path when {node.name}.shape[{axis}] is {size}, which export "
            f"has not recorded; so the converted model fails below {size + 1}. Write that branch "
            "with torch.cond"
        )
    return warnings
