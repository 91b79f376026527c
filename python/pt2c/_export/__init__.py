"""`export`, which stands in for `torch.onnx.export`."""

from __future__ import annotations

import contextlib
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from pt2c._api import Runtime, WeightType
from pt2c._custom_ops import with_schemas
from pt2c._export.program import TARGETS, OnnxProgram, extension_of
from pt2c._source import StrPath, is_exported_program
from pt2c.errors import ConversionWarning, Error

__all__ = ["OnnxProgram", "export"]

_WEIGHTS_AS_INPUTS = (
    "to feed the weights as inputs, export a module whose forward(x, weights) returns "
    "torch.func.functional_call(model, weights, x); to keep them out of the model's file, "
    "pass external_data=True"
)

# Options of torch.onnx.export that pt2c has no use for: the values that ask for nothing, and what
# to do about the others.
_FIXED_OPTIONS: dict[str, tuple[tuple[object, ...], str]] = {
    "autograd_inlining": ((True,), ""),
    "custom_opsets": ((None, {}), "each custom domain has version 1"),
    "custom_translation_table": (
        (None, {}),
        'for one ONNX node, pass custom_ops={"mylib::op": "domain::Node"}; for several, write the '
        "function in PyTorch, and export program.run_decompositions({op: function})",
    ),
    "do_constant_folding": ((True, False), ""),
    "dump_exported_program": ((False,), "the result has it as .exported_program"),
    "export_modules_as_functions": ((False,), ""),
    "export_params": ((True,), _WEIGHTS_AS_INPUTS),
    "fallback": ((False,), ""),
    "keep_initializers_as_inputs": ((None, False), _WEIGHTS_AS_INPUTS),
    "operator_export_type": (("ONNX",), ""),
    "optimize": ((True, False), ""),
    "profile": ((False,), ""),
    "report": ((False,), "see `pt2c report`"),
    "training": (("EVAL", "PRESERVE"), "call model.train() instead"),
}


def _plain(value: object) -> object:
    """The name of a member of one of PyTorch's enumerations, and else the value."""
    return getattr(value, "name", value)


def _check_fixed_options(options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if name not in _FIXED_OPTIONS:
            raise TypeError(f"export() got an unexpected keyword argument {name!r}")
        harmless, advice = _FIXED_OPTIONS[name]
        if _plain(value) not in harmless:
            raise Error(f"pt2c.export cannot honour {name}={value!r}", advice)


def export(
    model: Any,
    args: Any = (),
    f: StrPath | IO[bytes] | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    external_data: bool | None = None,
    dynamic_shapes: Any = None,
    dynamic_axes: Mapping[str, Mapping[int, str] | Sequence[int]] | None = None,
    custom_ops: Mapping[str, str] | None = None,
    checks: bool = True,
    signed_weights: bool = False,
    narrow_float64: bool = False,
    quantize: WeightType | None = None,
    group_size: int | None = None,
    keep: Sequence[str] = (),
    runtime: Runtime | None = None,
    max_dims: Mapping[str, int] | None = None,
    verify: bool = False,
    verbose: bool | None = None,
    dynamo: bool = True,
    artifacts_dir: StrPath = ".",
    **options: object,
) -> OnnxProgram:
    """Exports a module or an ExportedProgram, with `torch.onnx.export`'s arguments.

    A name that ends in .pte, .tflite or .aimodel gets that format, and any other ONNX.
    An option that pt2c cannot honour raises Error, and a model that it cannot convert raises
    DoesNotFitError. Without `external_data`, weights go to a second file only past 2 GB.
    """
    _check_fixed_options(options)
    if isinstance(input_names, str) or isinstance(output_names, str):
        raise TypeError("input_names and output_names are lists of names")
    try:
        from pt2c._export import capture, dynamic, fallback, naming, small_sizes
    except ModuleNotFoundError as error:
        raise Error(f"pt2c.export needs PyTorch: {error}", "pip install torch") from error

    input_names, output_names = list(input_names or ()), list(output_names or ())
    input_axes = {k: v for k, v in (dynamic_axes or {}).items() if k not in output_names}
    output_axes = {k: v for k, v in (dynamic_axes or {}).items() if k in output_names}
    if input_axes and dynamic_shapes is not None:
        raise Error("dynamic_shapes and dynamic_axes both describe the inputs", "give only one")
    # PyTorch's older exporter switches to evaluation unless it is told otherwise.
    in_eval_mode = _plain(options.get("training", "PRESERVE" if dynamo else "EVAL")) == "EVAL"

    call = capture.Call.of(model, args, kwargs, in_signature_order=bool(input_axes) or not dynamo)
    if input_axes:
        axes = dynamic.from_dynamic_axes(call, input_axes, input_names)
    else:
        axes = dynamic.from_dynamic_shapes(call, dynamic_shapes)
    program, branches = model, []
    if not is_exported_program(model):
        shapes = dynamic.for_torch(call, axes) if input_axes else dynamic.unnamed(dynamic_shapes)
        with capture.evaluating(model) if in_eval_mode else contextlib.nullcontext():
            program = capture.capture(model, call, shapes)
            branches = small_sizes.guard_small_sizes(model, program, call)

    folder = tempfile.TemporaryDirectory(prefix="pt2c-")
    try:
        settings = {
            "opset": opset_version,
            "custom_ops": with_schemas(custom_ops, program),
            "checks": checks,
            "signed_weights": signed_weights,
            "narrow_float64": narrow_float64,
            "quantize": quantize,
            "group_size": group_size,
            "keep": keep,
            "runtime": runtime,
            "max_dims": max_dims,
            "int4_packing": capture.int4_packing(),
        }
        program, archive, remarks = fallback.make_convertible(
            program, Path(folder.name), TARGETS[extension_of(f)], settings
        )
        names = naming.DimensionNames(program)
        names.give_to_inputs(call, axes)
        names.give_to_outputs(output_names, output_axes)
        renames = {
            "rename_inputs": {str(i): name for i, name in enumerate(input_names)},
            "rename_outputs": {str(i): name for i, name in enumerate(output_names)},
            "rename_dims": names.by_symbol,
        }
        result = OnnxProgram(program, archive, folder, settings | renames)
        for remark in branches + remarks + names.remarks:
            warnings.warn(remark, ConversionWarning, stacklevel=2)
        if verify:
            result._verify(call.args, call.kwargs, extension_of(f))
        if f is not None:
            written = result.save(f, external_data=external_data)
            if verbose:
                opset = f", opset {written.opset}" if written.opset else ""
                print(f"wrote {f}: {written.node_count} nodes{opset}")
    except BaseException:
        folder.cleanup()
        raise
    return result
