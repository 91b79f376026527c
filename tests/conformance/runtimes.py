"""Loads a converted model into its real runtime. Only ExecuTorch needs PyTorch for that."""

import ctypes
import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from coreai_runtime import Function
from executor import run_in_executor
from recording import Array, as_pairs
from releases import Release

Model = Callable[[list[Array]], list[Array]]

# The one that this process uses in place of what is installed.
_release: Release | None = None


def use_release(release: Release) -> None:
    """For a process that has not loaded that runtime yet."""
    global _release
    _release = release
    sys.path.insert(0, str(release.site()))


def onnx_session(path: Path, threads: int = 1, integer_fusions: bool = True) -> Any:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    if not integer_fusions:
        options.add_session_config_entry("session.disable_quant_qdq", "1")
    return ort.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


def _run_beyond_numpy(session: Any, feed: dict[str, Array]) -> list[Array]:
    """Passes raw bytes, since `session.run` does not take bfloat16 or every float8."""
    import onnxruntime as ort
    from onnx.helper import np_dtype_to_tensor_dtype, tensor_dtype_to_np_dtype

    bits = {name: a.view(f"u{a.itemsize}") for name, a in feed.items()}
    values = {
        name: ort.OrtValue.ortvalue_from_numpy_with_onnx_type(
            bits[name], np_dtype_to_tensor_dtype(a.dtype)
        )
        for name, a in feed.items()
    }
    outputs = []
    for value in session.run_with_ort_values(None, values):
        out = np.empty(value.shape(), tensor_dtype_to_np_dtype(value.element_type()))
        if out.size:
            ctypes.memmove(out.ctypes.data, value.data_ptr(), out.nbytes)
        outputs.append(out)
    return outputs


def _load_onnx(path: Path) -> Model:
    import onnx

    onnx.checker.check_model(str(path), full_check=True)
    session = onnx_session(path)
    names = [i.name for i in session.get_inputs()]
    types = [value.type for value in session.get_inputs() + session.get_outputs()]
    beyond_numpy = any("bfloat" in t or "float8" in t for t in types)

    def run(inputs: list[Array]) -> list[Array]:
        feed = {name: as_pairs(a) for name, a in zip(names, inputs, strict=False)}
        if beyond_numpy:
            return _run_beyond_numpy(session, feed)
        return [np.asarray(out) for out in session.run(None, feed)]

    return run


def load_executorch_kernels() -> None:
    # Each links against the one before it.
    for module in (
        "torch",
        "executorch.extension.pybindings.portable_lib",
        "executorch.kernels.quantized",
    ):
        importlib.import_module(module)


def _pte_method(path: Path) -> Callable[[list[Any]], list[Any]]:
    load_executorch_kernels()
    if b"llama::" in path.read_bytes():  # This import takes seconds.
        importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
    from executorch.runtime import Runtime

    program = Runtime.get().load_program(path)
    return lambda tensors: program.load_method("forward").execute(tensors)


def _load_pte(path: Path) -> Model:
    if _release:
        from executorch_module import Module

        return Module(path, _release)
    import torch
    from tensors import to_real_array, to_tensor

    method = _pte_method(path)

    def run(inputs: list[Array]) -> list[Array]:
        # The runtime keeps pointers into these until its outputs have been copied.
        tensors = [to_tensor(a) for a in inputs]
        return [to_real_array(torch.as_tensor(out)) for out in method(tensors) if out is not None]

    return run


def litert_interpreter(path: Path, kernels: str = "AUTO") -> Any:
    """`kernels` names an OpResolverType. The default one hands what it can to XNNPACK."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    resolver = OpResolverType[kernels]
    return Interpreter(str(path), num_threads=1, experimental_op_resolver_type=resolver)


def load_tflite(path: Path, kernels: str = "AUTO") -> Model:
    model = litert_interpreter(path, kernels)
    slots = [each["index"] for each in model.get_input_details()]

    def run(inputs: list[Array]) -> list[Array]:
        feed = dict(zip(slots, map(as_pairs, inputs), strict=False))
        for slot, array in feed.items():
            model.resize_tensor_input(slot, array.shape, strict=True)
        model.allocate_tensors()
        for slot, array in feed.items():
            model.set_tensor(slot, array)
        model.invoke()
        # Python's `get_tensor` refuses an empty one.
        return [
            np.asarray(model.get_tensor(each["index"]))
            if each["shape"].all()
            else np.empty(each["shape"], each["dtype"])
            for each in model.get_output_details()
        ]

    return run


def load_model(path: Path) -> Model:
    """Checks and loads a converted model, or an archive for pt2c's executor."""
    if path.suffix == ".run":
        return functools.partial(run_in_executor, path)
    if path.suffix == ".aimodel":
        return Function(path)
    if path.suffix == ".tflite":
        return load_tflite(path)
    return _load_pte(path) if path.suffix == ".pte" else _load_onnx(path)


def run_model(path: Path, calls: list[list[Array]]) -> list[list[Array]]:
    """The outputs of each call, made from the model's saved state."""
    if path.suffix != ".onnx":  # A loaded program keeps its state from call to call.
        return [load_model(path)(inputs) for inputs in calls]
    model = load_model(path)
    return [model(inputs) for inputs in calls]
