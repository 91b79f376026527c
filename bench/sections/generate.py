"""SmolLM2-135M in int4 as a .pte, on one thread: pt2c's program against ExecuTorch's recipe"""

import importlib
import statistics
from collections.abc import Callable
from pathlib import Path

import torch
from converters import pt2c_program
from runtimes import load_executorch_kernels
from worker import Worker

from bench import smollm2
from bench.table import Table
from bench.timing import execute, seconds, use_one_executorch_thread
from bench.workspace import Workspace

PROMPT, STEPS, ROUNDS = 448, 64, 3

Feed = Callable[[list[int], int], torch.Tensor]


def _loaded(program: Path) -> Feed:
    """Takes tokens and the position of the first, and gives the logits of the last."""
    from executorch.runtime import Runtime

    load_executorch_kernels()
    importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
    use_one_executorch_thread()
    method = Runtime.get().load_program(program).load_method("forward")
    takes_every_position = method.metadata.input_tensor_meta(1).sizes()[0] > 1

    def feed(ids: list[int], start: int) -> torch.Tensor:
        positions = torch.arange(start, start + (len(ids) if takes_every_position else 1))
        logits: torch.Tensor = method.execute([torch.tensor([ids]), positions])[0]
        return logits.flatten()

    return feed


def _speeds(feed: Feed, ids: list[int]) -> tuple[float, float]:
    reading = seconds(feed, ids[:PROMPT], 0)
    writing = sum(seconds(feed, [ids[at]], at) for at in range(PROMPT, len(ids)))
    return PROMPT / reading, STEPS / writing


def _divergence(feed: Feed, ids: list[int], exact: torch.Tensor) -> float:
    got = torch.stack([feed([token], at) for at, token in enumerate(ids)]).log_softmax(-1)
    return float((exact.exp() * (exact - got)).sum(-1).mean())


def run(workspace: Workspace) -> None:
    worker, length = Worker(timeout=3600), PROMPT + STEPS
    archive, recipe = (workspace.upstream / f"smollm2{suffix}" for suffix in (".pt2", ".pte"))
    for path, write in ((archive, smollm2.save_decoder), (recipe, smollm2.run_recipe)):
        if not path.exists():
            worker.call(write, path, length + 1)
    ours = workspace.scratch / "smollm2.pte"
    options = "--quantize", "int4", "--runtime", "executorch-llm"
    execute([pt2c_program(), "convert", archive, "-o", ours, *options])

    ids = smollm2.prose(length)
    with torch.no_grad():
        exact = smollm2.eager()(torch.tensor([ids])).logits[0].log_softmax(-1)
    programs = {"pt2c": ours, "ExecuTorch": recipe}
    feeds = [_loaded(each) for each in programs.values()]
    rounds = [[_speeds(feed, ids) for feed in feeds] for _ in range(ROUNDS)]
    table = Table(
        {"Size (MB)": ".0f", "Reads (tokens/s)": ".0f", "Writes (tokens/s)": ".1f", "Loss": ".3f"}
    )
    for at, (name, path) in enumerate(programs.items()):
        speeds = (statistics.median(each[at][phase] for each in rounds) for phase in (0, 1))
        table.add(name, path.stat().st_size / 1e6, *speeds, _divergence(feeds[at], ids, exact))
