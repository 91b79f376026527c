"""What `torch.save` wrote. PyTorch would unpickle it without limits if a safer way failed."""

import io
import re
from typing import Any

import torch
from torch.utils import _pytree as pytree

from pt2c import _native
from pt2c._verify.screen.texts import refuse, require_quotable
from pt2c._verify.screen.transformers_types import StandIn, is_unregistered, with_lists
from pt2c.errors import Error

_PLAIN_DATA = re.compile(
    r"torch\._utils\._rebuild_(tensor_v[23]|parameter(_with_state)?)"
    r"|torch\._tensor\._rebuild_from_type_v2|torch\.nn\.parameter\.Parameter"
    r"|torch\.(Tensor|Size|device|[A-Z]\w*Storage|storage\.UntypedStorage)"
    r"|torch\.(bool|(b?float|u?int|complex)[0-9]\w*)"
    r"|collections\.OrderedDict|(builtins|__builtin__)\.(set|complex)"
)


def _users_containers() -> dict[str, Any]:
    """The types of input that the user's own imports have registered with PyTorch."""
    types = {f"{each.__module__}.{each.__qualname__}": each for each in pytree.SUPPORTED_NODES}
    others = ("builtins.", "collections.", "torch.")
    return {name: each for name, each in types.items() if not name.startswith(others)}


def _loaded(saved: bytes, part: str) -> Any:
    try:
        names = {name for name in _native.pickled_names(saved) if not _PLAIN_DATA.fullmatch(name)}
    except Error as error:
        refuse(part, str(error).partition("\n")[0])
    containers = _users_containers()
    replaced = {name for name in names - containers.keys() if is_unregistered(name)}
    if unknown := names - containers.keys() - replaced:
        refuse(part, f"their pickle names {min(unknown)}, which is no tensor or known container")
    allowed = {containers.get(name, (StandIn, name)) for name in names}
    allowed -= set(torch.serialization.get_safe_globals())
    try:
        with torch.serialization.safe_globals(list(allowed)):
            return torch.load(io.BytesIO(saved), weights_only=True)
    except MemoryError:
        raise
    except Exception:
        refuse(part, "they do not load as plain data")


def _saved(value: Any) -> bytes:
    file = io.BytesIO()
    torch.save(value, file)
    return file.getvalue()


def screened_weights(saved: bytes, part: str) -> bytes:
    if not saved:
        return saved
    weights = _loaded(saved, part)
    for name, weight in weights.items():
        require_quotable(name, part)
        if not isinstance(weight, torch.Tensor):
            refuse(part, f"{name} is no tensor")
    return _saved(weights)


def screened_samples(saved: bytes) -> bytes:
    if not saved:
        return saved
    samples = with_lists(_loaded(saved, "sample inputs"))
    # The path to each input becomes a part of its guards.
    for path, _ in pytree.tree_leaves_with_path(samples):
        for step in path:
            key = step.key if isinstance(step, pytree.MappingKey) else step
            for each in key if isinstance(key, tuple) else [key]:
                require_quotable(str(each), "sample inputs")
    return _saved(samples)
