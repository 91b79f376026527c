"""What upstream says of single operators: their legal dtypes, and their out variants."""

import itertools
import json
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cache import folder, write_atomically

Json = dict[str, Any]
# An argument of each type that is neither optional nor has a default. Its value does not matter.
FILLERS: Json = {
    "int": {"as_int": 1},
    "number": {"as_int": 1},
    "float": {"as_float": 1.0},
    "bool": {"as_bool": False},
    "List[int]": {"as_ints": [1]},
}


def _combinations(constraint: Any, names: list[str], dtypes: list[Any]) -> list[tuple[Any, ...]]:
    """Each legal one, and each that differs from a legal one in one tensor."""
    legal = set()
    for row in constraint.type_constraint:
        aliases = list({row[name] for name in names})
        for chosen in itertools.product(*(constraint.type_alias[a].types for a in aliases)):
            legal.add(tuple(chosen[aliases.index(row[name])] for name in names))
    near = {(*c[:i], d, *c[i + 1 :]) for c in legal for i in range(len(c)) for d in dtypes}
    return sorted(near, key=str)


def _tensor(name: str, of_type: Any) -> Json:
    if str(of_type) == "List[Optional[Tensor]]":
        return {"as_optional_tensors": [{"as_tensor": {"name": name}}]}
    one = {"name": name}
    return {"as_tensors": [one]} if str(of_type) == "List[Tensor]" else {"as_tensor": one}


def _inputs(schema: Any, dtypes: Json) -> Iterator[Json]:
    for argument in schema.arguments:
        if argument.name in dtypes:
            value = _tensor(str(dtypes[argument.name]), argument.type)
        elif argument.has_default_value() or str(argument.type).startswith("Optional"):
            continue
        else:
            value = FILLERS[str(argument.type)]
        yield {"name": argument.name, "arg": value}


def _write_archive(path: Path, inputs: list[str], nodes: list[Json], dtypes: Json) -> None:
    from torch._export.serde.serialize import _TORCH_TO_SERIALIZE_DTYPE as NUMBERS

    scalar = {"sizes": [], "strides": [], "storage_offset": {"as_int": 0}, "layout": 7}
    graph = {
        "inputs": [{"as_tensor": {"name": name}} for name in inputs],
        "outputs": [],
        "nodes": nodes,
        "tensor_values": {name: scalar | {"dtype": NUMBERS[d]} for name, d in dtypes.items()},
    }
    specs = [{"user_input": {"arg": each}} for each in graph["inputs"]]
    signature = {"input_specs": specs, "output_specs": []}
    module = {"graph": graph, "signature": signature, "module_call_graph": []}
    program = {"graph_module": module, "range_constraints": {}, "schema_version": {"major": 8}}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as out:
        out.writestr("serialized_exported_program.json", json.dumps(program))
        out.writestr("serialized_state_dict.pt", b"")
        out.writestr("serialized_constants.pt", b"")


def _edge_operator(name: str) -> Any:
    from executorch.exir.dialects._ops import ops

    base, _, overload = name.removeprefix("aten::").partition(".")
    return getattr(getattr(ops.edge.aten, base), overload or "default")


def _judge_dtypes(name: str) -> Json:
    """Writes an archive with a node for each combination, and tells which upstream rejects."""
    import torch
    from executorch.exir.dialects.edge.dtype.supported import regular_tensor_dtypes_to_str

    op = _edge_operator(name)
    schema, constraint = op._op._schema, op._schema.dtype_constraint
    results = {each.name or f"__ret_{i}": each for i, each in enumerate(schema.returns)}
    names = [a.name for a in schema.arguments if "Tensor" in str(a.type)] + list(results)
    all_dtypes = [*regular_tensor_dtypes_to_str, torch.float8_e5m2]
    recorded = {str(dtype): dtype for dtype in all_dtypes}
    nodes, rejected = [], []
    for combination in _combinations(constraint, names, all_dtypes):
        dtypes = dict(zip(names, combination, strict=True))
        node = ",".join(str(dtype).removeprefix("torch.") for dtype in combination)
        recorded |= {node + key: dtypes[key] for key in results}
        nodes.append(
            {
                "name": node,
                "target": f"executorch.exir.dialects.edge.ops.{op.__name__}",
                "inputs": list(_inputs(schema, dtypes)),
                "outputs": [_tensor(node + key, each.type) for key, each in results.items()],
                "metadata": {},
            }
        )
        rejected += [] if constraint.validate(dtypes) else [node]
    _write_archive(dtype_archive(name), list(map(str, all_dtypes)), nodes, recorded)
    return {"count": len(nodes), "rejected": rejected}


def _cached(name: str, compute: Callable[[], Any]) -> Any:
    path = folder("verifiers/operators") / f"{name}.json"
    if not path.exists():
        write_atomically(path, json.dumps(compute()).encode())
    return json.loads(path.read_bytes())


def dtype_archive(name: str) -> Path:
    return folder("verifiers/operators") / f"{name.removeprefix('aten::')}.pt2"


def dtype_verdicts(name: str) -> Json:
    """The `count` of nodes in the operator's `dtype_archive`, and the `rejected` ones."""
    return _cached(dtype_archive(name).stem, lambda: _judge_dtypes(name))


def edge_operators() -> list[str]:
    def compute() -> list[str]:
        from executorch.exir.dialects.edge._ops import _edge_dialect_info

        return list(_edge_dialect_info)

    return _cached("index", compute)


def _out_variant(name: str) -> str | None:
    try:
        return _edge_operator(name).to_out_variant().name()
    except RuntimeError:
        return None


def out_variants() -> dict[str, str | None]:
    """For every operator that is tagged `core` or `view_copy`."""

    def compute() -> dict[str, str | None]:
        table = Path(__file__).parents[3] / "data/aten_operators.txt"
        lines = table.read_text().splitlines()
        names = [line.split("(")[0] for line in lines if "@core" in line or "@view_copy" in line]
        return {name: _out_variant(name) for name in names if name.startswith("aten::")}

    return _cached("out-variants", compute)
