"""Conversion to ONNX: pt2c as a whole process, the exporter in a warm one, and a plain copy"""

from converters import pt2c_program

from bench.table import Table
from bench.timing import copy_seconds, process_seconds
from bench.workspace import Workspace


def run(workspace: Workspace) -> None:
    table = Table(
        {
            "Size (MB)": ".1f",
            "pt2c (s)": ".3f",
            "Exporter (s)": ".2f",
            "Copy (s)": ".3f",
            "Exporter / pt2c": ".0f",
            "pt2c / copy": ".2f",
        }
    )
    out = workspace.scratch / "model.onnx"
    for entry, peer in workspace.with_peer(".onnx"):
        copying = copy_seconds(entry.archive, out)
        ours = process_seconds([pt2c_program(), "convert", entry.archive, "-o", out], out)
        theirs = peer.seconds
        size = entry.archive.stat().st_size / 1e6
        table.add(entry.name, size, ours, theirs, copying, theirs / ours, ours / copying)
    table.add_geometric_mean()
