"""Runs a model on a GPU or an NPU, and tells which of its operators stayed on the CPU.

This needs no PyTorch. The runtimes that run here are LiteRT's GPU accelerator, and ONNX Runtime
with the plug-in for WebGPU or for Qualcomm's NPU, which has a simulator for other machines.
"""

import contextlib
import functools
import importlib
import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

PLUG_INS = {"gpu": "onnxruntime-ep-webgpu", "npu": "onnxruntime-qnn"}
# The simulator must be told which chip it is: a Snapdragon 8 Elite.
_SIMULATED_CHIP = {"soc_model": "69", "htp_arch": "79"}


@dataclass(frozen=True)
class Placement:
    """What a runtime left to the CPU."""

    count: int = 0
    causes: tuple[str, ...] = ()
    """A line for each kind of operator, which starts with its name."""


@functools.cache
def _plug_in(device: str) -> Any:
    import onnxruntime

    plug_in = importlib.import_module(PLUG_INS[device].replace("-", "_"))
    onnxruntime.register_execution_provider_library(
        plug_in.get_ep_name(), plug_in.get_library_path()
    )
    return plug_in


class OnnxAccelerator:
    """`placement` is known after the first call."""

    def __init__(self, path: Path, device: str) -> None:
        import onnxruntime

        plug_in, settings = _plug_in(device), {}
        found = [d for d in onnxruntime.get_ep_devices() if d.ep_name == plug_in.get_ep_name()]
        if not found:
            raise RuntimeError(f"{PLUG_INS[device]} finds no {device.upper()}")
        if device == "npu":
            is_real = found[0].device.type == onnxruntime.OrtHardwareDeviceType.NPU
            settings = {"backend_path": plug_in.get_qnn_htp_path()}
            # By default the CPU quantises the inputs and dequantises the outputs.
            settings["offload_graph_io_quantization"] = "0"
            settings |= {} if is_real else _SIMULATED_CHIP
        self._scratch = tempfile.TemporaryDirectory()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_provider_for_devices(found[:1], settings)
        options.enable_profiling, options.profile_file_prefix = True, f"{self._scratch.name}/run"
        self.session = onnxruntime.InferenceSession(str(path), options, enable_fallback=False)
        self._placement: Placement | None = None

    def run(self, arrays: Sequence[Any]) -> list[Any]:
        given = zip(self.session.get_inputs(), arrays, strict=True)
        feed = {i.name: a.astype(np.int32) if i.type == "tensor(int32)" else a for i, a in given}
        return list(self.session.run(None, feed))

    @property
    def placement(self) -> Placement:
        if self._placement is None:
            events = json.loads(Path(self.session.end_profiling()).read_text())
            on_cpu = {
                event["name"]: event["args"]["op_name"]
                for event in events
                if event["name"].endswith("kernel_time")
                and event["args"]["provider"].startswith("CPU")
            }
            self._placement = Placement(len(on_cpu), tuple(sorted({*on_cpu.values()})))
        return self._placement


@contextlib.contextmanager
def _captured_log() -> Iterator[IO[str]]:
    saved = os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        os.dup2(log.fileno(), 2)
        try:
            yield log
        finally:
            os.dup2(saved, 2)
            os.close(saved)


class LiteRtGpu:
    def __init__(self, path: Path, signature: int = 0, float16: bool = True) -> None:
        from ai_edge_litert.compiled_model import CompiledModel
        from ai_edge_litert.hardware_accelerator import HardwareAccelerator
        from ai_edge_litert.options import GpuOptions, Options

        either = HardwareAccelerator.GPU | HardwareAccelerator.CPU
        options = Options(either, gpu_options=GpuOptions(enforce_f32=not float16))
        # Only the log says what the GPU took.
        with _captured_log() as log:
            self._model = CompiledModel.from_file(str(path), options=options)
            log.seek(0)
            said = log.read()
        self._signature = signature
        count = sum(map(int, re.findall(r"(\d+) operations will run on the CPU", said)))
        causes = re.findall(r"^(?!INFO|WARNING|ERROR)[A-Z_0-9]+: .*", said, re.MULTILINE)
        is_whole = self._model.is_fully_accelerated() and not count
        self.placement = Placement() if is_whole else Placement(count or 1, tuple(causes))

    def run(self, arrays: Sequence[Any]) -> list[Any]:
        inputs = self._model.create_input_buffers(self._signature)
        outputs = self._model.create_output_buffers(self._signature)
        for buffer, array in zip(inputs, arrays, strict=True):
            buffer.write(array.astype(buffer.get_tensor_details()["dtype"]))
        self._model.run_by_index(self._signature, inputs, outputs)
        return [self._read(buffer) for buffer in outputs]

    @staticmethod
    def _read(buffer: Any) -> Any:
        details = buffer.get_tensor_details()
        shape = details["shape"]
        return buffer.read(int(np.prod(shape)), np.dtype(details["dtype"]).type).reshape(shape)
