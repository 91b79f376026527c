"""Makes odd and hostile archives by editing the samples, with no need for PyTorch."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ARCHIVES = Path(__file__).parents[1] / "archives"
# One version for each layout.
LAYOUTS = ["2.6.0", "2.8.0", "2.14.1"]

GRAPH = ("/models/model.json", "serialized_exported_program.json")
WEIGHTS_CONFIG = "model_weights_config.json"
STATE_DICT = ("/weights/model.pt", "serialized_state_dict.pt")
PICKLE = "/data.pkl"

Ending = str | tuple[str, ...]


class Archive:
    """A ZIP file's entries, which are looked up by how their names end."""

    def __init__(self, contents: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(contents)) as source:
            self.entries = {name: source.read(name) for name in source.namelist()}

    @classmethod
    def sample(cls, version: str = LAYOUTS[-1]) -> "Archive":
        return cls((ARCHIVES / f"torch-{version}.pt2").read_bytes())

    def name(self, ending: Ending) -> str:
        (name,) = (name for name in self.entries if name.endswith(ending))
        return name

    def __getitem__(self, ending: Ending) -> bytes:
        return self.entries[self.name(ending)]

    def __setitem__(self, ending: Ending, contents: bytes) -> None:
        self.entries[self.name(ending)] = contents

    @contextmanager
    def json(self, ending: Ending = GRAPH) -> Iterator[Any]:
        document = json.loads(self[ending])
        yield document
        self[ending] = json.dumps(document).encode()

    @contextmanager
    def state_dict(self) -> Iterator["Archive"]:
        """The ZIP file that the older layouts keep their weights in."""
        nested = Archive(self[STATE_DICT])
        yield nested
        self[STATE_DICT] = nested.zipped()

    def zipped(self, method: int = zipfile.ZIP_STORED, **forged: tuple[Ending, int]) -> bytes:
        """`file_size=(GRAPH, 7)` makes the directory say that the graph has 7 bytes."""
        contents = io.BytesIO()
        with zipfile.ZipFile(contents, "w", method) as target:
            for name, entry in self.entries.items():
                # A ZipInfo of its own has a fixed date.
                target.writestr(zipfile.ZipInfo(name), entry, method)
            for field, (ending, value) in forged.items():
                setattr(target.getinfo(self.name(ending)), field, value)
        return contents.getvalue()

    def save(self, path: Path = Path("edited.pt2"), method: int = zipfile.ZIP_STORED) -> Path:
        path.write_bytes(self.zipped(method))
        return path


def tensor(name: str) -> dict[str, Any]:
    return {"as_tensor": {"name": name}}


def tensor_type(*sizes: int, dtype: int = 7) -> dict[str, Any]:
    """A contiguous tensor, of float32 by default."""
    strides = [1] * len(sizes)
    for axis in reversed(range(len(sizes) - 1)):
        strides[axis] = strides[axis + 1] * sizes[axis + 1]
    return {
        "dtype": dtype,
        "sizes": [{"as_int": size} for size in sizes],
        "strides": [{"as_int": stride} for stride in strides],
        "storage_offset": {"as_int": 0},
        "layout": 7,
    }


def node(target: str, result: str, arguments: dict[str, Any]) -> dict[str, Any]:
    return {
        "target": f"torch.ops.{target}",
        "inputs": [{"name": name, "arg": arg} for name, arg in arguments.items()],
        "outputs": [tensor(result)],
        "metadata": {},
    }


def graph(nodes: list[Any], types: dict[str, Any], result: str) -> dict[str, Any]:
    """Its one input is `x`."""
    inputs, outputs = [tensor("x")], [tensor(result)]
    return {"inputs": inputs, "outputs": outputs, "nodes": nodes, "tensor_values": types}


def with_graph(main: dict[str, Any]) -> Archive:
    archive = Archive.sample()
    with archive.json() as program:
        program["graph_module"]["graph"] = main
        program["graph_module"]["signature"] = {
            "input_specs": [{"user_input": {"arg": arg}} for arg in main["inputs"]],
            "output_specs": [{"user_output": {"arg": arg}} for arg in main["outputs"]],
        }
    return archive
