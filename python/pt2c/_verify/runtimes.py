"""The converted model in its runtime, by the conventions of docs/onnx.md and executorch.md."""

import ctypes
import importlib
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram

from pt2c._signature import is_frozen, own_outputs, user_input_values, user_inputs
from pt2c._verify.comparing import as_converted
from pt2c._verify.original import Expected, Original
from pt2c._verify.text import first_line
from pt2c.errors import Error

Pair = tuple[str, Any, Any, float]
"""An output's name, its value in the runtime and in PyTorch, and its quantisation step."""

UPDATED = "_updated"
QUANTIZED = "pt2c.quantized"
DEVICE = "pt2c.device"


class Mismatch(Exception):
    """The converted model does not take or give what the original does."""


def narrowed(tensor: torch.Tensor) -> torch.Tensor:
    """For an int32 input. A model for a device has those in place of int64."""
    return tensor.int() if tensor.dtype == torch.int64 else tensor


def named_pairs(
    got: dict[str, torch.Tensor], inputs: dict[int, str], expected: Expected, original: Original
) -> Iterator[Pair]:
    """For a runtime that gives the model's own outputs, and then each mutated input by name."""
    steps = original.quantisation_steps()
    own = [pair for pair in zip(expected.outputs, steps, strict=True) if pair[0] is not None]
    if len(got) < len(own):
        raise Mismatch(f"it gives {len(got)} outputs, and the original {len(own)}")
    for (name, value), (want, step) in zip(got.items(), own, strict=False):
        yield name, value, want, step
    for position, want in expected.inputs.items():
        name = inputs[position] + UPDATED
        if name not in got:
            raise Mismatch(f"it has no output {name}")
        yield name, got[name], want, 0.0


def _to_ort(tensor: torch.Tensor) -> Any:
    """By way of its bits, since NumPy has neither bfloat16 nor float8."""
    import numpy
    import onnx
    import onnxruntime

    dtype = numpy.dtype(str(tensor.dtype).removeprefix("torch."))
    bits = tensor.view(getattr(torch, f"int{8 * tensor.itemsize}")).numpy()
    number = onnx.helper.np_dtype_to_tensor_dtype(dtype)
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, number)


def _from_ort(value: Any) -> torch.Tensor:
    import onnx

    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.element_type())
    tensor = torch.empty(value.shape(), dtype=getattr(torch, dtype.name))
    if tensor.numel():
        ctypes.memmove(tensor.data_ptr(), value.data_ptr(), tensor.nbytes)
    return tensor


def run_session(session: Any, inputs: dict[str, Any]) -> dict[str, torch.Tensor]:
    # The runtime reads these in place.
    tensors = {name: as_converted(value) for name, value in inputs.items()}
    for each in session.get_inputs():
        if each.type == "tensor(int32)" and each.name in tensors:
            tensors[each.name] = narrowed(tensors[each.name])
        if each.type == "tensor(float16)" and each.name in tensors:
            tensors[each.name] = tensors[each.name].half()
    feed = {name: _to_ort(tensor) for name, tensor in tensors.items()}
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, map(_from_ort, session.run_with_ort_values(names, feed)), strict=True))


class OnnxRuntime:
    keeps_state = False

    def __init__(self, path: Path, program: ExportedProgram, edited: Any = None) -> None:
        """`edited` is a ModelProto to run in place of the file's, node by node as it stands."""
        try:
            self._session = self._load(path, edited)
        except Exception as error:
            raise Error(f"ONNX Runtime cannot load {path}: {first_line(error)}") from error
        self._arguments = user_inputs(program)
        positions = [i for i, each in enumerate(self._arguments) if not is_frozen(each)]
        self._inputs = dict(zip(positions, self._session.get_inputs(), strict=False))
        self._counts = len(self._session.get_inputs()), len(positions)

    def _load(self, path: Path, edited: Any) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = torch.get_num_threads()
        if edited is not None:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            folder = "session.model_external_initializers_file_folder_path"
            options.add_session_config_entry(folder, str(path.absolute().parent))
        model = str(path) if edited is None else edited.SerializeToString()
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def mark(self, name: str) -> str | None:
        """What the file says of an option that it was converted with."""
        return self._session.get_modelmeta().custom_metadata_map.get(name)  # type: ignore[no-any-return]

    def aliases(self) -> dict[str, str]:
        return {each.name: self._arguments[i].name for i, each in self._inputs.items()}

    def size_limits(self) -> Iterator[tuple[int, int, int, bool]]:
        """An input's position, an axis, its largest size, and whether that is the only one."""
        for position, each in self._inputs.items():
            for axis, size in enumerate(each.shape or ()):
                if isinstance(size, int):
                    yield position, axis, size, True

    def reset(self) -> None:
        """Each call starts from the saved state anyway."""

    def run(self, inputs: list[Any]) -> dict[str, torch.Tensor]:
        if self._counts[0] != self._counts[1]:
            raise Mismatch("it takes {} inputs, and the original {}".format(*self._counts))
        return run_session(
            self._session, {each.name: inputs[i] for i, each in self._inputs.items()}
        )

    def pairs(self, inputs: list[Any], expected: Expected, original: Original) -> Iterator[Pair]:
        got = list(self.run(inputs).items())
        steps = original.quantisation_steps()
        own = [pair for pair in zip(expected.outputs, steps, strict=True) if pair[0] is not None]
        if len(got) < len(own):
            raise Mismatch(f"it gives {len(got)} outputs, and the original {len(own)}")
        for (name, value), (want, step) in zip(got, own, strict=False):
            yield name, value, want, step

        written = expected.state | {self._inputs[i].name: x for i, x in expected.inputs.items()}
        unwritten = {each.name: inputs[i] for i, each in self._inputs.items()}
        for name, value in got[len(own) :]:
            target = name.removesuffix(UPDATED)
            want = written.pop(target, unwritten.get(target, original.weight(target)))
            if want is None:
                raise Mismatch(f"it has an output {name}, which the original lacks")
            yield name, value, want, 0.0
        if written:
            raise Mismatch(f"it has no output {next(iter(written))}{UPDATED}")


