"""The functions of the Python module."""

import collections
import json
import os
import pickle
import pty
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import torch.ao.quantization.fx._decomposed
from converters import pt2c_program
from support import SAMPLE, assert_computes, convert, run_pt2c, save
from torch import nn, randn

import pt2c


@pytest.fixture
def unconvertible():
    return save(torch.linalg.eigvals, (randn(2, 2),))


def test_importing_needs_neither_torch_nor_numpy_and_leaves_signals_alone():
    script = f"""
import re, sys
handlers = lambda: re.findall(r"Sig(?:Cgt|Ign|Blk):.*", open("/proc/self/status").read())
import threading; threading.Thread().start()  # The C library claims signals for its first thread.
before = handlers()
import pt2c
pt2c.convert({str(SAMPLE)!r}, "out.onnx")
assert not {{"torch", "numpy"}} & set(sys.modules)
assert handlers() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("suffix", [".onnx", ".pte"])
def test_a_path_bytes_and_a_program_give_the_bytes_of_the_command(suffix):
    program = torch.export.export(nn.Linear(3, 2).eval(), (randn(4, 3),))
    torch.export.save(program, "model.pt2")
    expected = convert(Path("model.pt2"), Path("command" + suffix)).read_bytes()
    for model in ("model.pt2", Path("model.pt2"), Path("model.pt2").read_bytes(), program):
        (file,) = pt2c.convert(model, "module" + suffix).files
        assert (Path(file.path).read_bytes(), file.bytes) == (expected, len(expected))
        os.remove(file.path)


def test_a_program_may_return_types_that_pytorch_cannot_save():
    Result = collections.namedtuple("Result", "low high")

    class Bounds(nn.Module):
        def forward(self, x):
            return Result(x.min(), x.max())

    pt2c.convert(torch.export.export(Bounds(), (randn(4),)), "out.onnx")
    assert_computes(Path("out.onnx"), Bounds(), (randn(4),))


def test_inspect_says_what_the_command_does():
    printed = json.loads(run_pt2c("inspect", SAMPLE, "--format", "json").stdout)
    summary = pt2c.inspect(SAMPLE)
    assert [vars(each) for each in summary.dimensions] == printed["dimensions"]
    assert summary.operators == {each["op"]: each["count"] for each in printed["operators"]}
    assert summary.parameters.elements == printed["parameters"]["count"]
    assert pt2c.inspect(SAMPLE, fix_dims={"x:0": 5}).outputs[0].type == "float32[10, 2]"


def test_check_returns_what_convert_raises(unconvertible):
    result = pt2c.check(unconvertible, "onnx")
    assert not result
    assert [(each.op, each.kind) for each in result.unsupported] == [
        ("aten::linalg_eigvals", "no_rule")
    ]
    assert pt2c.check(unconvertible, "onnx", custom_ops={"aten::linalg_eigvals": "my::Spectrum"})
    with pytest.raises(pt2c.DoesNotFitError, match=r"error\[E0301\]") as caught:
        pt2c.convert(unconvertible, "out.onnx")
    assert pickle.loads(pickle.dumps(caught.value)).diagnostics == result.diagnostics
    assert result.diagnostics[0].locations[0].file.endswith("subject.py")
    assert not Path("out.onnx").exists()


def quantized_relu(codes):
    ops, settings = torch.ops.quantized_decomposed, (0.1, 0, -128, 127, torch.int8)
    return ops.quantize_per_tensor(ops.dequantize_per_tensor(codes, *settings).relu(), *settings)


def test_partition_says_what_the_command_does():
    archive = save(quantized_relu, (torch.ones(1, 8, 4, 4, dtype=torch.int8),))
    printed = run_pt2c("partition", archive, "--target", "neutron", "--format", "json").stdout
    nodes = [(each["name"], each["partition"]) for each in json.loads(printed)["nodes"]]
    assert len(nodes) == 3
    assert [(each.name, each.partition) for each in pt2c.partition(archive).nodes] == nodes
    with pytest.raises(pt2c.Error, match="nowhere"):
        pt2c.partition(archive, exclude=["nowhere"])
    with pytest.raises(pt2c.DoesNotFitError, match="quantised"):
        pt2c.partition(SAMPLE)


@pytest.mark.parametrize(
    ("model", "options", "error", "mentions"),
    [
        ("missing.pt2", {}, pt2c.Error, "No such file"),
        (b"no archive", {}, pt2c.Error, "the archive"),
        (f"{SAMPLE}\0", {}, ValueError, "null byte"),
        (nn.ReLU(), {}, TypeError, "torch.export.export"),
        (SAMPLE, {"opset": "20"}, TypeError, "opset"),
        (SAMPLE, {"opset": 9}, pt2c.Error, "13 to 23"),
        (SAMPLE, {"deny": "W0401"}, TypeError, "deny"),
        (SAMPLE, {"weights": "beside"}, pt2c.Error, "embed, external"),
        (b"", {"weights": "link"}, pt2c.Error, "to be a file"),
        (SAMPLE, {"fix_dims": {"x:0": 17}}, pt2c.Error, "to 16"),
    ],
)
def test_bad_input(model, options, error, mentions):
    with pytest.raises(error, match=mentions):
        pt2c.convert(model, "out.onnx", **options)
    assert not list(Path().iterdir())


def test_threads_get_the_same_bytes():
    def converted(number):
        out = Path(f"{number}.{'onnx' if number % 2 else 'pte'}")
        pt2c.convert(SAMPLE, out)
        return out.read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(converted, range(64))) == [converted(0), converted(1)] * 32


def test_a_call_releases_the_gil():
    """It reads from a pipe that only another Python thread can fill."""
    script = f"""
