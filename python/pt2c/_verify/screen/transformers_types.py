"""The caches and outputs of transformers, as plain lists of their tensors.

PyTorch can load them only with classes that the exporter registers. Guards index them like lists.
"""

import json
from typing import Any

import torch
from torch.utils import _pytree as pytree


def is_unregistered(name: str) -> bool:
    """Whether that is a type of transformers which no import has made known to PyTorch."""
    known = {f"{each.__module__}.{each.__qualname__}" for each in pytree.SUPPORTED_NODES}
    return name.startswith("transformers.") and name.replace(":", ".") not in known


class StandIn:
    """Takes the attributes of a pickled object, and runs nothing."""


def _tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, StandIn):
        return [each for leaf in pytree.tree_leaves(vars(value)) for each in _tensors_in(leaf)]
    return [value] if isinstance(value, torch.Tensor) else []


def with_lists(samples: Any) -> Any:
    return pytree.tree_map_only(StandIn, _tensors_in, samples)


def spec_with_lists(text: str) -> str:
    def replaced(node: Any) -> Any:
        children = [replaced(each) for each in node["children_spec"]]
        is_replaced = is_unregistered(node["type"] or "")
        plain = {"type": "builtins.list", "context": "null"} if is_replaced else {}
        return node | plain | {"children_spec": children}

    version, root = json.loads(text)
    return json.dumps([version, replaced(root)])
