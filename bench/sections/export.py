"""From a checkpoint to int4 files for GenAI: `pt2c export` against GenAI's builder"""

from pathlib import Path
from time import perf_counter

from worker import Worker

from bench import smollm2
from bench.llama import save_checkpoint
from bench.table import Table
from bench.timing import peak_bytes
from bench.workspace import Workspace


def _measured(command: list[object]) -> tuple[float, float]:
    start = perf_counter()
    peak = peak_bytes(command)
    return perf_counter() - start, peak / 1e6


def run(workspace: Workspace) -> None:
    llama = workspace.scratch / "llama"
    Worker(timeout=1800).call(save_checkpoint, llama, workspace.llama_layers)
    table = Table(
        {"pt2c (s)": ".1f", "Memory (MB)": ".0f", "Builder (s)": ".1f", "Its memory (MB)": ".0f"}
    )
    sources: dict[str, Path] = {"SmolLM2-135M": smollm2.folder(), "Llama": llama}
    for name, source in sources.items():
        ours, theirs = (workspace.scratch / f"{name}-{each}" for each in ("pt2c", "builder"))
        commands = (
            smollm2.export_command(source, ours / "model.onnx", "--quantize", "int4"),
            smollm2.builder_command(source, theirs, "int4"),
        )
        table.add(name, *(figure for each in commands for figure in _measured(each)))
