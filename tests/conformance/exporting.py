"""Exports a subject to .pt2, beside eager PyTorch's own results."""

import contextlib
import copy
import importlib
import io
import operator
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import compress, takewhile
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import torch.ao.quantization.fx._decomposed
from cache import Entry, write_atomically
from comparison import first_difference
from recording import Run, save_runs
from subject import Args, Subject
from tensors import to_array, to_real_array
from torch.utils._pytree import tree_leaves


@torch.no_grad()
def call(module: torch.nn.Module, args: Args) -> list[torch.Tensor]:
    out = module(*(a.clone() for a in args))
    return [torch.as_tensor(o) for o in tree_leaves(out) if o is not None]


def as_run(
    inputs: Any,
    outputs: Any,
    slack: float = 0.0,
    final_buffers: Any = (),
    final_inputs: Any = (),
    later_calls: Any = (),
    spreads: Any = (),
) -> Run:
    return Run(
        [to_array(t) for t in inputs],
        [to_real_array(t) for t in outputs],
        slack,
        [(to_real_array(t), is_changed) for t, is_changed in final_buffers],
        [(to_real_array(t), is_changed) for t, is_changed in final_inputs],
        [([*map(to_array, given)], [*map(to_real_array, want)]) for given, want in later_calls],
        [spread.numpy() for spread in spreads],
    )


class ExportDiffers(Exception):
    """PyTorch's own exported program disagrees with eager PyTorch."""


class OutOfRange(Exception):
    """The program has fewer or more nodes than its suite is about."""


def disagreement(module: torch.nn.Module, run: dict[str, Any]) -> str | None:
    """How the module of PyTorch's own exported program differs from the eager run, if it does."""
    saved = [(buffer, buffer.clone()) for buffer in module.buffers()]
    try:
        got = [to_real_array(t) for t in call(module, run["inputs"])]
    finally:
        for buffer, value in saved:  # They are the program's own, and the subject's.
            buffer.detach().copy_(value)
    return first_difference(got, as_run(**run), narrowed=True)


@torch.no_grad()
def final_state(module: torch.nn.Module, args: Args) -> dict[str, Any]:
    """Each buffer and each input after a call on copies, and whether it changed."""
    called, written = copy.deepcopy(module), tuple(a.clone() for a in args)
    called(*(a.view_as(a) for a in written))  # A change of shape in place stays in the model.

    def compared(before: Any, after: Any) -> list[tuple[torch.Tensor, bool]]:
        pairs = zip(before, after, strict=True)
        return [(b, to_real_array(a).tobytes() != to_real_array(b).tobytes()) for a, b in pairs]

    return {
        "final_buffers": compared(module.buffers(), called.buffers()),
        "final_inputs": compared(args, written),
    }


def eager(subject: Subject, args: Args) -> dict[str, Any]:
    """Calls a copy, so that state stays as it is exported."""
    module = copy.deepcopy(subject.module)
    outputs = [output.clone() for output in call(module, args)]
    run = {"inputs": list(args), "outputs": outputs, "slack": subject.slack}
    if subject.checks_state:
        run |= final_state(subject.module, args)
    return run


def _later_calls(subject: Subject, taken: set[int]) -> list[tuple[Args, list[torch.Tensor]]]:
    """On one module, after its first call, and until the exported program does not take one."""
    module = copy.deepcopy(subject.module)
    places = takewhile(taken.__contains__, (0, *subject.later_calls))
    calls = [subject.calls[place] for place in places]
    return [(args, [output.clone() for output in call(module, args)]) for args in calls][1:]


def _takes(exported: torch.nn.Module, run: dict[str, Any]) -> bool:
    try:
        return not disagreement(exported, run)
    except (AssertionError, RuntimeError):  # A guard on the sizes.
        return False


def _export(subject: Subject, entry: Entry, scratch: Path) -> None:
    runs = [eager(subject, args) for args in subject.calls]
    for run, spreads in zip(runs, subject.spreads, strict=False):
        run["spreads"] = spreads
    args = tuple(a.clone() for a in subject.args)
    program = torch.export.export(subject.module, args, dynamic_shapes=subject.dynamic_shapes)
    calls = [node for node in program.graph.nodes if node.op == "call_function"]
    count = sum(node.target is not operator.getitem for node in calls)
    if subject.nodes and count not in subject.nodes:
        raise OutOfRange(f"{count} nodes")
    # PyTorch makes this form only to see that it can, which is half the cost of saving.
    with mock.patch("torch._export.serde.serialize.canonicalize"):
        torch.export.save(program, scratch / entry.archive.name)
    module = program.module()
    if why := disagreement(module, runs[0]):
        raise ExportDiffers(why)
    is_taken = [
        i == 0 or not subject.may_freeze_sizes or _takes(module, r) for i, r in enumerate(runs)
    ]
    if subject.later_calls:
        runs[0]["later_calls"] = _later_calls(subject, {i for i, t in enumerate(is_taken) if t})
    runs = list(compress(runs, is_taken))
    if subject.choose_other_args:
        runs.append(eager(subject, subject.choose_other_args(program)))
    torch.save(runs, scratch / entry.runs.name)
    for path in (entry.archive, entry.runs):
        (scratch / path.name).replace(path)


def _subject_of(entry: Entry) -> Subject:
    suite = importlib.import_module(entry.suite)
    torch.manual_seed(0)
    return suite.subject(entry.name) if hasattr(suite, "subject") else suite.SUITE[entry.name]()


def _try_export(entry: Entry, make_subject: Callable[[], Subject]) -> None:
    try:
        with (
            tempfile.TemporaryDirectory(dir=entry.archive.parent) as scratch,
            contextlib.redirect_stderr(io.StringIO()),  # A failed export prints its whole graph.
        ):
            subject = make_subject()
            with torch.backends.mkldnn.flags(enabled=subject.uses_onednn, allow_tf32=None):
                _export(subject, entry, Path(scratch))
    except (ImportError, MemoryError, OSError):  # The machine's fault, so not to be remembered.
        raise
    except Exception as error:
        write_atomically(entry.skipped, f"{type(error).__name__}: {error}".encode())


def fill(entry: Entry, make_subject: Callable[[], Subject] | None = None) -> None:
    """Makes whichever of the entry's files are missing. Its suite has the subject by default."""
    if not entry.is_cached():
        _try_export(entry, make_subject or partial(_subject_of, entry))
    if entry.runs.exists():
        save_runs([as_run(**run) for run in torch.load(entry.runs)], entry.arrays)
