"""An archive holds no schema for a custom operator, but a program that is still in memory does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pt2c._source import is_exported_program


def _schemas(program: Any) -> set[str]:
    """Such as `mylib::rope.fast(Tensor x, int base=100) -> Tensor`."""
    graphs = [each.graph for each in program.graph_module.modules() if hasattr(each, "graph")]
    targets = {node.target for graph in graphs for node in graph.nodes}
    return {str(target._schema) for target in targets if hasattr(target, "_schema")}


def with_schemas(custom_ops: Mapping[str, str] | None, model: Any) -> Mapping[str, str] | None:
    """`custom_ops`, and the same again for the schema of each operator that it maps."""
    if not isinstance(custom_ops, Mapping) or not is_exported_program(model):
        return custom_ops
    described = {}
    for schema in _schemas(model):
        name = schema.partition("(")[0]
        if node := custom_ops.get(name) or custom_ops.get(name.partition(".")[0]):
            described[schema] = node
    return described | dict(custom_ops)
