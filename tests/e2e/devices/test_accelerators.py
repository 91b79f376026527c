"""Models in the real runtimes of GPUs and of an NPU. `make test-devices` runs these."""

import os
import re
from pathlib import Path

import catalog
import numpy as np
import onnx
import pytest
import torch
from device_cases import MISREAD, WHOLE, With
from generation import small_decoder
from on_device import difference, judge_on
from places import PLACES, environment, run_at
from support import convert, run_pt2c, save
from torch import nn, randint, randn
from torch.utils._pytree import tree_leaves

import pt2c

pytestmark = pytest.mark.devices
ACCELERATORS = ["litert-gpu", "onnx-gpu", "onnx-npu"]


def run_there(place, model, args, *flags, float16=False):
    """The difference from eager PyTorch, and how many operators ran on the CPU."""
    out = convert(archive := save(model, args), Path(f"model.{PLACES[place][0]}"), *flags)
    (got,), on_cpu, _ = run_at(place, out, [each.numpy() for each in args], float16=float16)
    wanted = [each.detach().numpy() for each in tree_leaves(model(*args))]
    return difference(got, wanted, 0.02 if float16 else 1e-3), on_cpu, archive


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("entry", catalog.entries("small_models"), ids=lambda entry: entry.name)
def test_a_model_runs_whole(entry, place):
    verdict = judge_on(entry, place)
    assert verdict.passed, verdict


@pytest.mark.parametrize("place", ACCELERATORS)
@pytest.mark.parametrize("name", WHOLE)
def test_a_program_runs_whole_in_float16(name, place):
    model, *args = WHOLE[name]()
    assert run_there(place, model, args, "--device", PLACES[place][1], float16=True)[:2] == ("", 0)


@pytest.mark.parametrize("name", MISREAD)
def test_a_default_file_is_right_on_the_gpu(name):
    model, *args = MISREAD[name]()
    assert run_there("litert-gpu", model, args)[:2] == ("", 0)


def five_axes(x):
    return x.relu().reshape(2, 3, 1, 2, 2)


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = nn.Buffer(torch.zeros(1, 4))

    def forward(self, x):
        return self.total.add_(x.relu()).exp()


# For each constraint, a program that meets it and one that does not.
SIDES = {
    "axes": [(lambda x: x.relu().view(2, 3, 2, 2), randn(6, 4)), (five_axes, randn(6, 4))],
    "int64": [
        (lambda x: (x * 3).float(), randint(9, (2, 4))),
        (lambda x: (x.relu() * 1_000_003).float(), randint(9, (2, 4))),
    ],
    "float64": [(torch.sin, randn(2, 4)), (lambda x: x.relu().double(), randn(2, 4))],
    "operator": [(torch.floor, randn(2, 4)), (lambda x: x.relu().atan() + x.asinh(), randn(2, 4))],
    "constants": [
        (With(lambda x, w: x + w.exp(), randn(1, 2, 3, 3)), randn(1, 2, 3, 3)),
        (With(lambda x, w: x + torch.conv2d(w, w), randn(2, 2, 3, 3)), randn(2, 2, 1, 1)),
    ],
    "state": [(torch.exp, randn(1, 4)), (Counter(), randn(1, 4))],
}


@pytest.mark.parametrize("place", ACCELERATORS)
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("name", SIDES)
def test_partition_agrees_with_the_runtime(name, side, place):
    model, x = SIDES[name][side]
    to, device = PLACES[place]
    archive = save(model, [x])
    result = pt2c.convert(archive, f"model.{to}", device=device)
    is_predicted_whole = all(each.code != "W0701" for each in result.diagnostics)
    # LiteRT tells when it loads, and its Python API cannot read every dtype.
    calls = [] if to == "tflite" else [[x.numpy()]]
    _, on_cpu, causes = run_at(place, Path(f"model.{to}"), *calls)
    assert is_predicted_whole == (on_cpu == 0), causes
    assert is_predicted_whole or side == 1


@pytest.mark.parametrize("place", ACCELERATORS)
def test_verify_runs_there_and_tells_where(place):
    to, device = PLACES[place]
    archive = save(nn.Sequential(nn.Embedding(9, 8), nn.Linear(8, 4)), [randint(9, (1, 5))])
    out = convert(archive, Path(f"model.{to}"), "--device", device)
    done = run_pt2c("verify", archive, out, "--on", device, env=os.environ | environment(place))
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"every operator ran on the {device.upper()}" in done.stdout


@pytest.mark.parametrize("quantize", [None, "int4"])
def test_a_decoder_for_genai_runs_its_layers_on_the_gpu_in_float16(quantize):
    model, ids = small_decoder("llama"), torch.arange(3, 9)[None]
    model.save_pretrained("source")
    pt2c.export_pretrained("source", "model.onnx", context=16, device="gpu", quantize=quantize)
    graph = onnx.load("model.onnx").graph
    sizes = [[each.dim_value for each in x.type.tensor_type.shape.dim] for x in graph.input[3:]]
    past = [np.zeros((1, heads, 0, size), np.float16) for _, heads, _, size in sizes]
    inputs = [ids.numpy(), np.ones((1, 6), np.int32), np.arange(6)[None], *past]
    (got,), _, on_cpu = run_at("onnx-gpu", Path("model.onnx"), inputs)
    assert "GroupQueryAttention" in {node.op_type for node in graph.node}
    assert not [each for each in on_cpu if re.search("Attention|MatMul|Norm|Rotary", each)]
    wanted = model(ids).logits[:, -1:].detach().numpy()
    assert difference(got[:1], [wanted], 0.3 if quantize else 0.02) == ""


@pytest.mark.parametrize("kind", ["int8", "int4"])
def test_quantised_weights_run_on_the_gpu(kind):
    model = nn.Sequential(nn.Embedding(64, 64), nn.Linear(64, 64))
    ids = randint(64, (1, 5))
    out = convert(save(model, [ids]), Path("model.tflite"), "--device", "gpu", "--quantize", kind)
    ((got,),), on_cpu, _ = run_at("litert-gpu", out, [ids.numpy()])
    wanted = model(ids).detach().numpy()
    assert on_cpu == 0
    assert np.linalg.norm(got - wanted) < (0.02 if kind == "int8" else 0.15) * np.linalg.norm(
        wanted
    )
