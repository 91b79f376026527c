"""The commands as functions. Each takes a path, the bytes of an archive, or an ExportedProgram."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from pt2c import _native
from pt2c._custom_ops import with_schemas
from pt2c._source import Source, StrPath, encode_path, is_path, opened
from pt2c.errors import DoesNotFitError, Error
from pt2c.results import CheckResult, ConvertResult, PartitionResult, Progress, Summary

WeightStorage = Literal["auto", "embed", "external", "link"]
Delegate = Literal["xnnpack", "none"]
WeightType = Literal["float16", "int8", "int4"]
Activations = Literal["int8", "int16"]
Samples = StrPath | Sequence[StrPath]
Device = Literal["cpu", "gpu", "npu", "micro"]
Runtime = Literal["onnxruntime", "executorch-llm"]
Constant = bool | int | float | str | Sequence[int]
Renames = Mapping[str, str] | Mapping[int, str] | Mapping[str | int, str]
OnProgress = Callable[[Progress], object]


def _by_text(names: Renames | None) -> dict[str, str]:
    return {str(key): name for key, name in (names or {}).items()}


def _constant_text(value: Constant) -> str:
    """As `--constant` takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | str) else ",".join(map(str, value))


def _native_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords among the arguments of a function below, as the native module takes them."""
    options = {k: v for k, v in arguments.items() if k not in ("model", "target", "output")}
    options["custom_ops"] = with_schemas(options.get("custom_ops"), arguments["model"])
    options["constants"] = {
        name: _constant_text(value) for name, value in (options.get("constants") or {}).items()
    }
    samples = options["calibrate"]
    paths = [samples] if isinstance(samples, str | os.PathLike) else samples or ()
    options["calibrate"] = [os.fspath(each) for each in paths]
    for keyword in ("mean", "std"):
        if isinstance(options[keyword], int | float):
            options[keyword] = [options[keyword]]
    for keyword in ("rename_inputs", "rename_outputs"):
        options[keyword] = _by_text(options.get(keyword))
    return options


def inspect(
    model: Source, *, fix_dims: Mapping[str, int] | None = None, program: str | None = None
) -> Summary:
    """A model's inputs, outputs, dynamic dimensions, weights and operators."""
    with opened(model) as source:
        return _native.inspect(*source, fix_dims=fix_dims, program=program)


def check(
    model: Source,
    target: str = "well-formed",
    *,
    opset: int | None = None,
    fix_dims: Mapping[str, int] | None = None,
    max_dims: Mapping[str, int] | None = None,
    delegate: Delegate | None = None,
    kernels: Sequence[str] | None = None,
    custom_ops: Mapping[str, str] | None = None,
    checks: bool = True,
    signed_weights: bool = False,
    narrow_float64: bool = False,
    quantize: WeightType | None = None,
    group_size: int | None = None,
    keep: Sequence[str] = (),
    calibrate: Samples = (),
    activations: Activations | None = None,
    max_size: int | str | None = None,
    max_loss: float | None = None,
    image: str | None = None,
    mean: float | Sequence[float] = (),
    std: float | Sequence[float] = (),
    runtime: Runtime | None = None,
    channels_last: Sequence[str] = (),
    integer_io: bool = False,
    device: Device | None = None,
    int4_packing: str | None = None,
    strict: bool = False,
    allow: Sequence[str] = (),
    deny: Sequence[str] = (),
    warn: Sequence[str] = (),
    ignore: Sequence[str] = (),
    program: str | None = None,
    progress: OnProgress | None = None,
) -> CheckResult:
    """Finds every problem between a model and a target, such as `core` or `onnx`.

    A model that does not fit raises nothing: the result is then false.
    """
    options = _native_options(locals())
    with opened(model) as source:
        return _native.check(*source, target, **options)


