"""What cannot be converted is named, with the right exit code, and spoils no output."""

import inspect
import re
import zipfile
from pathlib import Path

import pytest
import torch
from support import SAMPLE, assert_refused, convert, run_pt2c, save
from torch import nn


# Custom operators, because no later version of pt2c will have a rule for them.
@torch.library.custom_op("example::first", mutates_args=())
def first(x: torch.Tensor) -> torch.Tensor:
    return x + 1


@torch.library.custom_op("example::second", mutates_args=())
def second(x: torch.Tensor) -> torch.Tensor:
    return x * 2


first.register_fake(torch.empty_like)
second.register_fake(torch.empty_like)


class Unsupported(nn.Module):
    def forward(self, x):
        y = torch.ops.example.first(x)
        return torch.ops.example.second(y.relu())


def write_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("notes.txt", "no model here")


def write_torchscript(path):
    torch.jit.save(torch.jit.trace(nn.Linear(2, 2), torch.ones(2)), path)


# How to make each file, and what the message must say about it.
UNREADABLE = {
    "missing": (lambda path: None, "no such file|does not exist|not found"),
    "folder": (Path.mkdir, "directory|folder"),
    "empty": (Path.touch, "empty"),
    "truncated": (lambda path: path.write_bytes(SAMPLE.read_bytes()[:9000]), "truncated"),
    "text": (lambda path: path.write_text("no model here\n" * 20), r"not a .*(pt2|zip)"),
    "other_zip": (write_zip, r"not a .*pt2|no exported program"),
    "checkpoint": (
        lambda path: torch.save(nn.Linear(2, 2).state_dict(), path),
        r"torch\.save.*torch\.export\.save",
    ),
    "torchscript": (write_torchscript, r"torchscript.*torch\.export\.save"),
}


def test_one_run_names_every_operator_at_the_users_line():
    start = inspect.getsourcelines(Unsupported.forward)[1]
    lines = [f"test_bad_input.py:{start + offset}" for offset in (1, 2)]
    operators = ["example::first", "example::second"]
    assert_refused(Unsupported(), torch.randn(3), mentions=operators + lines)


@pytest.mark.parametrize(
    "command", [["convert", "-o", "out.onnx"], ["inspect"]], ids=lambda c: c[0]
)
@pytest.mark.parametrize("kind", UNREADABLE)
def test_unreadable_file(kind, command):
    make, cause = UNREADABLE[kind]
    make(Path("input.pt2"))
    done = run_pt2c(*command, "input.pt2")
    assert done.returncode == 2, done.stderr
    assert "input.pt2" in done.stderr
    assert re.search(cause, done.stderr, re.IGNORECASE | re.DOTALL), done.stderr
    assert not done.stdout
    assert not Path("out.onnx").exists()


@pytest.mark.parametrize(
    "argv",
    [
        ["frobnicate"],
        ["convert", SAMPLE],
        ["convert", SAMPLE, "-o", "out.txt"],
        ["convert", SAMPLE, "-o", "out.onnx", "--weights", "somewhere"],
        ["convert", SAMPLE, "-o", "out.onnx", "--opset", "new"],
        ["convert", SAMPLE, "-o", "no/such/folder/out.onnx"],
        ["inspect", SAMPLE, "--format", "yaml"],
    ],
    ids=lambda argv: " ".join(a for a in argv if isinstance(a, str)),
)
def test_wrong_usage(argv):
    done = run_pt2c(*argv)
    assert done.returncode == 2, done.stderr
    assert done.stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize("weights", ["embed", "external"])
@pytest.mark.parametrize("status", [1, 2], ids=["refused", "unreadable"])
def test_failed_run_leaves_the_output(status, weights):
    folder = Path("output")
    folder.mkdir()
    out = convert(
        save(nn.Linear(64, 64), [torch.randn(64)]), folder / "a.onnx", "--weights", weights
    )
    before = {path: path.read_bytes() for path in folder.iterdir()}

    bad = save(Unsupported(), [torch.randn(3)])
    if status == 2:
        bad.write_bytes(bad.read_bytes()[:-100])
    assert run_pt2c("convert", bad, "-o", out, "--weights", weights).returncode == status
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_no_colour_off_a_terminal():
    assert "\x1b" not in assert_refused(Unsupported(), torch.randn(3), mentions="error")
