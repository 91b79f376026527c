"""SmolLM2-135M in int4 as a .pte, on one thread: pt2c's program against ExecuTorch's recipe"""

import importlib
from pathlib import Path

import torch
from converters import pt2c_program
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
    takes_every_position = method.metadata.input_tensor_meta(1).sizes()[0] > 1

    def feed(ids: list[int], start: int) -> torch.Tensor:
        positions = torch.arange(start, start + (len(ids) if takes_every_position else 1))
        logits: torch.Tensor = method.execute([torch.tensor([ids]), positions])[0]
        return logits.flatten()

    return feed


def run(workspace: Workspace) -> None:
    worker = Worker(timeout=3600)
    archive, recipe = (workspace.upstream / f"smollm2{suffix}" for suffix in (".pt2", ".pte"))
    for path, write in ((archive, smollm2.save_decoder), (recipe, smollm2.run_recipe)):
        if not path.exists():
            worker.call(write, path, LENGTH + 1)
    ours = workspace.scratch / "smollm2.pte"
    options = "--quantize", "int4", "--runtime", "executorch-llm"
    execute([pt2c_program(), "convert", archive, "-o", ours, *options])
    programs = {"pt2c": ours, "ExecuTorch": recipe}
    compare([Decoder(name, path.stat().st_size, _loaded(path)) for name, path in programs.items()])
