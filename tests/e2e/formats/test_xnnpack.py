"""The XNNPACK delegate: what it takes, and that it computes what PyTorch does."""

from collections import Counter
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from converters import ask_pt2c
from delegates import kernels_of, payloads_of
from quantized import STEP, Layer, qdq
from support import assert_computes, assert_converts, convert, run_pt2c, save
from test_pte import assert_calls_agree, loaded
from torch import nn, randn, tensor
from torch.export import Dim

NAN, INF = float("nan"), float("inf")
# What the program does by itself to check a call.
CHECKING = {
    *("isnan", "amax", "logical_not", "gelu", "scalar_tensor", "full", "_clone_dim_order"),
    *("sym_size", "le", "lt", "eq", "et_view", "mul"),
}


def delegated(model, *args, outside=(), **options):
    """Converts and compares. Only `outside` and checks may be left to the runtime's kernels."""
    out = assert_converts(model, *args, to="pte", **options)
    assert kernels_of(out) - CHECKING <= set(outside)
    return Counter(kind for payload in payloads_of(out) for kind in payload)


def trained(model):
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.running_mean.normal_()
            norm.running_var.uniform_(0.5, 2)
    return model.eval()


def test_a_convolutional_network_is_one_partition_with_one_transpose():
    model = nn.Sequential(
        nn.ZeroPad2d((0, 1, 0, 1)),
        nn.Conv2d(3, 8, 3, 2),
        nn.BatchNorm2d(8),
        nn.ReLU6(),
        nn.Conv2d(8, 8, 3, padding=1, groups=8),
        nn.Hardswish(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(8, 4),
    )
    nodes = delegated(trained(model), randn(2, 3, 12, 12))
    assert nodes["StaticTranspose"] == 1
    assert not {"Clamp", "StaticConstantPad", "Multiply", "Add"} & set(nodes)


LAYERS = {
    "same_even": (lambda: nn.Conv2d(4, 6, 4, padding="same"), (2, 4, 9, 7)),
    "one_channel": (lambda: nn.Conv2d(4, 1, 3, dilation=2), (2, 4, 9, 7)),
    "one_input_channel": (lambda: nn.Conv2d(1, 1, (3, 2)), (2, 1, 9, 7)),
    "groups": (lambda: nn.Conv2d(4, 6, 3, (2, 1), 1, groups=2), (2, 4, 9, 7)),
    "multiplier": (lambda: nn.Conv2d(4, 8, 7, padding=3, groups=4), (2, 4, 9, 7)),
    "sequence": (lambda: nn.Conv1d(4, 6, 5, 2, 2), (2, 4, 19)),
    "transposed": (lambda: nn.ConvTranspose2d(4, 6, 3, 2, 1, 1), (2, 4, 5, 3)),
    "transposed_groups": (lambda: nn.ConvTranspose2d(4, 6, 2, 2, groups=2), (2, 4, 5, 3)),
    "max_ceil": (lambda: nn.MaxPool2d(3, 2, ceil_mode=True), (2, 4, 10, 8)),
    "max_wide": (lambda: nn.MaxPool2d(9, 1, 4), (2, 4, 10, 8)),
    "max_sparse": (lambda: nn.MaxPool2d(2, 3), (2, 4, 10, 8)),
    "average_border": (lambda: nn.AvgPool2d(3, 2, 1, True, False), (2, 4, 10, 8)),
    "average_oblong": (lambda: nn.AvgPool2d((3, 2), 2, 1), (2, 4, 10, 8)),
    "bilinear": (lambda: nn.Upsample((9, 5), mode="bilinear"), (2, 4, 4, 3)),
    "nearest": (lambda: nn.Upsample(scale_factor=(2, 3)), (2, 4, 4, 3)),
    "linear": (lambda: nn.Linear(7, 3), (2, 4, 7)),
    "layer_norm": (lambda: nn.LayerNorm(256), (2, 3, 256)),
    "layer_norm_odd": (lambda: nn.LayerNorm([3, 7]), (2, 3, 7)),
    "group_norm": (lambda: nn.GroupNorm(2, 4), (2, 4, 8, 8)),
    "rms_norm": (lambda: nn.RMSNorm(128), (2, 3, 128)),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("name", LAYERS)
def test_layers_at_any_batch(name, dtype):
    make, shape = LAYERS[name]
    others = [(randn(n, *shape[1:], dtype=dtype),) for n in (5, 1)]
    assert delegated(make().to(dtype), randn(shape, dtype=dtype), dynamic=[(0,)], other_args=others)


@pytest.mark.parametrize("name", ["linear", "same_even", "layer_norm", "max_ceil"])
def test_an_empty_batch(name):
    make, shape = LAYERS[name]
    model = make()
    out = convert(save(model, [randn(shape)], [(0,)]), Path("a.pte"))
    assert_calls_agree(out, model, *[(randn(n, *shape[1:]),) for n in (0, 3, 0, 1)])


def test_products_and_softmax_of_no_rows():
    for model in (lambda x, _: x.t() @ x, lambda x, keys: (x @ keys.t()).softmax(-1) @ keys):
        out = convert(save(model, [randn(5, 4), randn(3, 4)], [(0,), ()]), Path("a.pte"))
        assert_calls_agree(out, model, *[(randn(n, 4), randn(3, 4)) for n in (2, 0, 1)])


def test_the_float16_weights_of_a_linear_layer_stay_float16():
    model = nn.Sequential(nn.Conv2d(32, 64, 3), nn.Flatten(), nn.Linear(256, 256)).half()
    assert delegated(model, randn(1, 32, 4, 4).half())["FullyConnected"] == 1
    (out,) = Path().rglob("*.pte")
    # A convolution's are float32, for the sake of ExecuTorch 1.0.
    stored = sum(each.nbytes for each in model.parameters()) + model[0].weight.nbytes
    assert out.stat().st_size < 1.1 * stored


@pytest.mark.parametrize(
    ("kernel", "options", "parts"),
    [
        (7, {"padding": 3}, 3),
        (7, {"stride": 2, "dilation": 2}, 3),
        ((1, 31), {"padding": (0, 15)}, 2),
        ((9, 6), {"padding": (1, 0)}, 3),
    ],
)
def test_a_large_depthwise_filter_is_divided(kernel, options, parts):
    model = nn.Sequential(nn.Conv2d(6, 6, kernel, groups=6, **options), nn.ReLU())
    assert delegated(model, randn(2, 6, 17, 19))["DepthwiseConv2d"] == parts


@pytest.mark.parametrize("kernel", [2, 3, (1, 2), (3, 2), 7])
@pytest.mark.parametrize("pool", [F.max_pool2d, F.avg_pool2d])
def test_pools_give_nan_exactly_where_pytorch_does(pool, kernel):
    x = randn(1, 5, 12, 12)
    x[0, 0, 5, 5], x[0, 1, 5, 5], x[0, 2, 5, 5] = NAN, INF, -INF
    x[0, 3, 5, 5], x[0, 3, 5, 6] = INF, -INF
    assert delegated(lambda x: pool(x.relu(), kernel, 1) + pool(x, kernel, 1), x)
    assert delegated(lambda x: pool(x, kernel, 1), x)


def test_pointwise_nodes_at_the_ends_of_the_range():
    def functions(x):
        return x.sigmoid(), x.exp(), x.sqrt(), x.relu(), x.maximum(-x), F.silu(x[:-3]), x.tanh()

    x = tensor([0.0, -1.0, 88.5, 1e30, -1e30, 3e38, -3e38, INF, -INF, NAN])
    out = convert(save(functions, [x]), Path("a.pte"))
    torch.testing.assert_close(
        loaded(out).execute([x]), list(functions(x)), rtol=1e-4, atol=1e-6, equal_nan=True
    )


@pytest.mark.parametrize(
    ("model", "value"),
    [
        (lambda: nn.Conv2d(4, 4, (1, 5), groups=4), INF),
        (lambda: nn.Sequential(nn.Conv2d(4, 4, 1), nn.SiLU()), 1e32),
    ],
)
def test_a_stray_nan_never_comes_out(model, value):
    model, x = model(), randn(1, 4, 3, 12)
    method = loaded(convert(save(model, [x]), Path("a.pte")))
    x[0, 0, 1, 6] = value
    try:
        (y,) = method.execute([x])
    except RuntimeError:
        return
    torch.testing.assert_close(y, model(x), rtol=1e-4, atol=1e-5)


def test_attention_and_gelu_are_delegated_whole():
    layer = nn.TransformerEncoderLayer(32, 4, 64, 0.0, "gelu", batch_first=True).eval()
    nodes = delegated(layer, randn(2, 9, 32))
    assert (nodes["Softmax"], nodes["BatchMatrixMultiply"], nodes["Gelu"]) == (1, 2, 1)


@pytest.mark.parametrize(("divisor", "fused"), [(2**0.5, 1), (1.4, 0)])
def test_gelu_is_recognised_by_its_formula(divisor, fused):
    out = assert_converts(lambda x: 0.5 * x * (1 + torch.erf(x / divisor)), randn(9), to="pte")
    assert sum(payload.count("Gelu") for payload in payloads_of(out)) == fused


def test_a_clamp_of_codes_is_fused_into_the_convolution():
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = Layer(F.conv2d, 8, 3, 3, 3)

        def forward(self, x):
            return qdq(F.hardtanh(qdq(self.conv(qdq(x))), 0, 0.33))

    nodes = delegated(Block(), randn(1, 3, 8, 8), slack=STEP)
    assert (nodes["Conv2d"], nodes["Convert"], nodes["Clamp"]) == (1, 2, 1)


def test_state_and_control_flow_hold_partitions():
    class Accumulate(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = nn.Linear(4, 4)
            self.register_buffer("total", randn(2, 4))

        def forward(self, x):
            self.total.add_(self.layer(x))
            return torch.cond(x.sum() > 0, self.layer, torch.tanh, (self.total * 2,))

    model = Accumulate()
    out = convert(save(model, [randn(2, 4)]), Path("a.pte"))
    assert len(payloads_of(out)) == 3
    assert_calls_agree(out, model, *[(torch.rand(2, 4) * sign,) for sign in (1, -1, 1)])


def test_a_partition_that_only_copies_is_dissolved():
    out = assert_converts(lambda x: torch.cat([x.sin()[1:], x]).cos(), randn(4, 3), to="pte")
    assert not payloads_of(out)


def test_two_dynamic_sizes():
    model = nn.Sequential(nn.Linear(8, 64), nn.LayerNorm(64), nn.Softmax(-1))
    dynamic = [{0: Dim("batch", max=8), 1: Dim("length", max=32)}]
    assert delegated(model, randn(2, 5, 8), dynamic=dynamic, other_args=(randn(7, 30, 8),))


def test_it_says_what_stays_outside_and_why():
    model = nn.Sequential(nn.Linear(8, 8), nn.LogSigmoid(), nn.Linear(8, 8))
    archive = save(model, [randn(2, 8)])
    assert "100" in run_pt2c("convert", archive, "-o", "a.pte").stdout.split("XNNPACK")[1]
    assert_computes(Path("a.pte"), model, (randn(2, 8),))
    text = run_pt2c("partition", archive, "--target", "xnnpack").stdout
    assert "log_sigmoid" in text
    assert "activation.py:" in text
    assert ask_pt2c("partition", archive, "--target", "xnnpack")["partitions"]
    assert not payloads_of(convert(archive, Path("b.pte"), "--delegate", "none"))
