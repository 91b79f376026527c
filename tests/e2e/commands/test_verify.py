"""`pt2c verify`: it passes what is right, and finds what a test has spoiled."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from support import SAMPLE, convert, run_pt2c, save
from torch import nn, randn
from torch.export import Dim

import pt2c
from pt2c._verify.comparing import compare
from pt2c._verify.inputs import read_inputs


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.head = nn.Conv1d(2, 40, 9), nn.BatchNorm1d(40), nn.Linear(40, 3)
        self.norm.running_mean.normal_()

    def forward(self, x):
        y = self.norm(self.conv(x)).relu_()
        with torch.no_grad():
            y = y + y.cos()
        pooled = torch.tanh(y.mean(2))
        return self.head(pooled), x.tanh()


def line_of(text):
    lines, first = inspect.getsourcelines(Net)
    return first + next(i for i, line in enumerate(lines) if text in line)


def spoil(path, value, op_type):
    model = onnx.load(path, load_external_data=False)
    next(node for node in model.graph.node if value in node.output).op_type = op_type
    path.write_bytes(model.SerializeToString())


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("net") / "net.pt2"
    shapes = ({0: Dim("batch", max=6), 2: Dim("length", min=12, max=2**40)},)
    program = torch.export.export(Net().eval(), (randn(3, 2, 16),), dynamic_shapes=shapes)
    torch.export.save(program, path)
    return path


def test_the_command_names_the_spoiled_node_and_its_line(archive):
    out = convert(archive, Path("net.onnx"), "--rename-output", "0=scores")
    spoil(out, "tanh", "Sigmoid")
    done = run_pt2c("verify", archive, out)
    assert done.returncode == 1, done.stderr
    assert "MISMATCH  scores: float32[3, 3]: error" in done.stdout
    assert "ok        tanh_1: float32[3, 2, 16]: error" in done.stdout
    assert "the first node that diverges is tanh (aten::tanh)" in done.stdout
    assert f"test_verify.py:{line_of('torch.tanh')}, in forward" in done.stdout
    assert "pooled = torch.tanh(y.mean(2))" in done.stdout


@pytest.mark.parametrize(
    ("value", "op_type", "node", "line"),
    [
        ("relu_", "Abs", "relu_", "relu_"),
        ("cos", "Sin", "cos", "y.cos()"),
        ("add", "Sub", "add", "y.cos()"),
        ("conv1d", "Sin", "tanh_1", "x.tanh()"),
    ],
)
def test_it_finds_a_node_in_place_in_a_region_or_under_a_new_name(
    archive, value, op_type, node, line
):
    out = Path("net.onnx")
    pt2c.convert(archive, out, weights="external", rename_outputs={1: "conv1d"})
    spoil(out, value, op_type)
    found = pt2c.verify(archive, out, fix_dims={"x:0": 3, "x:2": 16}).divergence
    assert (found.node, found.location.line) == (node, line_of(line))


def test_a_spoiled_weight_leads_to_the_nodes_that_were_folded_together(archive):
    out = convert(archive, Path("net.onnx"))
    model = onnx.load(out)
    weight = next(each for each in model.graph.initializer if each.name == "p_conv_weight")
    weight.raw_data = weight.raw_data[4:] + weight.raw_data[:4]
    onnx.save(model, out)
    found = pt2c.verify(archive, out).divergence
    assert found.node == "batch_norm"
    assert "conv1d" in found.notes[0]


def test_it_finds_the_node_in_a_pte_between_delegated_ones():
    def noisy(x):
        y = (x * 2).tanh()
        y = y + torch.rand_like(y)
        return (y @ y.t()).relu().sum(0)

    archive = save(noisy, [randn(6, 5)], [{0: Dim.DYNAMIC}])
    found = pt2c.verify(archive, convert(archive, Path("a.pte"), "--max-dim", "args_0:0=8"))
    assert found.divergence.node == "rand_like"
    assert "random" in found.divergence.notes[0]


def test_each_end_that_fits_in_memory_is_tried(archive):
    result = pt2c.verify(archive, convert(archive, Path("net.onnx")))
    assert result
    assert [
        trial.outputs[1].type if trial.outputs else trial.skipped[-6:] for trial in result.trials
    ] == [
        "float32[3, 2, 16]",
        "float32[1, 2, 16]",
        "float32[6, 2, 16]",
        "float32[3, 2, 12]",
        "memory",
        "float32[3, 2, 33]",
    ]


def test_a_fault_that_only_shows_at_another_size_is_found():
    archive = save(lambda x: x / x.shape[0], (randn(4),), dynamic=True)
    frozen = save(lambda x: x / 4, (randn(4),), dynamic=True)
    result = pt2c.verify(archive, convert(frozen, Path("out.onnx")))
    assert [trial.ok for trial in result.trials] == [True, False, False]


@pytest.mark.parametrize(
    ("out", "flags", "fix_dims"),
    [
        ("net.onnx", ["--fix-dim", "x:2=20"], {}),
        ("net.pte", ["--fix-dim", "x:2=20", "--max-dim", "x:0=4"], {"x:2": 20}),
    ],
)
def test_it_keeps_to_the_sizes_of_the_conversion(archive, out, flags, fix_dims):
    result = pt2c.verify(archive, convert(archive, Path(out), *flags), fix_dims=fix_dims)
    assert result
    largest = 4 if fix_dims else 6
    assert [t.outputs[1].type for t in result.trials] == [
        f"float32[{n}, 2, 20]" for n in (3, 1, largest)
    ]


class Parity(nn.Module):
    def forward(self, x, count):
        return x + count if x.shape[0] % 2 == 0 else x - count


@pytest.mark.parametrize("has_example", [True, False])
def test_a_size_that_a_guard_forbids_does_not_pass(has_example):
    shapes = ({0: Dim.DYNAMIC}, Dim.DYNAMIC)
    program = torch.export.export(Parity(), (randn(4), 3), dynamic_shapes=shapes)
    if not has_example:
        program.example_inputs = None
    torch.export.save(program, "parity.pt2")
    even = convert(Path("parity.pt2"), Path("even.onnx"), "--fix-dim", "x:0=6")
    free = convert(Path("parity.pt2"), Path("free.onnx"))
    assert pt2c.verify("parity.pt2", even, inputs=[(randn(6), 3)])
    with pytest.raises(pt2c.Error, match="Guard failed"):
        pt2c.verify("parity.pt2", free, inputs=[(randn(5), 3)])
    with pytest.raises(pt2c.Error, match="cannot use 3 inputs"):
        pt2c.verify("parity.pt2", even, inputs=[((randn(6), 3), {"more": 1})])
    with pytest.raises(pt2c.Error, match="type str: the model takes an int"):
        pt2c.verify("parity.pt2", even, inputs=[(randn(6), "3")])


def test_a_guard_on_one_of_the_variadic_keywords_is_checked():
    class Keywords(nn.Module):
        def forward(self, pair, **rest):
            is_even = pair["x"].shape[0] % 2 == 0 and rest["x"].shape[0] % 2 == 0
            return pair["x"].sum() + rest["x"] if is_even else rest["x"]

    first, second = randn(4), randn(6)
    shapes = torch.export.ShapesCollection()
    shapes[first] = shapes[second] = {0: Dim.DYNAMIC}
    program = torch.export.export(Keywords(), ({"x": first},), {"x": second}, dynamic_shapes=shapes)
    torch.export.save(program, "keywords.pt2")
    out = convert(Path("keywords.pt2"), Path("keywords.onnx"))
    assert pt2c.verify("keywords.pt2", out)
    for sizes in [(5, 6), (4, 7)]:
        with pytest.raises(pt2c.Error, match="Guard failed"):
            pt2c.verify("keywords.pt2", out, inputs=[tuple(map(randn, sizes))])


class Boundary(nn.Module):
    def __init__(self, step=1):
        super().__init__()
        self.register_buffer("total", torch.ones(3))
        self.step = step

    def forward(self, x, gain, half, count, *, scratch):
        before = self.total * gain
        self.total.add_(x * self.step)
        scratch.mul_(2)
        return before, None, half * 3, torch.complex(x, x * count), count + 1


def save_boundary(path, step=1):
    args = (randn(3), 2.5, randn(2).bfloat16(), 4)
    shapes = {"x": None, "gain": None, "half": None, "count": Dim.DYNAMIC, "scratch": None}
    program = torch.export.export(
        Boundary(step), args, {"scratch": randn(2)}, dynamic_shapes=shapes
    )
    torch.export.save(program, path)
    return Path(path)


@pytest.mark.parametrize("to", ["onnx", "pte"])
def test_scalars_none_complex_bfloat16_and_state(to):
    archive = save_boundary("model.pt2")
    renames = (
        ["--rename-input", "scratch=work", "--rename-input", "x=half_"] if to == "onnx" else []
    )
    result = pt2c.verify(archive, convert(archive, Path(f"out.{to}"), *renames))
    assert result, result
    assert len(result.trials[0].outputs) == (6 if to == "onnx" else 10)

    other = convert(save_boundary("other.pt2", step=2), Path(f"other.{to}"))
    wrong = [each.name for each in pt2c.verify(archive, other).trials[0].outputs if each.mismatch]
    assert wrong == ["total_updated" if to == "onnx" else "mul (second call)"]


def test_the_users_inputs_replace_the_example(archive):
    out = convert(archive, Path("net.onnx"), "--rename-input", "x=wave")
    np.savez("named.npz", wave=randn(5, 2, 14).numpy())
    np.savez("positional.npz", randn(2, 2, 13).numpy())
    torch.save((randn(4, 2, 15),), "saved.pt")
    inputs = [read_inputs(path) for path in ("named.npz", "positional.npz", "saved.pt")]
    result = pt2c.verify(archive, out, inputs=inputs)
    assert result
    assert [t.outputs[1].type[7:] for t in result.trials[:3]] == [
        "[5, 2, 14]",
        "[2, 2, 13]",
        "[4, 2, 15]",
    ]
    for given, mentions in [
        ({"sound": randn(3, 2, 16)}, "no input sound"),
        ((randn(3, 2, 16).double(),), "float64"),
        ((randn(7, 2, 16),), "PyTorch cannot run inputs 1"),
        (("sound.wav",), "type str: the model takes a tensor"),
        ({"wave": None}, "type NoneType: the model takes a tensor"),
    ]:
        with pytest.raises(pt2c.Error, match=mentions):
            pt2c.verify(archive, out, inputs=[given])


@pytest.mark.parametrize(
    ("got", "want", "agrees"),
    [
        ([1.0, torch.nan, -torch.inf], [1.0005, torch.nan, -torch.inf], True),
        ([1.0, torch.inf], [1.002, torch.inf], False),
        ([torch.nan], [1.0], False),
        ([1.0], [torch.nan], False),
        ([torch.inf], [-torch.inf], False),
        ([2**60], [2**60 + 1], False),
        ([1.0], [[1.0]], False),
        ([1], [1.0], False),
    ],
)
def test_comparing(got, want, agrees):
    assert (compare("y", torch.tensor(got), torch.tensor(want), 1e-3).mismatch == "") == agrees


def test_the_help_warns_of_trusting_an_archive():
    assert "can run code from it" in " ".join(run_pt2c("verify", "--help").stdout.split())


@pytest.mark.parametrize("has_package", [False, True])
def test_without_the_extra_it_says_how_to_install_it(has_package):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    environment = os.environ | {"PT2C_PYTHON": "bare/bin/python"}
    if not has_package:
        del environment["PYTHONPATH"]
    done = run_pt2c("verify", SAMPLE, "out.onnx", env=environment)
    assert done.returncode == 2
    assert ("needs torch" if has_package else "needs pt2c's Python package") in done.stderr
    assert "pip install 'pt2c[verify]'" in done.stderr
