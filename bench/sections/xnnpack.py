"""ExecuTorch with XNNPACK, on one thread: pt2c's program against upstream's"""

import gc
import os
import re
import statistics
from collections.abc import Callable
from pathlib import Path

from converters import convert_with_pt2c
from recording import load_runs
from worker import Worker

from bench.table import Table
from bench.timing import race, seconds, use_one_executorch_thread
from bench.workspace import Workspace


def _loaded(program: Path, arrays: Path) -> Callable[[], object]:
    from executorch.runtime import Runtime
    from tensors import to_tensor

    use_one_executorch_thread()
    method = Runtime.get().load_program(program).load_method("forward")
    inputs = [to_tensor(each) for each in load_runs(arrays)[0].inputs]
    return lambda: method.execute(inputs)


def _kilobytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _peak_bytes(program: Path, arrays: Path) -> int:
    """What loading and one call add to a process. A child has no memory left from other models."""
    import executorch.runtime  # noqa: F401

    reading, writing = os.pipe()
    if os.fork() == 0:
        Path("/proc/self/clear_refs").write_text("5")
        before = _kilobytes("VmRSS")
        _loaded(program, arrays)()
        os.write(writing, str(_kilobytes("VmHWM") - before).encode())
        os._exit(0)
    os.close(writing)
    os.wait()
    with os.fdopen(reading) as answer:
        return 1024 * int(answer.read())


def _load_seconds(program: Path, arrays: Path) -> float:
    gc.collect()
    return seconds(_loaded, program, arrays)


def run(workspace: Workspace) -> None:
    table = Table(
        {
            "Latency (ms)": ".1f",
            "Latency / upstream's": ".3f",
            "Size / upstream's": ".3f",
            "Load / upstream's": ".3f",
            "Peak memory / upstream's": ".3f",
        }
    )
    out, gauge = workspace.scratch / "model.pte", Worker(timeout=600)
    for entry, peer in workspace.with_peer(".pte"):
        convert_with_pt2c(entry.archive, out)
        programs = out, peer.path
        try:
            _loaded(peer.path, entry.arrays)()
        except RuntimeError:
            workspace.left_out[".pte"].append(entry.name)
            continue
        calls = [_loaded(each, entry.arrays) for each in programs]
        latency, _, ratio = race(calls[0], calls[1], budget=2, least_rounds=6)
        del calls
        loads = [[_load_seconds(each, entry.arrays) for each in programs] for _ in range(5)]
        ours, theirs = (gauge.call(_peak_bytes, each, entry.arrays) for each in programs)
        size = out.stat().st_size / peer.path.stat().st_size
        load = statistics.median(a / b for a, b in loads)
        table.add(entry.name, latency * 1e3, ratio, size, load, ours / theirs)
    table.add_geometric_mean()
