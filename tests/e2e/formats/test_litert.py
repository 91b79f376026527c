"""The .tflite format: signatures, state, control flow, layout, and kernels that differ."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision
from flat_models import builtins_in, operators_in
from runtimes import litert_interpreter
from support import assert_converts, assert_gives_nan, assert_refused, convert, run, run_pt2c, save
from torch import nn, randn, tensor

import pt2c

INF, NAN = float("inf"), float("nan")


def converts(model, *args, **options):
    return assert_converts(model, *args, to="tflite", **options)


class Counting(nn.Module):
    def __init__(self, step=1.0):
        super().__init__()
        torch.manual_seed(0)
        self.step, self.total, self.layer = step, nn.Buffer(torch.ones(3)), nn.Linear(3, 4096)

    def forward(self, second, first):
        self.total.add_(second * self.step)
        return self.layer(self.total), first + self.total


def test_the_signature_has_the_names_and_the_order_of_the_archive():
    archive = save(Counting(), (randn(3), randn(2, 3)))
    names = "--rename-output", "0=scores", "--rename-output", "1=moved"
    model = litert_interpreter(convert(archive, Path("model.tflite"), *names))
    assert list(model.get_signature_list()) == ["serving_default"]
    assert [each["name"] for each in model.get_input_details()] == ["second", "first"]
    assert [each["name"] for each in model.get_output_details()] == ["scores", "moved"]


def test_signatures_share_their_weights_and_their_state():
    args = randn(3), randn(2, 3)
    up, down = (save(Counting(step), args) for step in (1.0, -10.0))
    out = convert(
        f"up={up}", Path("both.tflite"), f"down={down}", "--constant", "ends=2,7", "--share-state"
    )
    assert out.stat().st_size < 1.1 * convert(up, Path("one.tflite")).stat().st_size
    model = litert_interpreter(out)
    feed = {"second": np.ones(3, np.float32), "first": np.zeros((2, 3), np.float32)}
    totals = [
        model.get_signature_runner(name)(**feed)["add"][0, 0] for name in ("up", "up", "down")
    ]
    assert totals == [2, 3, -7]
    assert model.get_signature_runner("ends")()["value"].tolist() == [2, 7]


@pytest.mark.parametrize("dynamic", [None, True])
def test_control_flow(dynamic):
    def function(x, y):
        x = torch.cond(x.sum() > 0, lambda: x.sin() + y, lambda: y.expand_as(x).clone())
        _, x = torch.while_loop(lambda i, _: i < 3, lambda i, z: (i + 1, z * y), (tensor(0), x))
        return torch._higher_order_ops.map(lambda row: row.softmax(0) + y, x)

    others = [(-torch.rand(6 if dynamic else 4, 5), randn(5))]
    out = converts(function, torch.rand(4, 5), randn(5), dynamic=dynamic, other_args=others)
    assert (builtins_in(out)["IF"], builtins_in(out)["WHILE"]) == (1, 2)


def test_a_failed_check_is_named_by_its_tensor():
    out = convert(
        save(lambda x: x.sum(0), (randn(4, 3),), [{0: torch.export.Dim("n", max=8)}]),
        Path("model.tflite"),
    )
    with pytest.raises(Exception, match=r"Node number \d+ \(GATHER_ND\)") as failure:
        run(out, np.zeros((20, 3), np.float32))
    number = int(str(failure.value).split("Node number ")[1].split()[0])
    assert operators_in(out)[number][2] == "check failed: args_0.shape[0] <= 8"


def test_a_resnet_has_one_transpose_and_none_if_its_input_is_channels_last():
    model, x = torchvision.models.resnet50(num_classes=10).eval(), randn(1, 3, 64, 64)
    out = converts(model, x)
    assert builtins_in(out)["TRANSPOSE"] == 1
    archive = out.with_suffix(".pt2")
    last = convert(archive, Path("last.tflite"), "--channels-last", "x")
    assert builtins_in(last)["TRANSPOSE"] == 0
    np.testing.assert_array_equal(run(last, x.movedim(1, 3).numpy())[0], run(out, x.numpy())[0])


def test_channels_last_at_both_ends_of_a_dynamic_model():
    archive = save(
        nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.Upsample(scale_factor=2)),
        (randn(2, 3, 5, 6),),
        True,
    )
    names = [each.name for each in (*pt2c.inspect(archive).inputs, *pt2c.inspect(archive).outputs)]
    pt2c.convert(archive, "model.tflite", channels_last=names)
    assert builtins_in(Path("model.tflite"))["TRANSPOSE"] == 0
    assert run(Path("model.tflite"), np.zeros((1, 7, 9, 3), np.float32))[0].shape == (1, 14, 18, 4)
    assert pt2c.verify(archive, "model.tflite")


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        ("--channels-last picture", 2, "picture names no input or output"),
        ("--integer-io", 1, "cannot quantise args_0"),
        ("--opset 17", 2, "--opset is for ONNX"),
        ("--weights external", 2, "holds its own weights"),
        ("--constant name=text", 2, "takes numbers"),
    ],
)
def test_options_that_do_not_fit(flags, code, cause):
    done = run_pt2c(
        "convert", save(torch.relu, (randn(1, 2, 3),)), "-o", "model.tflite", *flags.split()
    )
    assert (done.returncode, cause in done.stderr) == (code, True), done.stderr
    assert not Path("model.tflite").exists()


IMAGE_OPERATORS = {
    "same": lambda: nn.Conv2d(4, 6, 3, padding=1),
    "strided": lambda: nn.Conv2d(4, 6, (3, 2), 2, (1, 3)),
    "even_same": lambda: nn.Conv2d(4, 6, 4, padding="same", bias=False),
    "dilated": lambda: nn.Conv2d(4, 6, 3, padding=2, dilation=(2, 1)),
    "grouped": lambda: nn.Conv2d(4, 6, 3, groups=2),
    "depthwise": lambda: nn.Conv2d(4, 8, 3, 2, 1, groups=4),
    "transposed": lambda: nn.ConvTranspose2d(4, 6, 3, 2, 1, output_padding=1),
    "transposed_beyond": lambda: nn.ConvTranspose2d(4, 6, 2, 3, output_padding=2),
    "max": lambda: nn.MaxPool2d(3, 2, 1),
    "max_ceil": lambda: nn.MaxPool2d(2, ceil_mode=True),
    "mean": lambda: nn.AvgPool2d(3, 1, 1),
    "mean_inside": lambda: nn.AvgPool2d(3, 2, 1, count_include_pad=False),
    "mean_ceil": lambda: nn.AvgPool2d(3, 2, ceil_mode=True),
    "mean_divisor": lambda: nn.AvgPool2d(2, divisor_override=3),
    "bilinear": lambda: nn.Upsample((5, 13), mode="bilinear"),
    "corners": lambda: nn.Upsample(scale_factor=2, mode="bilinear", align_corners=True),
    "nearest": lambda: nn.Upsample(scale_factor=(2, 3)),
}


@pytest.mark.parametrize("name", IMAGE_OPERATORS)
def test_image_operators(name):
    model = nn.Sequential(nn.Conv2d(3, 4, 1), IMAGE_OPERATORS[name](), nn.Hardtanh(-0.5, 2))
    converts(model, randn(2, 3, 8, 9))
    converts(
        model,
        randn(2, 3, 8, 9),
        dynamic=[(0, 2, 3)],
        other_args=(randn(1, 3, 11, 6),),
        flags=["--no-checks"],
    )


LOSING_NAN = {
    "exp": torch.exp,
    "sigmoid": torch.sigmoid,
    "maximum": lambda x: torch.maximum(x, x.flip(-1)),
    "clamp": lambda x: x.clamp(-2, 3),
    "amax": lambda x: x.amax(-1),
    "argmin": lambda x: x.argmin(-1),
    "sort": lambda x: x.sort(stable=True, descending=True),
    "prelu": lambda x: F.prelu(x, tensor([0.1, 0.2])),
    "rsqrt": torch.rsqrt,
    "erf": torch.erf,
    "max_pool": lambda x: F.max_pool2d(x, 2, 1, 1),
}


@pytest.mark.parametrize("name", LOSING_NAN)
def test_values_that_the_kernels_would_lose(name):
    x = tensor([NAN, 1, INF, -INF, 0, -2, -1e30, 1e-3, 3, -INF, 2, NAN]).view(1, 2, 2, 3)
    converts(LOSING_NAN[name], x)


@pytest.mark.parametrize("pool", [nn.MaxPool2d(2), nn.AvgPool2d(2)])
def test_a_nan_before_the_pool_of_a_network_comes_out(pool):
    out = converts(nn.Sequential(nn.Conv2d(2, 4, 1), nn.ReLU(), pool), x := randn(1, 2, 4, 4))
    x[0, 0, 1, 1] = NAN
    assert_gives_nan(out, x)


def test_int64_is_divided_exactly():
    a = torch.cat([torch.randint(-(2**63), 2**63 - 1, (500,)), tensor([-(2**63), 2**63 - 1])])
    b = torch.randint(-(2**62), 2**62, a.shape) >> torch.randint(62, a.shape)
    b[b.abs() < 2] = 3
    converts(lambda a, b: (a // b, a.div(b, rounding_mode="trunc"), a % b, a.fmod(b)), a, b)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x.gather(1, i),
        lambda x, i: x.scatter(1, i, 2.0),
        lambda x, i: x.scatter_add(1, i, x),
    ],
)
def test_an_index_does_not_reach_into_another_row(function):
    out = converts(function, x := randn(2, 3), tensor([[0, 2, 2]]))
    assert_gives_nan(out, x, tensor([[0, 1, 3]]))


def test_a_selected_column_beyond_the_last_fails_the_call():
    out = converts(lambda x, i: x.index_select(1, i), x := randn(2, 3), tensor([0, 2, 2]))
    with pytest.raises(Exception, match="failed to invoke"):
        run(out, x.numpy(), np.array([0, 1, 3]))


@pytest.mark.parametrize(
    "name", ["erfc", "erfcx", "erfinv", "ndtri", "log_ndtr", "gammaln", "digamma"]
)
def test_a_formula_for_float64_holds_in_float32(name):
    function, magnitudes = getattr(torch.special, name), torch.rand(200)
    calls = [((magnitudes * 0.9 + 0.1) * scale,) for scale in (1e-3, 1, 10, 80, -1, -8, -60)]
    converts(function, magnitudes, other_args=calls)


def test_float64_is_refused_unless_it_may_be_narrowed():
    assert_refused(torch.special.bessel_j0, randn(3), to="tflite", mentions="E0307")
    x = randn(3, dtype=torch.float64)
    assert_refused(torch.sin, x, to="tflite", mentions="E0307")
    converts(torch.sin, x, flags=["--narrow-float64"])


def test_each_operator_has_the_lowest_version_that_serves():
    out = converts(
        lambda x, n: (x + x, n + n, x.t().contiguous()),
        randn(2, 3),
        tensor([1]),
        flags=["--no-checks"],
    )
    assert {each[:2] for each in operators_in(out)} == {("ADD", 1), ("ADD", 4), ("TRANSPOSE", 1)}


def test_verify_tells_one_model_from_another():
    archive = save(lambda x: (x.sin() * 2).cos(), (randn(8),))
    assert pt2c.verify(archive, convert(archive, Path("model.tflite")))
    convert(save(lambda x: (x.sin() * 3).cos(), (randn(8),)), Path("other.tflite"))
    assert not pt2c.verify(archive, "other.tflite")


def test_verify_reads_an_empty_output():
    archive = save(lambda x: (x[x > 9], x + 1), (randn(8),))
    assert pt2c.verify(archive, convert(archive, Path("model.tflite")))


def test_an_empty_tensor_is_expanded():
    converts(lambda x, y: (x.expand(3, 0, 2), y + 1), randn(1, 0, 1), randn(2))
