"""`verify`: the original in PyTorch against the converted model in its runtime.

Only this file imports without the `verify` extra.
"""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pt2c._source import Source, StrPath
from pt2c.errors import Error
from pt2c.results import Trial, VerifyResult

_NEEDED = {
    ".onnx": ("torch", "numpy", "onnx", "onnxruntime"),
    ".pte": ("torch", "executorch"),
    ".tflite": ("torch", "numpy", "ai_edge_litert"),
    ".aimodel": ("torch", "numpy", "coreai"),
}


def require_extra(output: StrPath) -> None:
    needed = _NEEDED.get(Path(output).suffix)
    if needed is None:
        raise Error(
            f"cannot tell which format {os.fspath(output)} has",
            "give a .onnx, a .pte or a .tflite file, or an .aimodel",
        )
    if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
        extra = "coreai" if "coreai" in needed else "verify"
        raise Error(
            f"verify needs {', '.join(missing)}, which this Python lacks",
            f"install the `{extra}` extra with `pip install 'pt2c[{extra}]'`",
        )


def verify(
    model: Source,
    output: StrPath,
    *,
    inputs: Sequence[Any] = (),
    tolerance: float | None = None,
    max_loss: float | None = None,
    fix_dims: Mapping[str, int] | None = None,
    program: str | None = None,
    method: str | None = None,
    trust: bool = False,
    on: Literal["gpu", "npu"] | None = None,
    on_trial: Callable[[Trial], object] | None = None,
) -> VerifyResult:
    """Runs `model` in PyTorch and `output` in its runtime. The result is true if they agree.

    An archive from which PyTorch could run code is refused, unless `trust` is set.

    Each of `inputs` is the arguments of one call: a tuple, a dict by name, or `(args, kwargs)`.
    They replace the example inputs. `on_trial` gets each trial as soon as it has run.
    `method` says which of several in `output` was made from `model`. `on` runs it on that device,
    and the result then tells where its operators ran. A quantised model agrees if no output has
    more loss than `max_loss`.
    """
    require_extra(output)
    if tolerance is not None and not 0 <= tolerance < float("inf"):
        raise Error(f"a tolerance cannot be {tolerance}")
    if max_loss is not None and not max_loss >= 0:
        raise Error(f"a loss cannot be {max_loss}")
    try:
        (os.scandir(output) if Path(output).suffix == ".aimodel" else open(output, "rb")).close()  # noqa: SIM115
    except OSError as error:
        raise Error(f"cannot read {os.fspath(output)}: {error.strerror}") from error
    from pt2c._verify.trials import Verifier

    verifier = Verifier(model, Path(output), program, method, tolerance, trust, on, max_loss)
    return verifier.run(inputs, fix_dims or {}, on_trial or (lambda _: None))
