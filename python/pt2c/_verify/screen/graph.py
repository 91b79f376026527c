"""The program's JSON. PyTorch turns it into Python source, and trusts each string in it."""

from collections.abc import Callable
from typing import Any

from pt2c._verify.screen.operators import require_harmless
from pt2c._verify.screen.structure import require_plain_inputs, require_plain_outputs
from pt2c._verify.screen.texts import (
    require_identifier,
    require_plain_guard,
    require_plain_size,
    require_quotable,
)
from pt2c._verify.screen.transformers_types import spec_with_lists


def _require_name(text: str) -> None:
    if text:
        require_identifier(text, "graph")


def _require_quotable(text: str) -> None:
    require_quotable(text, "graph")


_QUOTED_FIELDS = (
    *("parameter_name", "buffer_name", "tensor_constant_name", "custom_obj_name"),
    *("fqn", "class_fqn", "torch_version", "as_string", "as_float", "as_floats", "as_float_lists"),
    *("real", "imag"),
)
# A string in any other field must be a name, even where the schema has a number.
_RULES: dict[str, Callable[[str], None]] = {
    "as_operator": require_harmless,
    "expr_str": require_plain_size,
    "guards_code": require_plain_guard,
    "in_spec": require_plain_inputs,
    "out_spec": require_plain_outputs,
    **dict.fromkeys(_QUOTED_FIELDS, _require_quotable),
}


def _is_literal_text(argument: Any) -> bool:
    """PyTorch writes such an argument of a node with `repr`."""
    match argument:
        case {"as_string": str(), **rest}:
            return not rest
        case {"as_strings": list(texts), **rest}:
            return not rest and all(isinstance(each, str) for each in texts)
    return False


def screened_graph(document: Any) -> Any:
    """`document` without its metadata, which no run needs."""
    passed: set[tuple[str, str]] = set()

    def screened(value: Any, field: str) -> Any:
        if field in ("in_spec", "out_spec") and "transformers." in value:
            value = spec_with_lists(value)
        if isinstance(value, str) and (field, value) not in passed:
            _RULES.get(field, _require_name)(value)
            passed.add((field, value))
        if isinstance(value, list):
            return [screened(item, field) for item in value]
        if not isinstance(value, dict) or (field == "arg" and _is_literal_text(value)):
            return value
        if field == "metadata" and all(isinstance(each, str) for each in value.values()):
            return {}
        members = dict(value)
        result = {}
        if field == "nodes" and "target" in members:
            result["target"] = members.pop("target")
            require_harmless(result["target"], members["inputs"])
        for key, member in members.items():
            _require_quotable(key)
            result[key] = screened(member, key)
        return result

    return screened(document, "")
