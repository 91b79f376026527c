"""ExecuTorch: conversion, arena and latency, against upstream's undelegated program"""

import re
from collections.abc import Callable
from pathlib import Path

from comparison import first_difference
from converters import pt2c_program
from executorch.exir._serialize._program import deserialize_pte_binary
from recording import Array, load_runs
from runtimes import load_model, run_model
from worker import Worker

from bench.llama import save_llama
from bench.table import Table
from bench.timing import copy_seconds, execute, peak_bytes, process_seconds, race, seconds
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


def _compare_models(workspace: Workspace) -> None:
    table = Table(
        {
            "pt2c (s)": ".3f",
            "Upstream (s)": ".2f",
            "Upstream / pt2c": ".0f",
            "Copy (s)": ".3f",
            "Arena (MB)": ".2f",
            "Arena / upstream's": ".3f",
            "Arena / lower bound": ".3f",
            "Latency (ms)": ".1f",
            "Latency / upstream's": ".3f",
        }
    )
    out = workspace.scratch / "model.pte"
    for entry, peer in workspace.with_peer(".pte"):
        command = [pt2c_program(), "convert", entry.archive, "-o", out]
        lower_bound = _lower_bound(execute(command))
        time = process_seconds(command, out)
        arena = _arena_bytes(out)
        inputs = load_runs(entry.arrays)[0].inputs
        latency, _, ratio = _latencies(_inference(out, inputs), _inference(peer.path, inputs))
        conversion = time, peer.seconds, peer.seconds / time, copy_seconds(entry.archive, out)
        memory = arena / 1e6, arena / _arena_bytes(peer.path), arena / lower_bound
        table.add(entry.name, *conversion, *memory, latency * 1e3, ratio)
    table.add_geometric_mean()


def _convert_large_llama(workspace: Workspace) -> None:
    archive, out = workspace.scratch / "llama.pt2", workspace.scratch / "llama.pte"
    # In another process, so that PyTorch's gigabytes do not stay with this one.
    worker = Worker(timeout=1800)
    expected = worker.call(save_llama, archive, workspace.llama_layers)
    command = [pt2c_program(), "convert", archive, "-o", out]
    peak = peak_bytes(command)
    time = process_seconds(command, out, repeats=1)
    (got,) = worker.call(run_model, out, [expected.inputs])
    if why := first_difference(got, expected):
        raise SystemExit(f"ExecuTorch differs from eager: {why}")
    table = Table({"Size (GB)": ".2f", "Time (s)": ".3f", "Peak memory (MB)": ".0f"})
    table.add("large Llama", archive.stat().st_size / 1e9, time, peak / 1e6)
    archive.unlink()
    out.unlink()


def run(workspace: Workspace) -> None:
    _compare_models(workspace)
    if workspace.only.search("large_llama"):
        print()
        _convert_large_llama(workspace)
