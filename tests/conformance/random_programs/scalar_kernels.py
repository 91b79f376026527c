"""A second opinion from eager PyTorch, whose rounding errors depend on the processor.

A norm of one element is 0, and its scalar kernel says so. With fused multiply-add it gives the
rounding error of a product, which is then all that the output holds.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cache import Entry
from converters import convert_with_pt2c, pt2c_program

VERIFY = "import pt2c, sys; print(pt2c.verify(*sys.argv[1:]).ok)"


def _verdict(archive: Path, out: Path, **environment: str) -> str:
    """In a process of its own, since PyTorch chooses its kernels once."""
    environment["PYTHONPATH"] = str(Path(pt2c_program()).with_name("python"))
    command = [sys.executable, "-c", VERIFY, archive, out]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True
    ).stdout.strip()


def agrees_only_with_scalar_kernels(entry: Entry, to: str, opset: int | None) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, f"model.{to}")
        convert_with_pt2c(entry.archive, out, opset)
        as_usual = _verdict(entry.archive, out)
        on_scalar_kernels = _verdict(entry.archive, out, ATEN_CPU_CAPABILITY="default")
    return (as_usual, on_scalar_kernels) == ("False", "True")