import os, pathlib, threading, pt2c
os.mkfifo("pipe")
archive = pathlib.Path({str(SAMPLE)!r}).read_bytes()
threading.Timer(0.1, pathlib.Path("pipe").write_bytes, [archive]).start()
assert pt2c.check("pipe")
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=60)


@pytest.mark.parametrize("name", ["out.onnx", "out.pte"])
def test_cancelling_at_any_report_leaves_the_old_file_and_no_other(name):
    archive = save(nn.Linear(64, 64), (randn(1, 64),)).read_bytes()
    out = Path("folder", name)
    out.parent.mkdir()
    seen = []
    pt2c.convert(archive, name, weights="external", progress=seen.append)
    assert seen[0].stage == "lowering"
    writes = [each for each in seen if each.stage == "writing" and each.done in (0, each.total)]
    assert len(writes) == 4

    out.write_text("old")
    for last in (seen[0], *writes):

        def cancel(progress, last=last):
            if progress == last:
                raise TimeoutError

        with pytest.raises(TimeoutError):
            pt2c.convert(archive, out, weights="external", progress=cancel)
        assert [file.read_text() for file in out.parent.iterdir()] == ["old"]


class Wide(nn.Module):
    """A small archive whose expanded weight is slow to write."""

    def __init__(self, rows):
        super().__init__()
        self.register_buffer("table", randn(rows, 1).expand(rows, 4096))

    def forward(self, rows):
        return self.table[rows]


def test_ctrl_c_stops_a_write():
    archive = save(Wide(100_000), (torch.tensor([1]),))
    is_writing = threading.Event()
    seen = []

    def note(progress):
        seen.append(progress)
        if progress.stage == "writing":
            is_writing.set()

    def press():
        if is_writing.wait(60):
            os.kill(os.getpid(), signal.SIGINT)

    # A job in a shell's background starts with SIGINT ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            pt2c.convert(archive, archive.with_suffix(".onnx"), progress=note)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert seen[-1].done < seen[-1].total
    assert list(archive.parent.iterdir()) == [archive]


def test_the_command_shows_a_bar_on_a_terminal():
    archive = save(Wide(100_000), (torch.tensor([1]),))
    screen, terminal = pty.openpty()
    command = [pt2c_program(), "convert", archive, "-o", "out.onnx"]
    with subprocess.Popen(command, stderr=terminal) as process, open(screen, "rb", 0) as shown:
        os.close(terminal)
        text = shown.read(1000)
        process.kill()
    assert text.startswith(b"\r\x1b[Kwriting [")
    assert b" of 1.6 GB" in text
