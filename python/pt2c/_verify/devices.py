"""`verify --on`: the converted model on a GPU or an NPU."""

import importlib.util
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram

from pt2c._verify.accelerators import PLUG_INS, LiteRtGpu, OnnxAccelerator, Placement
from pt2c._verify.litert import LiteRt
from pt2c._verify.runtimes import OnnxRuntime
from pt2c.errors import Error

FLOAT16_TOLERANCE = 5e-2


class OnnxOnDevice(OnnxRuntime):
    def __init__(self, path: Path, program: ExportedProgram, device: str) -> None:
        if importlib.util.find_spec(PLUG_INS[device].replace("-", "_")) is None:
            raise Error(
                f"verify --on {device} needs {PLUG_INS[device]}, which this Python lacks",
                f"run `pip install {PLUG_INS[device]}`",
            )
        self._device = device
        super().__init__(path, program)

    def _load(self, path: Path, edited: Any) -> Any:
        self._accelerator = OnnxAccelerator(path, self._device)
        return self._accelerator.session

    def placement(self) -> Placement:
        return self._accelerator.placement


class LiteRtOnGpu(LiteRt):
    def reset(self) -> None:
        super().reset()
        self._accelerator = LiteRtGpu(self.path, self._signature.index)

    def _call(self, feed: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        arrays = [feed[name].detach().contiguous().numpy() for name in self._taken]
        results = map(torch.as_tensor, self._accelerator.run(arrays))
        return dict(zip(self._given, results, strict=True))

    def placement(self) -> Placement:
        return self._accelerator.placement


def on_device(
    path: Path, program: ExportedProgram, method: str | None, device: str
) -> OnnxOnDevice | LiteRtOnGpu:
    if device not in PLUG_INS:
        raise Error(f"there is no device `{device}` to run on", "use gpu or npu")
    if path.suffix == ".onnx":
        return OnnxOnDevice(path, program, device)
    if (path.suffix, device) == (".tflite", "gpu"):
        return LiteRtOnGpu(path, program, method)
    raise Error(f"no runtime here runs a {path.suffix} file on the {device.upper()}")


def placement_text(placement: Placement, device: str) -> str:
    if not placement.count:
        return f"every operator ran on the {device.upper()}"
    plural = "s" * (placement.count != 1)
    lines = [
        f"{placement.count} operator{plural} ran on the CPU, and any others on the {device.upper()}"
    ]
    return "\n".join(lines + [f"  {cause}" for cause in placement.causes])
