"""Exports a subject to .pt2, beside eager PyTorch's own results."""

import contextlib
import copy
import importlib
import io
import tempfile
from pathlib import Path
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed
from cache import Entry, write_atomically
from comparison import first_difference
from recording import Run, save_runs
from subject import Args, Subject
from tensors import to_array, to_real_array
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves


@torch.no_grad()
def call(module: torch.nn.Module, args: Args) -> list[torch.Tensor]:
    out = module(*(a.clone() for a in args))
    return [torch.as_tensor(o) for o in tree_leaves(out) if o is not None]


def as_run(inputs: Any, outputs: Any, slack: float = 0.0) -> Run:
    return Run([to_array(t) for t in inputs], [to_real_array(t) for t in outputs], slack)


def disagreement(program: ExportedProgram, run: dict[str, Any]) -> str | None:
    """How PyTorch's own exported program differs from the eager run, if it does."""
    got = [to_real_array(t) for t in call(program.module(), run["inputs"])]
    return first_difference(got, as_run(**run), narrowed=True)


def eager(subject: Subject, args: Args) -> dict[str, Any]:
    """One call on a copy, so that state stays as it is exported."""
    outputs = call(copy.deepcopy(subject.module), args)
    return {"inputs": list(args), "outputs": outputs, "slack": subject.slack}


def _export(subject: Subject, entry: Entry, scratch: Path) -> None:
    runs = [eager(subject, a) for a in (subject.args, subject.other_args) if a is not None]
    args = tuple(a.clone() for a in subject.args)
    program = torch.export.export(subject.module, args, dynamic_shapes=subject.dynamic_shapes)
    torch.export.save(program, scratch / entry.archive.name)
    if why := disagreement(program, runs[0]):
        raise ValueError(f"PyTorch's own exported program disagrees with eager: {why}")
    if subject.choose_other_args:
        runs.append(eager(subject, subject.choose_other_args(program)))
    torch.save(runs, scratch / entry.runs.name)
    for path in (entry.archive, entry.runs):
        (scratch / path.name).replace(path)


def _try_export(entry: Entry) -> None:
    suite = importlib.import_module(entry.suite)
    torch.manual_seed(0)
    try:
        with (
            tempfile.TemporaryDirectory(dir=entry.archive.parent) as scratch,
            contextlib.redirect_stderr(io.StringIO()),  # A failed export prints its whole graph.
        ):
            opinfo = entry.suite == "opinfo"
            subject = suite.subject(entry.name) if opinfo else suite.SUITE[entry.name]()
            _export(subject, entry, Path(scratch))
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        write_atomically(entry.skipped, f"{type(error).__name__}: {error}".encode())


def fill(entry: Entry) -> None:
    """Makes whichever of the entry's files are missing."""
    if not entry.is_cached():
        _try_export(entry)
    if entry.runs.exists():
        save_runs([as_run(**run) for run in torch.load(entry.runs)], entry.arrays)
