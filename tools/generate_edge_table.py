"""Writes data/edge_rows.txt: the dtype rows of the installed ExecuTorch's edge.yaml.

Row N of an operator is a signature named `OPERATOR#N`, over its tensors alone, with the results
after the `*`. The row `any#0` has the dtypes that an operator without an entry may take.
"""

from importlib import metadata, resources
from pathlib import Path
from typing import Any

import torch
import yaml
from executorch.exir.dialects.edge.dtype.supported import regular_tensor_str_to_dtypes as DTYPES

SUFFIXES = {
    "Tensor": "",
    "Optional[Tensor]": "?",
    "List[Tensor]": "[]",
    "List[Optional[Tensor]]": "?[]",
}


def dtypes_text(names: Any) -> str:
    return "|".join(
        str(dtype).removeprefix("torch.") for name, dtype in DTYPES.items() if name in names
    )


def tensors_of(operator: str) -> tuple[dict[str, str], dict[str, str]]:
    """For arguments and for results: from each tensor's name in edge.yaml to its declaration."""
    name, _, overload = operator.partition(".")
    schema = torch._C._get_schema(name, overload)
    arguments = {
        argument.name: f"{SUFFIXES[str(argument.type)]} {argument.name}"
        for argument in schema.arguments
        if str(argument.type) in SUFFIXES
    }
    results = {}
    for i, result in enumerate(schema.returns):
        shown = result.name or ("result" if len(schema.returns) == 1 else f"result{i}")
        suffix = SUFFIXES[str(result.type)] or "?"
        results[result.name or f"__ret_{i}"] = f"{suffix} {shown}"
    return arguments, results


def row_text(entry: dict[str, Any], row: dict[str, str]) -> str:
    arguments, results = tensors_of(entry["inherits"])
    if missing := (arguments | results).keys() - row.keys():
        raise SystemExit(f"a row of {entry['inherits']} omits {', '.join(sorted(missing))}")
    aliases = dict.fromkeys(row[name] for name in arguments | results)
    variables = {alias: f"$T{i}" for i, alias in enumerate(aliases)}
    parameters = [variables[row[name]] + text for name, text in arguments.items()]
    parameters += ["*", *(variables[row[name]] + text for name, text in results.items())]
    sets = [f"{variables[alias]}={dtypes_text(entry['type_alias'][alias])}" for alias in aliases]
    return f"({', '.join(parameters)}) {' '.join(sets)}"


def lines_of(entry: dict[str, Any]) -> list[str]:
    # Rows that differ only in the dtype of a Scalar argument become one.
    rows = dict.fromkeys(row_text(entry, row) for row in entry["type_constraint"])
    return [f"{entry['inherits']}#{i}{row}" for i, row in enumerate(rows)]


def main() -> None:
    source = resources.files("executorch.exir.dialects.edge") / "edge.yaml"
    lines = [line for entry in yaml.safe_load(source.read_text()) for line in lines_of(entry)]
    lines.append(f"any#0($T tensor) $T={dtypes_text(DTYPES)}")
    header = (
        f"# executorch {metadata.version('executorch')}; written by tools/{Path(__file__).name}"
    )
    table = Path(__file__).parent.parent / "data/edge_rows.txt"
    table.write_text("\n".join([header, *sorted(lines)]) + "\n")


if __name__ == "__main__":
    main()
