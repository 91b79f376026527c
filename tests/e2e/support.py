"""What end-to-end tests are written with: real PyTorch, the real program, a real runtime.

    assert_converts(lambda x: x.roll(2, 0), torch.randn(5, 3))
    assert_converts(torch.flatten, torch.randn(5, 3), dynamic=True, other_args=(torch.randn(4, 6),))
    assert_refused(torch.linalg.eigvals, x, mentions="aten::linalg_eigvals")

A model is a function or a module. Its arguments are tensors: bind anything else with a lambda.
"""

import copy
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
import torch
from comparison import difference, first_difference, with_dtypes_of
from converters import flags_for, pt2c_program
from editing import ARCHIVES
from exporting import as_run, call, final_state
from recording import Array
from releases import Release
from runtimes import run_model
from subject import Args, Fn
from tensors import to_real_array
from torch import nn
from torch.export import Dim
from verdicts import runtime_process
from worker import Worker

ROOT = Path(__file__).parents[2]
SAMPLE = ARCHIVES / "torch-2.14.1.pt2"

# For calls that export's guards forbid, though the rules serve them.
UNCHECKED = ("--no-checks",)

Model = Callable[..., Any]

_runtime = Worker(timeout=120)


def run_pt2c(*argv: object, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs the program, whatever its exit code. Options go to `subprocess.run`."""
    command = [pt2c_program(), *map(str, argv)]
    return subprocess.run(
        command, capture_output=True, text=True, errors="replace", timeout=120, **options
    )


def output_of(*command: object, **options: Any) -> str:
    """Runs any command, which must succeed. Options go to `subprocess.run`."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def op_types(converted: Path) -> list[str]:
    """The operators of an ONNX model's main graph, in order."""
    return [node.op_type for node in onnx.load(converted).graph.node]


def _as_module(model: Model) -> nn.Module:
    return model if isinstance(model, nn.Module) else Fn(model)


def _dynamic_shapes(args: Args, dynamic: Any) -> torch.export.ShapesCollection:
    if dynamic is True:
        dynamic = [{i: Dim.AUTO(max=64) for i, n in enumerate(a.shape) if n > 1} for a in args]
    shapes = torch.export.ShapesCollection()
    for tensor, axes in zip(args, dynamic, strict=True):
        named = isinstance(axes, dict)
        shapes[tensor] = axes if named else {axis: Dim.DYNAMIC(max=64) for axis in axes}
    return shapes


def save(model: Model, args: Sequence[torch.Tensor], dynamic: Any = None) -> Path:
    """Exports to model.pt2, in a new folder below the test's own.

    `dynamic` is True for every dimension that can be, up to 64. Or it has an item for each
    argument: a tuple of the axes that must be dynamic, or a dict from axis to `Dim`.
    """
    args = tuple(a.clone() for a in args)
    shapes = _dynamic_shapes(args, dynamic) if dynamic else None
    program = torch.export.export(copy.deepcopy(_as_module(model)), args, dynamic_shapes=shapes)
    path = Path(tempfile.mkdtemp(dir=Path.cwd())) / "model.pt2"
    torch.export.save(program, path)
    return path


def _convert(archive: Path, out: Path, flags: Sequence[object], opset: int | None = None) -> Any:
    flags = [*flags, *flags_for(out), *(("--opset", opset) if opset else ())]
    return run_pt2c("convert", archive, "-o", out, "--deny", "W0309", *flags)


def convert(archive: Path, out: Path, *flags: object) -> Path:
    """Converts, which must succeed, and returns `out`."""
    done = _convert(archive, out, flags)
    assert done.returncode == 0, done.stderr
    return out


def _runtime_of(release: Release | str | None) -> Worker:
    return runtime_process(Release.parse(str(release))) if release else _runtime


def run(converted: Path, *inputs: Array, on: Release | str | None = None) -> list[Array]:
    """Checks a converted model and calls it once, in a process that may abort."""
    return _runtime_of(on).call(run_model, converted.absolute(), [list(inputs)])[0]


def assert_gives_nan(converted: Path, *args: torch.Tensor) -> None:
    """Every value of every output is NaN: how a model with static sizes answers a hostile call."""
    assert all(np.isnan(each).all() for each in run(converted, *map(to_real_array, args)))


def _written_state(module: nn.Module, args: Args) -> list[Array]:
    """The new values of the buffers and inputs that one call changes."""
    state = final_state(module, args).values()
    return [to_real_array(value) for part in state for value, is_changed in part if is_changed]


def assert_computes(
    converted: Path,
    model: Model,
    *calls: Args,
    slack: float = 0.0,
    narrowed: bool = False,
    on: Release | str | None = None,
) -> None:
    """Holds a converted model to eager PyTorch. Each call starts from the saved state."""
    module = _as_module(model)
    runs = [as_run(args, call(copy.deepcopy(module), args), slack) for args in calls]
    results = _runtime_of(on).call(run_model, converted.absolute(), [r.inputs for r in runs])
    for i, (args, expected, got) in enumerate(zip(calls, runs, results, strict=True)):
        if converted.suffix in (".onnx", ".run"):
            got, extra = got[: len(expected.outputs)], got[len(expected.outputs) :]
            for state in _written_state(module, args):
                if all(difference(out, state, slack) for out in extra):
                    pytest.fail(f"{converted}, call {i}: no output holds the new state {state}")
        if converted.suffix == ".aimodel":
            got = with_dtypes_of(expected.outputs, got)
        if why := first_difference(got, expected, narrowed):
            pytest.fail(f"{converted}, call {i}: {why}")


def assert_converts(
    model: Model,
    *args: torch.Tensor,
    dynamic: Any = None,
    other_args: Args | list[Args] | None = None,
    opset: int | None = None,
    to: str = "onnx",
    flags: Sequence[object] = (),
    slack: float = 0.0,
    on: Release | str | None = None,
) -> Path:
    """Exports, converts, runs, and compares with eager PyTorch. Returns the converted file.

    `other_args` is one more call, or a list of them. See `save` for `dynamic`. `flags` go to
    pt2c, and `slack` is an absolute error allowed on top of rounding. `on` is another release of
    the runtime than the installed one.
    """
    archive = save(model, args, dynamic)
    out = archive.with_suffix(f".{to}")
    done = _convert(archive, out, flags, opset)
    assert done.returncode == 0, f"{archive}:\n{done.stderr}"
    others = [other_args] if isinstance(other_args, tuple) else other_args or []
    narrowed = "--narrow-float64" in flags
    assert_computes(out, model, args, *others, slack=slack, narrowed=narrowed, on=on)
    return out


def assert_refused(
    model: Model,
    *args: torch.Tensor,
    mentions: str | Sequence[str],
    dynamic: Any = None,
    opset: int | None = None,
    to: str = "onnx",
    flags: Sequence[object] = (),
) -> str:
    """Conversion must exit with 1, write nothing, and say each of `mentions`. Returns its text."""
    archive = save(model, args, dynamic)
    done = _convert(archive, archive.with_suffix(f".{to}"), flags, opset)
    assert done.returncode == 1, f"{archive}:\n{done.stderr}"
    assert list(archive.parent.iterdir()) == [archive]
    for text in [mentions] if isinstance(mentions, str) else mentions:
        assert text in done.stderr
    return done.stderr
