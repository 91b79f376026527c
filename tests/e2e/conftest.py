"""Gives each test a folder of its own and the same random numbers."""

import os
import shutil
import sys
from pathlib import Path

import pytest
import torch
from converters import pt2c_program

pytest.register_assert_rewrite("support")


def pytest_sessionstart():
    if not shutil.which(pt2c_program()):
        pytest.exit(f"no program at {pt2c_program()}: build it, or set PT2C", returncode=2)
    torch.set_num_threads(1)
    # `make python-module` builds the package beside the program. Child processes need it too.
    package = str(Path(pt2c_program()).with_name("python"))
    sys.path.insert(0, package)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [package, os.getenv("PYTHONPATH")]))
    os.environ["PT2C_PYTHON"] = sys.executable


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    # A relative $PT2C must be resolved before the folder changes.
    monkeypatch.setenv("PT2C", pt2c_program())
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
