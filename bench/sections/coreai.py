"""Core AI, in Apple's runtime for Linux: pt2c's model and its conversion against coreai-torch's"""

from functools import partial
from pathlib import Path

from converters import pt2c_program
from coreai_runtime import Function
from recording import load_runs

from bench.table import Table
from bench.timing import process_seconds, race, seconds_beside_copy
from bench.workspace import Workspace


def _size(folder: Path) -> int:
    return sum(each.stat().st_size for each in folder.iterdir())


def _race(ours: Path, theirs: Path, arrays: Path) -> tuple[float, float]:
    inputs = load_runs(arrays)[0].inputs
    first, second = (partial(Function(each), inputs) for each in (ours, theirs))
    latency, _, ratio = race(first, second, budget=2, least_rounds=2)
    return latency, ratio


def run(workspace: Workspace) -> None:
    table = Table(
        {
            "Conversion (s)": ".3f",
            "Peer's / pt2c's": ".0f",
            "pt2c / (2 copies + 50 ms)": ".2f",
            "Size / peer's": ".3f",
            "Latency (ms)": ".0f",
            "Latency / peer's": ".2f",
        }
    )
    out = workspace.scratch / "model.aimodel"
    for entry, peer in workspace.with_peer(".aimodel"):
        command = [pt2c_program(), "convert", entry.archive, "-o", out]
        ours, copying = seconds_beside_copy(command, entry.archive, out)
        process_seconds(command, out, repeats=1)  # The copy has taken its place.
        try:
            latency, ratio = _race(out, peer.path, entry.arrays)
        except RuntimeError:
            workspace.left_out[".aimodel"].append(entry.name)
            continue
        figures = peer.seconds / ours, ours / (2 * copying + 0.05), _size(out) / _size(peer.path)
        table.add(entry.name, ours, *figures, latency * 1e3, ratio)
    table.add_geometric_mean()
