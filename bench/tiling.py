"""Long programs, which would take PyTorch hours to export, made by repeating a short one."""

import json
import zipfile
from pathlib import Path
from typing import Any


def _renamed(part: Any, names: dict[str, str]) -> Any:
    if isinstance(part, list):
        return [_renamed(item, names) for item in part]
    if not isinstance(part, dict):
        return part
    if "arg" in part:  # Its name is that of a parameter, not of a value.
        return part | {"arg": _renamed(part["arg"], names)}
    return {
        key: names.get(item, item)
        if key in ("name", "as_name") and isinstance(item, str)
        else _renamed(item, names)
        for key, item in part.items()
    }


def _repeat(module: dict[str, Any], nodes: int) -> None:
    graph = module["graph"]
    block = graph["nodes"]
    inputs = [each["as_tensor"]["name"] for each in graph["inputs"]]
    result = graph["outputs"][0]["as_tensor"]["name"]
    tables = {table: dict(graph[table]) for table in ("tensor_values", "sym_int_values")}
    made = {name for table in tables.values() for name in table} - set(inputs)
    graph["nodes"] = list(block)
    names = {result: result}
    for copy in range(1, nodes // len(block)):
        names = {name: f"{name}_copy{copy}" for name in made} | {inputs[-1]: names[result]}
        graph["nodes"] += _renamed(block, names)
        for table, values in tables.items():
            graph[table] |= {names[name]: value for name, value in values.items() if name in made}
    graph["outputs"] = _renamed(graph["outputs"], names)
    module["signature"]["output_specs"] = _renamed(module["signature"]["output_specs"], names)


def save_tiled(block: Path, out: Path, nodes: int) -> None:
    """`block` has one input, and one output of the same type. Its copies share their weights."""
    with zipfile.ZipFile(block) as source, zipfile.ZipFile(out, "w") as tiled:
        for name in source.namelist():
            contents = source.read(name)
            if name.endswith("/models/model.json"):
                program = json.loads(contents)
                _repeat(program["graph_module"], nodes)
                contents = json.dumps(program).encode()
            tiled.writestr(name, contents)
