"""SmolLM2-135M in int4 as a .pte, on one thread: pt2c's program against ExecuTorch's recipe"""

import importlib
from pathlib import Path

import torch
from runtimes import load_executorch_kernels
from worker import Worker

from bench import smollm2
from bench.generation import LENGTH, Decoder, Feed, compare
from bench.timing import execute, use_one_executorch_thread
from bench.workspace import Workspace


def _loaded(program: Path) -> Feed:
    from executorch.runtime import Runtime

    load_executorch_kernels()
    importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
    use_one_executorch_thread()
    method = Runtime.get().load_program(program).load_method("forward")

    def feed(ids: list[int], start: int) -> torch.Tensor:
        logits: torch.Tensor = method.execute([torch.tensor([ids]), torch.tensor([start])])[0]
        return logits.flatten()

    return feed


def run(workspace: Workspace) -> None:
    recipe, ours = workspace.upstream / "smollm2.pte", workspace.scratch / "smollm2/model.pte"
    if not recipe.exists():
        Worker(timeout=3600).call(smollm2.run_recipe, recipe, LENGTH + 1)
    execute(
        smollm2.export_command(smollm2.folder(), ours, "--quantize=int4", f"--context={LENGTH + 1}")
    )
    programs = {"pt2c": ours, "ExecuTorch": recipe}
    compare([Decoder(name, path.stat().st_size, _loaded(path)) for name, path in programs.items()])
