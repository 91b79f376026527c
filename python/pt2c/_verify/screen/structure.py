"""The tree specs, which say how Python nests the arguments and results."""

import contextlib
import enum
import json
import sys
from collections.abc import Iterator
from typing import Any

from torch.utils import _pytree as pytree

from pt2c._verify.screen.texts import refuse, require_identifier, require_quotable

_PART = "structure of inputs and outputs"
_FACTORIES = [("builtins", name) for name in ("dict", "float", "int", "list", "set", "tuple")]


def _parts(value: Any) -> Iterator[Any]:
    """`value` and all within it, where a context may be JSON in its turn."""
    yield value
    if isinstance(value, dict):
        for key, member in value.items():
            yield key
            if key == "context" and isinstance(member, str):
                with contextlib.suppress(ValueError):
                    member = json.loads(member)
            yield from _parts(member)
    elif isinstance(value, list):
        for item in value:
            yield from _parts(item)


def _require_no_import(part: dict[str, Any]) -> None:
    if "__enum__" in part:
        module, _, path = part["fqn"].partition(":")
        found: Any = sys.modules.get(module)
        for name in path.split("."):
            found = getattr(found, "__dict__", {}).get(name)
        if not isinstance(found, enum.EnumMeta):
            refuse(_PART, f"{part['fqn']} is no enumeration of a module that is imported")
    if "default_factory_module" in part:
        factory = part["default_factory_module"], part["default_factory_name"]
        if factory not in _FACTORIES:
            refuse(_PART, "a defaultdict calls {}.{}".format(*factory))


def require_plain_outputs(text: str) -> None:
    for part in _parts(json.loads(text)):
        if isinstance(part, dict):
            _require_no_import(part)


def require_plain_inputs(text: str) -> None:
    """Keys become a part of the guards, and keywords the parameters of a function."""
    require_plain_outputs(text)
    for part in _parts(json.loads(text)):
        if isinstance(part, str):
            require_quotable(part, _PART)
    spec = pytree.treespec_loads(text)
    if spec.num_children == 2:
        # Only newer versions have a method for the children, and only older ones an attribute.
        keywords = spec.child(1) if hasattr(spec, "child") else spec.children_specs[1]
        for keyword in keywords.context or ():
            require_identifier(keyword, _PART)
