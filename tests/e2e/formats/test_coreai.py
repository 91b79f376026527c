"""Models in Apple's Core AI runtime for Linux. The conformance suites cover the operators."""

import hashlib
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from coreai_runtime import Function, apple_paths
from generation import small_decoder
from support import (
    assert_converts,
    assert_refused,
    convert,
    output_of,
    pt2c_program,
    run,
    run_pt2c,
    save,
)
from torch import nn, randn, tensor
from worker import Worker

OUT = Path("model.aimodel")
_runtime = Worker(timeout=120)


def check(model, *args, **options):
    return assert_converts(model, *args, to="aimodel", **options)


def graph_of(archive, *flags):
    return output_of(pt2c_program(), "inspect", archive, "--graph", "--target", "coreai", *flags)


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


def test_the_folder_has_its_hash_and_the_same_bytes_each_time():
    archive = save(nn.Linear(300, 300), (randn(2, 300),))
    first = contents(convert(archive, OUT))
    assert first["main.hash"] == hashlib.sha256(first["main.mlirb"]).digest()
    assert json.loads(first["metadata.json"])["assetVersion"] == "2.0"
    assert contents(convert(archive, OUT)) == first
    assert sorted(each.name for each in Path().iterdir()) == [OUT.name, archive.parent.name]


@pytest.mark.parametrize("stray", ["notes.txt", "main.mlirb/inner"])
def test_a_folder_that_is_no_model_is_left_alone(stray):
    (OUT / stray).parent.mkdir(parents=True)
    (OUT / stray).write_text("mine")
    done = run_pt2c("convert", save(torch.relu, (randn(2),)), "-o", OUT)
    assert done.returncode == 2
    assert "is no part of a model" in done.stderr
    assert (OUT / stray).read_text() == "mine"


def test_a_refusal_leaves_the_earlier_model():
    before = contents(convert(save(torch.relu, (randn(2),)), OUT))
    assert run_pt2c("convert", save(torch.rand_like, (randn(2),)), "-o", OUT).returncode == 1
    assert contents(OUT) == before


def test_attention_norms_and_rotary_embeddings_are_composites():
    model = small_decoder("llama")
    module = nn.Module()
    module.model, module.forward = model, lambda ids: model(ids, use_cache=False).logits
    archive = Path("model.pt2")
    torch.export.save(torch.export.export(module, (torch.randint(99, (1, 5)),)), archive)
    layers = nn.Sequential(nn.GroupNorm(2, 4), nn.LayerNorm(6))
    graph = graph_of(archive) + graph_of(check(layers, randn(2, 4, 6)).with_suffix(".pt2"))
    for name in ("scaled_dot_product_attention", "rms_norm", "rope", "layer_norm", "group_norm"):
        assert f'["{name}"' in graph


def test_int64_inputs_become_int32_with_a_warning():
    archive = save(lambda ids: ids * ids * 9, (tensor([2**30, -3]),))
    assert "args_0 is int32, not int64" in run_pt2c("convert", archive, "-o", OUT).stderr
    assert run(OUT, np.array([2**29, -3]))[0].tolist() == [9 * 2**58, 81]


