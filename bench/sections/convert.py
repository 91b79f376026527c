"""Conversion: pt2c as a whole process, upstream's tools in a warm one, and a plain copy"""

from converters import pt2c_program

from bench.table import Table
from bench.timing import seconds_beside_copy
from bench.workspace import Workspace


def _convert_models(workspace: Workspace, suffix: str) -> None:
    table = Table(
        {
            "Size (MB)": ".1f",
            f"To {suffix} (s)": ".3f",
            "Upstream (s)": ".2f",
            "Copy (s)": ".3f",
            "Upstream / pt2c": ".0f",
            "pt2c / copy": ".2f",
            "pt2c / (2 copies + 50 ms)": ".2f",
        }
    )
    out = workspace.scratch / f"model{suffix}"
    for entry, peer in workspace.with_peer(suffix):
        command = [pt2c_program(), "convert", entry.archive, "-o", out]
        ours, copying = seconds_beside_copy(command, entry.archive, out)
        size = entry.archive.stat().st_size / 1e6
        ratios = peer.seconds / ours, ours / copying, ours / (2 * copying + 0.05)
        table.add(entry.name, size, ours, peer.seconds, copying, *ratios)
    table.add_geometric_mean()


def run(workspace: Workspace) -> None:
    _convert_models(workspace, ".onnx")
    print()
    _convert_models(workspace, ".pte")