def convert(
    model: Source | Mapping[str, Source],
    output: StrPath,
    *,
    checkpoint: StrPath | None = None,
    opset: int | None = None,
    weights: WeightStorage = "auto",
    rename_inputs: Renames | None = None,
    rename_outputs: Renames | None = None,
    rename_dims: Mapping[str, str] | None = None,
    fix_dims: Mapping[str, int] | None = None,
    max_dims: Mapping[str, int] | None = None,
    delegate: Delegate | None = None,
    kernels: Sequence[str] | None = None,
    custom_ops: Mapping[str, str] | None = None,
    checks: bool = True,
    signed_weights: bool = False,
    narrow_float64: bool = False,
    quantize: WeightType | None = None,
    group_size: int | None = None,
    keep: Sequence[str] = (),
    calibrate: Samples = (),
    activations: Activations | None = None,
    max_size: int | str | None = None,
    max_loss: float | None = None,
    image: str | None = None,
    mean: float | Sequence[float] = (),
    std: float | Sequence[float] = (),
    runtime: Runtime | None = None,
    channels_last: Sequence[str] = (),
    integer_io: bool = False,
    device: Device | None = None,
    int4_packing: str | None = None,
    genai: bool = False,
    share_state: bool = False,
    constants: Mapping[str, Constant] | None = None,
    deny: Sequence[str] = (),
    warn: Sequence[str] = (),
    ignore: Sequence[str] = (),
    program: str | None = None,
    progress: OnProgress | None = None,
) -> ConvertResult:
    """Writes a model to a .onnx, a .pte, a .tflite or an .aimodel, or raises DoesNotFitError.

    Models by name become the methods of one file. Existing files change only if all goes well.
    An exception from `progress` cancels the call.
    """
    options = _native_options(locals())
    options["checkpoint"] = checkpoint and os.fspath(checkpoint)
    methods = model if isinstance(model, Mapping) else {"": model}
    if weights == "link" and not is_path(model):
        raise Error("weights='link' needs the model to be a file", "save it, and pass its path")
    if os.fspath(output).endswith(".pte") and (rename_inputs or rename_outputs or rename_dims):
        raise Error("renaming is for ONNX: a .pte file has no names")
    with contextlib.ExitStack() as stack:
        result = _native.convert(
            [(*stack.enter_context(opened(each)), name) for name, each in methods.items()],
            encode_path(output),
            **options,
        )
    return require_written(result)


def run(
    model: Source,
    inputs: Mapping[str, Any] | None = None,
    *,
    fix_dims: Mapping[str, int] | None = None,
    program: str | None = None,
    progress: OnProgress | None = None,
) -> dict[str, Any]:
    """Calls a model once in pt2c's own executor, on NumPy arrays by name or else on its example.

    It needs NumPy, and no PyTorch.
    """
    import numpy

    arrays = {name: numpy.asarray(value) for name, value in (inputs or {}).items()}
    tensors = [(name, x.dtype.name, list(x.shape), x.tobytes()) for name, x in arrays.items()]
    options = {"fix_dims": fix_dims, "program": program, "progress": progress}
    with opened(model) as source:
        outputs = _native.run(*source, None if inputs is None else tensors, **options)
    return {
        name: numpy.frombuffer(bytearray(data), dtype).reshape(sizes)
        for name, dtype, sizes, data in outputs
    }


def require_written(result: ConvertResult) -> ConvertResult:
    if not result.files:
        raise DoesNotFitError("the model cannot be converted", diagnostics=result.diagnostics)
    return result


def partition(
    model: Source,
    target: str = "neutron",
    *,
    exclude: Sequence[str] = (),
    fix_dims: Mapping[str, int] | None = None,
    checks: bool = True,
    narrow_float64: bool = False,
    quantize: WeightType | None = None,
    group_size: int | None = None,
    keep: Sequence[str] = (),
    calibrate: Samples = (),
    activations: Activations | None = None,
    max_size: int | str | None = None,
    max_loss: float | None = None,
    image: str | None = None,
    mean: float | Sequence[float] = (),
    std: float | Sequence[float] = (),
    runtime: Runtime | None = None,
    channels_last: Sequence[str] = (),
    integer_io: bool = False,
    device: Device | None = None,
    int4_packing: str | None = None,
    program: str | None = None,
) -> PartitionResult:
    """Which nodes would run on a delegate or an NPU, and why not the others.

    `exclude` names nodes to keep on the CPU. A model that does not convert, or for an NPU is not
    quantised, raises DoesNotFitError.
    """
    options = _native_options(locals())
    with opened(model) as source:
        result = _native.partition(*source, target, **options)
    if any(each.severity == "error" for each in result.diagnostics):
        raise DoesNotFitError("the model cannot be partitioned", diagnostics=result.diagnostics)
    return result
