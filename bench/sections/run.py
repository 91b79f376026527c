"""`pt2c run` as a whole process, against a call of eager PyTorch, each on one thread"""

from functools import partial

import torch
from converters import pt2c_program

from bench.table import Table
from bench.timing import execute, race
from bench.workspace import Workspace

MODELS = "resnet50", "bert_base", "llama_135m_dynamic"


def run(workspace: Workspace) -> None:
    torch.set_num_threads(1)
    table = Table({"pt2c (ms)": ".0f", "PyTorch (ms)": ".0f", "pt2c / PyTorch": ".2f"})
    for entry in workspace.models:
        if entry.name not in MODELS:
            continue
        program = torch.export.load(entry.archive)
        module, (args, kwargs) = program.module(), program.example_inputs
        command = ["taskset", "--cpu-list", "0", pt2c_program(), "run", entry.archive]
        with torch.no_grad():
            ours, eager, ratio = race(
                partial(execute, command), partial(module, *args, **kwargs), 2, 4
            )
        table.add(entry.name, ours * 1e3, eager * 1e3, ratio)
