"""Files are right in the releases that apps have, set up as phones have them."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import releases
import torch
from executorch_module import Module
from quantized import STEP, PerChannel, qdq
from random_programs.quantisers import per_tensor, qdq_dynamic
from releases import LOADERS, PACKAGES, Release
from support import (
    ROOT,
    assert_computes,
    assert_converts,
    convert,
    output_of,
    pt2c_program,
    run,
    run_pt2c,
    save,
)
from torch import nn, randn
from torch.nn import functional
from verdicts import runtime_process

EVERY_RELEASE = [
    pytest.param(to, release, id=str(release))
    for to in PACKAGES
    for release in releases.tested_releases(to)
]
CXX_SETTINGS = [
    Release(each.package, each.version, loader, has_cache)
    for each in releases.tested_releases("pte")[1:]
    for loader, has_cache in product(LOADERS, (False, True))
]
# For a release in the table: the one that is run for it, and one that must reject the file.
RUN_AS = {
    "ONNX Runtime 1.20": ("1.20.1", None),
    "ONNX Runtime 1.21": ("1.21.1", "1.20.1"),
    "ONNX Runtime 1.23": ("1.23.2", "1.22.1"),
    "ExecuTorch 1.0": ("1.0.1", None),
    "LiteRT 1.4": ("1.4.0", None),
    "LiteRT 2.1": ("2.1.0", "2.0.3"),
}
REJECTION = "opset|IR version|FULLY_CONNECTED' version"
TABLE = re.findall(
    r"^\| `\.(\w+)` \| (?:`(.*)` )?\| (.*) \|$", (ROOT / "docs/runtimes.md").read_text(), re.M
)


class Encoder(nn.Module):
    """Has each kind of constant that XNNPACK packs, and each that it reads where it lies."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(40, 64)
        self.mix = nn.Sequential(nn.Conv1d(64, 64, 3, padding=1), nn.PReLU(64))
        self.layer = nn.TransformerEncoderLayer(64, 4, 96, activation="gelu", batch_first=True)
        self.gain = nn.Parameter(randn(64))
        self.eval()

    def forward(self, ids):
        x = self.mix(self.embed(ids).mT).mT
        return (self.layer(x) * self.gain + 0.5).softmax(-1), self.layer(x) / 3


def ids(*shape):
    return torch.randint(40, shape)