def _mentions(path: Path, name: bytes) -> bool:
    if path.stat().st_size == 0:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(name) >= 0


def load_pte(path: Path) -> Any:
    # The kernels link against the runtime, so it comes first.
    runtime = importlib.import_module("executorch.runtime").Runtime
    importlib.import_module("executorch.extension.pybindings.portable_lib")
    importlib.import_module("executorch.kernels.quantized")
    if _mentions(path, b"llama::"):  # This import takes seconds.
        importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
    data = path.with_suffix(".ptd")
    return runtime.get().load_program(path, data_path=data if data.exists() else None)


def _as_complex_if(original: Any, pairs: torch.Tensor) -> torch.Tensor:
    return torch.view_as_complex(pairs) if torch.as_tensor(original).is_complex() else pairs


class ExecuTorchRuntime:
    keeps_state = True

    def __init__(self, path: Path, program: ExportedProgram, method: str | None = None) -> None:
        self._arguments = user_inputs(program)
        self.path, self._method_name = path, method or "forward"
        self._dynamic_axes = {
            (position, axis)
            for position, traced in enumerate(user_input_values(program))
            for axis, size in enumerate(getattr(traced, "shape", ()))
            if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol
        }
        self._output_names = [each.name or "output" for each in own_outputs(program)]
        try:
            self.reset()
        except Error:
            raise
        except Exception as error:
            raise Error(f"ExecuTorch cannot load {path}: {first_line(error)}") from error

    def mark(self, name: str) -> str | None:
        if name not in self._program.method_names:
            return None
        return str(self._program.load_method(name).execute([])[0])

    def aliases(self) -> dict[str, str]:
        return {}

    def size_limits(self) -> Iterator[tuple[int, int, int, bool]]:
        metadata = self._method.metadata
        for position, each in enumerate(self._arguments[: metadata.num_inputs()]):
            if not is_frozen(each):
                for axis, size in enumerate(metadata.input_tensor_meta(position).sizes()):
                    yield position, axis, size, False

    def reset(self) -> None:
        self._program = load_pte(self.path)
        if self._method_name not in self._program.method_names:
            raise Error(
                f"{self.path} has no method {self._method_name}",
                f"give one of these to --method: {', '.join(sorted(self._program.method_names))}",
            )
        self._method = self._program.load_method(self._method_name)

    def conversion_options(self) -> dict[str, Any]:
        """Those that the file shows."""
        return {
            "delegate": "xnnpack" if _mentions(self.path, b"XnnpackBackend") else "none",
            "max_dims": {
                f"{self._arguments[position].name}:{axis}": size
                for position, axis, size, _ in self.size_limits()
                if (position, axis) in self._dynamic_axes
            },
        }

    def run(self, inputs: list[Any]) -> list[Any]:
        # The runtime keeps pointers into these until its outputs have been copied.
        self._given = [
            value if is_frozen(each) else _as_complex_if(value, as_converted(value))
            for each, value in zip(self._arguments, inputs, strict=True)
        ]
        return list(self._method.execute(self._given))

    def pairs(self, inputs: list[Any], expected: Expected, original: Original) -> Iterator[Pair]:
        got = self.run(inputs)
        names = [self._arguments[i].name + UPDATED for i in expected.inputs] + self._output_names
        wanted = [*expected.inputs.values(), *expected.outputs]
        steps = [0.0] * len(expected.inputs) + original.quantisation_steps()
        if len(got) != len(wanted):
            raise Mismatch(f"it gives {len(got)} outputs, and the original {len(wanted)}")
        for name, value, want, step in zip(names, got, wanted, steps, strict=True):
            if (value is None) != (want is None):
                raise Mismatch(f"{name} is None in only one of the two")
            if want is not None:
                yield name, value, want, step
