"""The two converters that can be judged: pt2c, and PyTorch's own tools (the peer)."""

import contextlib
import functools
import io
import json
import os
import subprocess
from pathlib import Path
from typing import Any

PORTABLE = "portable.pte"
# For `pt2c run`, which takes the archive itself.
EXECUTOR = "run"
TARGETS = ("onnx", "pte", PORTABLE, "tflite", "aimodel", EXECUTOR)


class Refused(Exception):
    """The converter read the model and said no."""


def pt2c_program() -> str:
    """$PT2C, or else the release build. A path is made absolute, so callers may change folder."""
    program = os.environ.get("PT2C") or str(Path(__file__).parents[2] / "build/release/pt2c")
    return os.path.abspath(program) if os.sep in program else program


def ask_pt2c(*argv: object) -> Any:
    """A command's answer in JSON, whether or not the model fits."""
    command = [pt2c_program(), *map(str, argv), "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"{' '.join(command)} exited with {done.returncode}: {done.stderr}")
    return json.loads(done.stdout)


def flags_for(out: Path) -> list[str]:
    """A name that ends in `.portable.pte` asks for a program with no delegate."""
    return ["--delegate", "none"] if out.name.endswith(PORTABLE) else []


def convert_with_pt2c(archive: Path, out: Path, opset: int | None = None) -> str:
    """Returns the warnings."""
    if out.suffix[1:] == EXECUTOR:
        out.symlink_to(archive)
        return ""
    command = [pt2c_program(), "convert", str(archive), "-o", str(out)]
    command += ["--opset", str(opset)] if opset else []
    command += flags_for(out)
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    if done.returncode == 1:
        raise Refused(done.stderr + done.stdout)
    if done.returncode or "W0309" in done.stderr:
        raise RuntimeError(f"pt2c exited with {done.returncode}: {done.stderr}")
    return done.stderr


@functools.cache
def keep_peer_tables() -> None:
    """PyTorch builds the same tables for each model, which is most of its time on a small one.

    Benchmarks leave that as it is.
    """
    from torch._export import utils
    from torch.onnx._internal.exporter._registration import ONNXRegistry

    ONNXRegistry.from_torchlib = staticmethod(functools.cache(ONNXRegistry.from_torchlib))
    utils._materialize_cpp_cia_ops = functools.cache(utils._materialize_cpp_cia_ops)


def _lowered(program: Any, delegates: bool) -> Any:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.backends.xnnpack.utils import configs
    from executorch.exir import to_edge, to_edge_transform_and_lower

    if not delegates:
        return to_edge(program)
    return to_edge_transform_and_lower(
        program,
        partitioner=[XnnpackPartitioner()],
        transform_passes=configs.get_transform_passes(),
        compile_config=configs.get_xnnpack_edge_compile_config(skip_dim_order=False),
    )


def convert_with_peer(archive: Path, out: Path, opset: int | None = None) -> str:
    import torch
    import torch.ao.quantization.fx._decomposed  # Lets quantised archives load.
    import transformers.integrations.moe  # noqa: F401  And those with experts.
    from coreai_runtime import convert_with_apple
    from runtimes import load_executorch_kernels

    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            program = torch.export.load(archive)
            if out.suffix == ".onnx":
                torch.onnx.export(program, (), out, opset_version=opset, verbose=False)
            elif out.suffix == ".aimodel":
                convert_with_apple(program, out)
            else:
                load_executorch_kernels()
                out.write_bytes(_lowered(program, not flags_for(out)).to_executorch().buffer)
    except ImportError:
        raise
    except Exception as error:
        raise Refused(str(error.__cause__ or error)) from error
    return ""