class Int8Twice(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = PerChannel(
            torch.randint(-127, 128, (8, 8), dtype=torch.int8), randn(8).abs() / 99
        )
        self.bias = nn.Parameter(randn(8))

    def forward(self, x):
        first = qdq(functional.linear(qdq(x), self.weight(), self.bias))
        return first, qdq(functional.linear(qdq(x, 0.03), self.weight(), self.bias))


@pytest.mark.parametrize(("to", "flags", "oldest"), TABLE)
def test_the_table_of_oldest_releases(to, flags, oldest):
    model, x = Encoder(), ids(2, 5)
    out = Path(f"model.{to}")
    np.savez("samples.npz", ids(64, 5).numpy())
    said = output_of(pt2c_program(), "convert", save(model, (x,)), "-o", out, *flags.split())
    assert f"{oldest} and later" in said
    first, before = (each and Release(PACKAGES[to][0], each) for each in RUN_AS[oldest])
    slack = (
        0.25 if "int4" in flags or "--calibrate" in flags else 0.03 if "--quantize" in flags else 0
    )
    assert_computes(out, model, (x,), slack=slack, on=first)
    if before:
        with pytest.raises(Exception, match=REJECTION):
            run(out, x.numpy(), on=before)


def test_the_table_has_every_format():
    assert {to for to, flags, _ in TABLE if not flags} == set(PACKAGES)


@pytest.mark.parametrize(("to", "release"), EVERY_RELEASE)
def test_float_and_int8_models_in_every_release(to, release):
    calls = [(ids(1, 9),), (ids(3, 2),)]
    assert_converts(Encoder(), ids(2, 5), dynamic=True, other_args=calls, to=to, on=release)
    assert_converts(Int8Twice(), randn(3, 8), to=to, on=release, slack=1.01 * STEP)
    images = nn.Conv2d(3, 4, 3), randn(2, 3, 5, 5)
    assert_converts(*images, dynamic=[(0,)], other_args=(randn(5, 3, 5, 5),), to=to, on=release)


@pytest.mark.parametrize(
    ("model", "make_input", "slack"),
    [(Encoder, lambda: ids(2, 5), 0), (Int8Twice, lambda: randn(3, 8), 1.01 * STEP)],
)
def test_executorch_under_each_loader_with_and_without_its_cache(model, make_input, slack):
    model, x = model(), make_input()
    out = convert(save(model, (x,)), Path("model.pte"))
    for settings in CXX_SETTINGS:
        assert_computes(out, model, (x,), (make_input(),), slack=slack, on=settings)


class Counter(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step, self.total = step, nn.Buffer(torch.tensor([10.0, 20.0]))

    def forward(self, x):
        return self.total.add_(self.step * x).clone()


def two_counters():
    return [f"{name}={save(Counter(step), (randn(2),))}" for name, step in (("a", 1), ("b", 100))]


def _call_in_turn(path, release, methods):
    module = Module(path, release, shares_arenas=True)
    return [module([np.ones(2, np.float32)], method)[0].tolist() for method in methods]


@pytest.mark.parametrize("release", releases.tested_releases("pte")[1:], ids=str)
def test_shared_state_survives_the_load_of_another_method(release):
    first, second = two_counters()
    out = convert(first, Path("model.pte").absolute(), second, "--share-state")
    totals = runtime_process(release).call(_call_in_turn, out, release, "aaba")
    assert totals == [[11, 21], [12, 22], [112, 122], [113, 123]]


@pytest.mark.parametrize("to", ["pte", "tflite"])
def test_state_is_shared_only_if_the_user_asks(to):
    done = run_pt2c("convert", *two_counters(), "-o", f"model.{to}")
    assert done.returncode == 1
    assert all(text in done.stderr for text in ("E0312", "total", "--share-state"))


@pytest.mark.parametrize("release", releases.tested_releases("tflite"), ids=str)
@pytest.mark.parametrize("shape", [(2, 6), (3, 2), (1, 3), (2, 1), (4, 3)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_a_signature_runner_takes_no_other_size_for_a_static_axis(release, shape, dtype):
    given = torch.arange(6).view(2, 3).to(dtype)
    out = convert(save(lambda x: x[:, -1] * 2, (given,)), Path("model.tflite").absolute())
    call = runtime_process(release).call
    assert call(_through_signature, out, given.numpy()) == [4, 10]
    with pytest.raises(Exception, match=r"reshape|broadcast|XNN|Node number"):
        call(_through_signature, out, torch.ones(shape, dtype=dtype).numpy())


def _through_signature(path, x):
    from runtimes import litert_interpreter

    runner = litert_interpreter(path).get_signature_runner()
    (name,) = runner.get_input_details()
    return next(iter(runner(**{name: x}).values())).tolist()


def _shared_by_dynamic_layers(x):
    weight = per_tensor(torch.arange(-8, 8, dtype=torch.int8).view(4, 4), 0.01)
    hidden = functional.linear(qdq_dynamic(x), weight, torch.tensor([1.0, 2, 3, 4]))
    return functional.linear(qdq_dynamic(hidden), weight, torch.tensor([-4.0, 0, 2, 1]))


# Each was wrong, or crashed, in one of the older releases.
OLD_FAULTS = {
    "root_of_a_square": (lambda x: (x * 7).square().sqrt().ceil(), torch.arange(40.0)),
    "bool_of_an_integer": (lambda x: x.to(torch.int8).bool(), torch.linspace(-2, 2, 9)),
    "small_integers": (lambda x: (x * x + x == 6, x.sort()[0]), torch.arange(5).short()),
    "padded_pool": (
        lambda x: functional.avg_pool2d(functional.pad(x, (1, 0)), 2),
        torch.ones(1, 1, 2, 3),
    ),
    "adaptive_pool": (lambda x: functional.adaptive_avg_pool2d(x, 3), torch.eye(4)[None, None]),
    "clamps_that_do_not_meet": (lambda x: x.clamp(-2, -1).relu(), torch.arange(-3.0, 3)),
    "sum_of_nothing": (lambda x: x[x > 9].sum(0), torch.ones(3)),
    "spectrum_of_a_vector": (lambda x: torch.fft.fft(x).real, torch.arange(4.0)),
    "half_convolution": (nn.Conv2d(8, 64, 3).half(), torch.ones(1, 8, 4, 4).half()),
    "five_axes": (lambda x: (x > x[:, :1, :, :1], x // 2.5), torch.arange(32.0).view([2] * 5)),
    "shared_by_dynamic_layers": (_shared_by_dynamic_layers, torch.arange(12.0).view(3, 4).sin()),
}


@pytest.mark.parametrize("to", PACKAGES)
@pytest.mark.parametrize("name", OLD_FAULTS)
def test_the_faults_of_older_releases(name, to):
    model, x = OLD_FAULTS[name]
    out = convert(save(model, (x,)), Path(f"model.{to}"))
    for release in releases.tested_releases(to):
        assert_computes(out, model, (x,), on=release)
