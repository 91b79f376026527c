"""Writes data/onnx_operators.txt: each ONNX operator's signature at each opset that changes it.

A type variable lists the dtypes that the standard allows and ONNX Runtime's CPU provider computes.
Integers and bools, which can be widened, are listed only if the oldest release computes them too.
An empty signature says that the runtime lacks the operator from that opset on.
"""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
import onnxruntime
from onnxruntime.capi import _pybind_state

OPSETS = range(13, 24)
NO_LAST_VERSION = 2**31 - 1
RENAMED = {
    "float": "float32",
    "double": "float64",
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
}
KEPT = [
    "bool",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "uint32",
    "int32",
    "uint64",
    "int64",
    "float16",
    "bfloat16",
]
DTYPES = {f"tensor({name})": RENAMED.get(name, name) for name in [*KEPT, *RENAMED]}
ATTRIBUTE_KINDS = {
    "INT": "int",
    "INTS": "int[]",
    "FLOAT": "float",
    "FLOATS": "float[]",
    "STRING": "str",
    "STRINGS": "str[]",
    "TENSOR": "Tensor",
    "GRAPH": "Graph",
}


def cpu_kernels() -> dict[str, list[Any]]:
    kernels = defaultdict(list)
    for kernel in _pybind_state.get_all_opkernel_def():
        if kernel.provider == "CPUExecutionProvider" and kernel.domain == "":
            kernels[kernel.op_name].append(kernel)
    return kernels


def oldest_cpu_kernels() -> dict[str, list[Any]]:
    code = """
import json, sys
from releases import PACKAGES, Release
sys.path.insert(0, str(Release(*PACKAGES["onnx"][:2]).site()))
from onnxruntime.capi._pybind_state import get_all_opkernel_def
own = [k for k in get_all_opkernel_def() if k.provider == "CPUExecutionProvider" and not k.domain]
print(json.dumps([(k.op_name, k.version_range, k.type_constraints) for k in own]))
"""
    folder = Path(__file__).parents[1] / "tests/conformance"
    kernels = defaultdict(list)
    for name, versions, types in json.loads(
        subprocess.check_output([sys.executable, "-c", code], cwd=folder)
    ):
        kernels[name].append(SimpleNamespace(version_range=versions, type_constraints=types))
    return kernels


def without_late_integers(kernel: Any, oldest: list[Any]) -> Any:
    def is_kept(key: str, dtype: str) -> bool:
        known = [t for old in oldest for t in old.type_constraints.get(key, [])]
        return (
            not known
            or dtype in known
            or not dtype.endswith(("int8)", "int16)", "int32)", "bool)"))
        )

    types = {
        key: [t for t in each if is_kept(key, t)] for key, each in kernel.type_constraints.items()
    }
    return SimpleNamespace(version_range=kernel.version_range, type_constraints=types)


def serves(kernel: Any, version: int) -> bool:
    """A kernel with no last version serves only the version that it was written for."""
    first, last = kernel.version_range
    return bool(first == version or first < version <= last < NO_LAST_VERSION)


def variables(schema: Any, kernels: list[Any]) -> dict[str, list[str]]:
    found = {}
    allowed = {c.type_param_str: set(c.allowed_type_strs) for c in schema.type_constraints}
    for formal in [*schema.inputs, *schema.outputs]:
        types = allowed.get(formal.type_str, {formal.type_str})
        keys = [(k, key) for k in kernels for key in (formal.type_str, formal.name)]
        computed = {t for k, key in keys for t in k.type_constraints.get(key, [])}
        if not kernels:  # The runtime expands a function into operators that have these kernels.
            computed = {"tensor(float)", "tensor(int64)", "tensor(bool)"}
        if "tensor(float)" in computed:  # The runtime widens float16 by itself.
            computed.add("tensor(float16)")
        types = types & computed or types
        found[variable_name(formal)] = [name for key, name in DTYPES.items() if key in types]
    return found


def variable_name(formal: Any) -> str:
    return "$" + DTYPES.get(formal.type_str, formal.type_str)


def parameter(formal: Any) -> str:
    suffix = {"Single": "", "Optional": "?", "Variadic": "[]"}[formal.option.name]
    return f"{variable_name(formal)}{suffix} {formal.name}"


def signature(schema: Any, kernels: list[Any]) -> str | None:
    found = variables(schema, kernels)
    if not all(found.values()) or not (
        kernels or schema.has_function or schema.has_context_dependent_function
    ):
        return None
    attributes = [
        f"{ATTRIBUTE_KINDS[a.type.name]}{'' if a.required else '?'} {name}"
        for name, a in sorted(schema.attributes.items())
        if a.type.name in ATTRIBUTE_KINDS
    ]
    inputs = ", ".join([*map(parameter, schema.inputs), "*", *attributes])
    outputs = ", ".join(map(parameter, schema.outputs))
    where = " ".join(f"{name}={'|'.join(dtypes)}" for name, dtypes in found.items())
    return f"({inputs}) -> ({outputs}) {where}"


def main() -> None:
    kernels, oldest, rows = cpu_kernels(), oldest_cpu_kernels(), []
    for name in sorted({s.name for s in onnx.defs.get_all_schemas() if s.domain == ""}):
        previous = None
        for opset in OPSETS:
            if not onnx.defs.has(name, opset):
                continue
            schema = onnx.defs.get_schema(name, opset)
            serving = [k for k in kernels[name] if serves(k, schema.since_version)]
            old = [k for k in oldest[name] if serves(k, schema.since_version)]
            serving = [without_late_integers(k, old) for k in serving]
            current = None if schema.deprecated else signature(schema, serving)
            if current != previous:
                rows.append(f"onnx::{name}.{opset}{current or '()'}")
            previous = current
    versions = f"onnx {onnx.__version__}, onnxruntime {onnxruntime.__version__}"
    header = f"# {versions}; written by tools/{Path(__file__).name}"
    table = Path(__file__).parent.parent / "data/onnx_operators.txt"
    table.write_text("\n".join([header, *sorted(rows)]) + "\n")


if __name__ == "__main__":
    main()
