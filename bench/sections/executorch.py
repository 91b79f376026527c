"""ExecuTorch with no delegate: arena and latency, against upstream's"""

import re
from collections.abc import Callable
from pathlib import Path

from converters import pt2c_program
from executorch.exir._serialize._program import deserialize_pte_binary
from recording import Array, load_runs
from runtimes import load_model

from bench.table import Table
from bench.timing import execute, race, seconds
from bench.workspace import Workspace

# Portable kernels take seconds on the larger models, which are then timed only twice.
SLOW_SECONDS = 0.5


def _arena_bytes(program: Path) -> int:
    plan = deserialize_pte_binary(program.read_bytes()).program.execution_plan[0]
    return sum(plan.non_const_buffer_sizes)


def _lower_bound(summary: str) -> int:
    return int(re.findall(r"lower bound (\d+)", summary)[0])


def _inference(program: Path, inputs: list[Array]) -> Callable[[], object]:
    model = load_model(program)
    return lambda: model(inputs)


def _latencies(ours: Callable[[], object], theirs: Callable[[], object]) -> tuple[float, ...]:
    first = seconds(ours), seconds(theirs)
    if max(first) < SLOW_SECONDS:
        return race(ours, theirs)
    a, b = min(first[0], seconds(ours)), min(first[1], seconds(theirs))
    return a, b, a / b


def run(workspace: Workspace) -> None:
    table = Table(
        {
            "Arena (MB)": ".2f",
            "Arena / upstream's": ".3f",
            "Arena / lower bound": ".3f",
            "Latency (ms)": ".1f",
            "Latency / upstream's": ".3f",
        }
    )
    out = workspace.scratch / "model.pte"
    for entry, peer in workspace.with_peer(".portable.pte"):
        command = [pt2c_program(), "convert", entry.archive, "-o", out, "--delegate", "none"]
        lower_bound = _lower_bound(execute(command))
        arena = _arena_bytes(out)
        inputs = load_runs(entry.arrays)[0].inputs
        latency, _, ratio = _latencies(_inference(out, inputs), _inference(peer.path, inputs))
        memory = arena / 1e6, arena / _arena_bytes(peer.path), arena / lower_bound
        table.add(entry.name, *memory, latency * 1e3, ratio)
    table.add_geometric_mean()
