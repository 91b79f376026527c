"""What a .pte hands to XNNPACK, and what it leaves to the runtime's kernels."""

import json
import struct
import tempfile
from importlib.resources import files
from pathlib import Path

from executorch.exir._serialize._flatbuffer import _flatc_decompile
from executorch.exir._serialize._program import deserialize_pte_binary


def _nodes(payload):
    offset, size = struct.unpack_from("<II", payload, 10)
    schema = files("executorch.backends.xnnpack.serialization") / "schema.fbs"
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder, "graph.bin")
        binary.write_bytes(payload[offset : offset + size])
        _flatc_decompile(folder, str(schema), str(binary), ["--raw-binary"])
        graph = json.loads(binary.with_suffix(".json").read_text().replace("inf", "1e999"))
    return [node["xnode_union_type"].removeprefix("XNN") for node in graph["xnodes"]]


def payloads_of(path):
    """For each partition, the kinds of its nodes."""
    program = deserialize_pte_binary(path.read_bytes()).program
    return [_nodes(each.data) for each in program.backend_delegate_data]


def kernels_of(path):
    """Such as `amax`, without the namespace and the overload."""
    plans = deserialize_pte_binary(path.read_bytes()).program.execution_plan
    return {each.name.partition("::")[2] for plan in plans for each in plan.operators}
