"""A second opinion from eager PyTorch, whose rounding errors depend on the processor.

A norm of one element is 0, and its scalar kernel says so. With fused multiply-add it gives the
rounding error of a product, which is then all that the output holds.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from cache import Entry

from random_programs import SUITE

SCALAR_KERNELS = {"ATEN_CPU_CAPABILITY": "default"}


def _contents(archive: Path) -> list[bytes]:
    """The graph, the weights and the inputs."""
    with zipfile.ZipFile(archive) as opened:
        names = [name for name in opened.namelist() if "/models/" in name or "/data/" in name]
        return [opened.read(name) for name in sorted(names)]


def passes_on_scalar_kernels(entry: Entry, to: str, opset: int | None) -> bool:
    """Judges the same program again, in a process that keeps PyTorch off vector instructions."""
    if SCALAR_KERNELS.items() <= os.environ.items():
        return False
    command = [sys.executable, "-m", SUITE, "--seeds", entry.name, "--to", to]
    command += ["--opset", str(opset)] if opset else []
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | SCALAR_KERNELS | {"ACCEPTANCE_CACHE": cache}
        if subprocess.run(command, env=environment, capture_output=True).returncode:
            return False
        (again,) = Path(cache).rglob(entry.archive.name)
        return _contents(again) == _contents(entry.archive)
