"""The real runtimes of GPUs, NPUs and microcontrollers, on a machine that has none of those.

They show where each operator runs and what it gives, and nothing of speed. Each is set up on first
use. The GPUs run on Mesa's software Vulkan driver, which needs `micromamba`: Debian 12's is too
old. `onnx-npu` downloads Qualcomm's simulator, whose licence you accept by using it.
"""

import ctypes
import functools
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cache import folder
from converters import pt2c_program
from releases import Release
from worker import Worker

# By the name of its target: the file's extension, and the value of `--device`.
PLACES = {
    "litert-gpu": ("tflite", "gpu"),
    "litert-micro": ("tflite", "micro"),
    "onnx-gpu": ("onnx", "gpu"),
    "onnx-npu": ("onnx", "npu"),
}
_PLUG_INS = {
    "onnx-gpu": Release("onnxruntime-ep-webgpu", "0.5.0"),
    "onnx-npu": Release("onnxruntime-qnn", "2.9.0"),
}


def _vulkan() -> Path:
    prefix = folder("releases") / "vulkan"
    if not (prefix / "lib/libvulkan.so.1").exists():
        packages = ["mesa-lavapipe", "libvulkan-loader"]
        command = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", *packages]
        subprocess.run(command, check=True, capture_output=True)
    return prefix


def environment(place: str) -> dict[str, str]:
    """The variables with which a process finds the place, and pt2c's Python package."""
    paths = [Path(pt2c_program()).with_name("python")]
    paths += [_PLUG_INS[place].site()] if place in _PLUG_INS else []
    variables = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "ORT_DISABLE_TELEMETRY": "1"}
    if place.endswith("gpu"):
        variables |= {
            "VK_DRIVER_FILES": str(next(_vulkan().glob("share/vulkan/icd.d/lvp_icd*.json"))),
            "LD_PRELOAD": str(_vulkan() / "lib/libvulkan.so.1"),
            "ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER": "1",
        }
    return variables


def _enter(place: str) -> None:
    variables = environment(place)
    os.environ |= variables
    sys.path[:0] = variables["PYTHONPATH"].split(os.pathsep)
    if library := variables.get("LD_PRELOAD"):
        ctypes.CDLL(library)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)


def _on_microcontroller(path: Path, calls: Sequence[Sequence[Any]]) -> list[list[Any]]:
    from ai_edge_litert.schema_py_generated import Model
    from tflite_micro.python.tflite_micro.runtime import Interpreter

    count = Model.GetRootAs(path.read_bytes()).Subgraphs(0).OutputsLength()
    model, results = Interpreter.from_file(str(path), arena_size=1 << 26), []
    for arrays in calls:
        for at, array in enumerate(arrays):
            model.set_input(array.astype(model.get_input_details(at)["dtype"]), at)
        model.invoke()
        results.append([model.get_output(at) for at in range(count)])
    return results


def _run(place: str, path: Path, calls: Sequence[Sequence[Any]], float16: bool) -> Any:
    if place == "litert-micro":
        return _on_microcontroller(path, calls), 0, ()
    from pt2c._verify.accelerators import LiteRtGpu, OnnxAccelerator

    to, device = PLACES[place]
    model = OnnxAccelerator(path, device) if to == "onnx" else LiteRtGpu(path, float16=float16)
    results = [model.run(arrays) for arrays in calls]
    return results, model.placement.count, model.placement.causes


@functools.cache
def _process(place: str) -> Worker:
    return Worker(timeout=900, set_up=functools.partial(_enter, place))


def run_at(
    place: str, path: Path, *calls: Sequence[Any], float16: bool = False
) -> tuple[list[list[Any]], int, tuple[str, ...]]:
    """The outputs of each call, how many operators ran on the CPU, and the runtime's reasons."""
    try:
        return _process(place).call(_run, place, path.absolute(), calls, float16)  # type: ignore[no-any-return]
    finally:
        # On WebGPU, ONNX Runtime can give wrong values for a process's second model.
        if place == "onnx-gpu":
            _process(place).finish()
