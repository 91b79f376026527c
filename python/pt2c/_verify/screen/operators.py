"""What a node may call. PyTorch looks a target up as any attribute path below `torch`."""

import operator
import re
from typing import Any

import torch

from pt2c._verify.screen.texts import refuse

_FUNCTIONS = re.compile(
    r"_operator\.(getitem|add|sub|mul|truediv|floordiv|mod|pow|neg|pos|abs|[lr]shift"
    r"|eq|ne|[lg][te]|and_|or_|xor|not_)|math\.[a-z]\w*|torch\._?sym_[a-z0-9]+"
    r"|torch\._functorch\.predispatch\.(_(add|remove)_batch_dim|_vmap_(in|de)crement_nesting"
    r"|lazy_load_decompositions)"
    r"|torch\.ops\.higher_order\.(associative_scan|auto_functionalized(_v2)?|cond|map_impl|out_dtype"
    r"|scan|while_loop|with_effects|wrap_with_autocast|wrap_with_set_grad_enabled)"
)
_OVERLOAD = re.compile(r"torch\.ops\.(?!higher_order\.)(\w+\.\w+\.\w+)")
# Their operators only compute, but for those with an argument called `filename`.
_CORE_DOMAINS = ("aten", "prims")


def _is_word(argument: dict[str, Any]) -> bool:
    if list(argument) == ["as_string"]:
        return re.fullmatch(r"\w*", argument["as_string"]) is not None
    return list(argument) == ["as_none"]


def require_harmless(target: str, inputs: list[Any] | None = None) -> None:
    """`inputs` are the node's. An operator that is itself an argument has none."""
    if _FUNCTIONS.fullmatch(target):
        return
    found = _OVERLOAD.fullmatch(target)
    if found is None:
        refuse("graph", f"it calls {target}, which is no operator on tensors")
    try:
        overload = operator.attrgetter(found[1])(torch.ops)
    except AttributeError:
        raise LookupError(f"it has no operator {target}") from None
    if not isinstance(overload, torch._ops.OpOverload):
        refuse("graph", f"it calls {target}, which is no operator on tensors")

    texts = {each.name for each in overload._schema.arguments if "str" in str(each.type)}
    if "filename" in texts:
        refuse("graph", f"it calls {target}, which opens a file")
    if not texts or overload.namespace in _CORE_DOMAINS:
        return
    if inputs is None or not all(_is_word(each["arg"]) for each in inputs if each["name"] in texts):
        refuse("graph", f"it gives {target} text that could name a file or a module")
