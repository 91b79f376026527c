"""Latency in ONNX Runtime, on one thread: pt2c's model against the exporter's"""

from collections.abc import Callable
from pathlib import Path

from converters import convert_with_pt2c
from recording import Array, load_runs
from runtimes import onnx_session

from bench.table import Table
from bench.timing import race
from bench.workspace import Workspace


def inference(model: Path, inputs: list[Array]) -> Callable[[], object]:
    session = onnx_session(model)
    feed = {value.name: array for value, array in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feed)


def run(workspace: Workspace) -> None:
    table = Table({"pt2c (ms)": ".2f", "Exporter (ms)": ".2f", "pt2c / exporter": ".3f"})
    out = workspace.scratch / "model.onnx"
    for entry, peer in workspace.with_peer(".onnx"):
        convert_with_pt2c(entry.archive, out)
        inputs = load_runs(entry.arrays)[0].inputs
        ours, theirs, ratio = race(inference(out, inputs), inference(peer.path, inputs))
        table.add(entry.name, ours * 1e3, theirs * 1e3, ratio)
    table.add_geometric_mean()