def test_an_input_whose_example_needs_int64_keeps_it():
    hashes = tensor([2**62, 2**62, 2**62, 5])
    check(lambda x: (x // 3, x.sum(), x.cumsum(0)), hashes)
    flags = "--device", "gpu"
    assert_refused(torch.neg, hashes, to="aimodel", flags=flags, mentions="beyond int32")


class Counter(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step, self.total = step, nn.Buffer(tensor([2**31 - 2]))
        self.weight = nn.Buffer(torch.arange(4096.0))

    def forward(self, x):
        return self.total.add_(self.step).clone(), x * self.weight


def count_in_turns(path, names):
    state = {}
    functions = {name: Function(path, name, state) for name in set(names)}
    return [int(functions[name]([np.ones(1, np.float32)])[0][0]) - 2**31 for name in names]


def test_functions_share_their_weights_and_a_state_that_starts_as_it_was_saved():
    one, ten = (save(Counter(step), (randn(1),)) for step in (1, 10))
    assert run_pt2c("convert", f"a={one}", f"b={ten}", "-o", OUT, "--share-state").returncode == 0
    assert _runtime.call(count_in_turns, OUT.absolute(), "abab") == [-1, 9, 10, 20]
    assert (OUT / "main.mlirb").stat().st_size < 1.5 * 4 * 4096


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.long().float(),
        lambda x: (x + 1e8) - 1e8,
        lambda x: (x.round() * 49 / 3).frac(),
        lambda x: x.int().div(4, rounding_mode="trunc") * 6,
        lambda x: (x.long() * 99).to(torch.int8),
        lambda x: x.to(torch.int8)[None] @ x.to(torch.int8)[:, None],
        lambda x: x[x > 99].sum(),
        lambda x: x.abs().byte().scatter_reduce(0, x.argsort() // 4, x.abs().byte(), "prod"),
        lambda x: x.scatter_reduce(0, x.argsort() // 4, x.sqrt(), "amax"),
        lambda x: x[x.argsort() < 4].reshape(2, 2),
        lambda x: x.repeat_interleave(x.argsort()).reshape(2, 5),
        lambda x: F.conv1d(x[x > 99].view(-1, 1, 1), torch.ones(2, 1, 1)).relu().softmax(1),
    ],
)
def test_what_the_runtime_would_simplify_wrongly_or_crash_on(function):
    check(function, tensor([49.5, -9.7, 18.2, 3.0, 15.1]))


@pytest.mark.parametrize("seed", range(6))
def test_a_loop_keeps_its_values_apart(seed):
    choose = random.Random(seed)
    steps = [torch.sub, lambda a, b: (a @ b).tanh(), lambda a, b: a.T + b, lambda a, b: a.flip(0)]
    plan = [(choose.choice(steps), choose.randrange(n), choose.randrange(n)) for n in range(3, 8)]
    kept = choose.sample(range(8), 3)

    def body(i, *values):
        values = list(values)
        for step, a, b in plan:
            values.append(step(values[a], values[b]))
        return i + 1, *(values[k].clone(memory_format=torch.contiguous_format) for k in kept)

    def loop(*start):
        return torch.while_loop(lambda i, *_: i < 3, body, start)

    check(loop, tensor(0), *(randn(12, 12) for _ in range(3)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("function", [torch.clone, F.gelu, nn.Softmax(-1)])
def test_constants_that_the_runtime_computes_when_it_loads(function, dtype):
    layer, (table, x) = nn.Linear(64, 64, dtype=dtype), randn(2, 1, 512, 64, dtype=dtype)
    check(lambda x: layer(x) + function(layer(table)), x.clone())


def test_a_check_fails_the_call():
    out = check(lambda x: x * 2, randn(4), dynamic=[(0,)], other_args=(randn(9),))
    with pytest.raises(RuntimeError, match="gather_nd"):
        run(out, np.ones(65, np.float32))


def network():
    layers = nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(288, 64), nn.LayerNorm(64)
    return nn.Sequential(*layers, nn.Linear(64, 64)).eval()


@pytest.mark.parametrize(
    ("flags", "share", "operator"),
    [
        ("--quantize float16", 0.6, "cast"),
        ("--quantize int8", 0.4, "blockwise_shift_scale"),
        ("--quantize int4", 0.3, "nibbles"),
        ("--calibrate samples.npz --activations int8", 0.4, "quantize"),
        ("--device npu", 0.6, "float16[1, 64] = coreai::broadcasting_add"),
    ],
)
def test_narrower_models(flags, share, operator):
    x = randn(1, 3, 8, 8)
    np.savez("samples.npz", randn(32, 3, 8, 8))
    out = check(network(), x, flags=flags.split(), slack=0.25)
    assert operator in graph_of(out.with_suffix(".pt2"), *flags.split())
    assert (out / "main.mlirb").stat().st_size < share * 4 * (288 + 64) * 64 + 8000


def test_a_device_reports_a_dynamic_size():
    archive = save(nn.Linear(4, 4), (randn(3, 4),), [(0,)])
    assert "--fix-dim" in run_pt2c("convert", archive, "-o", OUT, "--device", "npu").stderr


def test_verify_tells_a_right_model_from_a_wrong_one(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.environ["PYTHONPATH"], *apple_paths()]))
    mine, other = (save(nn.Embedding(9, 4), (tensor([1, 5]),)) for _ in range(2))
    assert run_pt2c("verify", mine, convert(mine, OUT)).returncode == 0
    assert run_pt2c("verify", other, OUT).returncode == 1
