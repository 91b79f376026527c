"""Quantised models in LiteRT, its reference kernels and TensorFlow Lite Micro."""

from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from flat_models import RUNTIMES, Layer, OnCodes, builtins_in, qd, qdq
from runtimes import litert_interpreter
from support import assert_converts, convert, run, save
from torch import nn, randn
from worker import Worker

import pt2c

IMAGE = (1, 4, 8, 6)
_runtime = Worker(timeout=120)


def case(builtin, make, shapes=(IMAGE,), wide=False, **result):
    """`wide` says whether there is a kernel for int16 too."""
    return builtin, make, shapes, wide, result


CASES = {
    "convolution": case(
        "CONV_2D", lambda: Layer(F.conv2d, 6, 4, 3, 3, stride=2, padding=1), wide=True
    ),
    "rectified": case(
        "CONV_2D", lambda: nn.Sequential(Layer(F.conv2d, 6, 4, 1, 1), nn.ReLU6()), wide=True
    ),
    "clamped": case(
        "CONV_2D", lambda: nn.Sequential(Layer(F.conv2d, 6, 4, 1, 1), nn.Hardtanh(-0.3, 0.5))
    ),
    "sequence": case("CONV_2D", lambda: Layer(F.conv1d, 6, 4, 3), [(1, 4, 9)]),
    "depthwise": case(
        "DEPTHWISE_CONV_2D", lambda: Layer(F.conv2d, 8, 1, 3, 3, groups=4, padding=1), wide=True
    ),
    "transposed": case(
        "TRANSPOSE_CONV", lambda: Layer(F.conv_transpose2d, 4, 6, 3, 3, axis=1, stride=2, padding=1)
    ),
    "linear": case("FULLY_CONNECTED", lambda: Layer(F.linear, 5, 6), wide=True),
    "product": case("BATCH_MATMUL", lambda: torch.matmul, [(2, 3, 4), (2, 4, 5)]),
    "add": case("ADD", lambda: torch.add, [IMAGE, IMAGE], wide=True),
    "sub": case("SUB", lambda: torch.sub, [IMAGE, (6,)], wide=True),
    "mul": case("MUL", lambda: torch.mul, [IMAGE, IMAGE], wide=True),
    "cat": case(
        "CONCATENATION", lambda: lambda a, b: torch.cat([a, b], 1), [IMAGE, IMAGE], wide=True
    ),
    "pad": case("PADV2", lambda: nn.ConstantPad2d(1, 0.7)),
    "max_pool": case("MAX_POOL_2D", lambda: nn.MaxPool2d(3, 2, 1), wide=True),
    "average": case("AVERAGE_POOL_2D", lambda: nn.AvgPool2d(2), step=0.05, zero=3),
    "finer_average": case("DEPTHWISE_CONV_2D", lambda: nn.AvgPool2d(3, 1, 1), step=0.01),
    "mean": case("MEAN", lambda: nn.AdaptiveAvgPool2d(1), step=0.004),
    "nearest": case("RESIZE_NEAREST_NEIGHBOR", lambda: nn.Upsample(scale_factor=2)),
    "bilinear": case(
        "RESIZE_BILINEAR", lambda: nn.Upsample(scale_factor=2, mode="bilinear"), step=0.05, zero=3
    ),
    "relu": case("MAXIMUM", nn.ReLU),
    "leaky_relu": case("LEAKY_RELU", lambda: nn.LeakyReLU(0.2)),
    "hardswish": case("HARD_SWISH", nn.Hardswish),
    "sigmoid": case("LOGISTIC", nn.Sigmoid, step=0.005, zero=-100),
    "finer_sigmoid": case("LOGISTIC", nn.Sigmoid, step=0.001, zero=-128),
    "tanh": case("TANH", nn.Tanh, step=0.01),
    "finer_tanh": case("TANH", nn.Tanh, step=0.002),
    "softmax": case("SOFTMAX", lambda: nn.Softmax(1), step=1 / 255, zero=-128),
    "finer_softmax": case("SOFTMAX", lambda: nn.Softmax(-1), [(2, 40)], step=0.001, zero=-128),
}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, torch.int8) for name in CASES]
    + [(name, torch.int16) for name, each in CASES.items() if each[3]],
    ids=str,
)
def test_an_operator_is_within_one_step(name, dtype):
    builtin, make, shapes, _, result = CASES[name]
    model, args = OnCodes(make(), dtype=dtype, **result), [randn(shape) for shape in shapes]
    out = convert(save(model, args), Path("model.tflite"), "--integer-io")
    assert builtin in builtins_in(out)
    assert "DEQUANTIZE" not in builtins_in(out)
    limits = torch.iinfo(dtype)
    codes = [
        ((x / step).round() + zero).clamp(limits.min, limits.max).to(dtype).numpy()
        for x, (step, zero) in zip(args, model.given, strict=False)
    ]
    expected = (model(*args) / model.step).round().numpy() + model.zero
    for runtime in RUNTIMES:
        (got,) = _runtime.call(run_in, runtime, out.absolute(), codes)
        assert np.abs(got - expected).max() <= 1, runtime


def run_in(runtime, path, inputs):
    return RUNTIMES[runtime](path, inputs)


def test_integer_io_tells_its_quantisation():
    archive = save(OnCodes(Layer(F.conv2d, 6, 4, 3, 3)), (randn(IMAGE),))
    pt2c.convert(archive, "model.tflite", integer_io=True, channels_last=["inputs_0"])
    model = litert_interpreter(Path("model.tflite"))
    (taken,), (given,) = model.get_input_details(), model.get_output_details()
    assert taken["shape"].tolist() == [1, 8, 6, 4]
    assert (taken["quantization"], given["quantization"]) == (
        pytest.approx((0.05, 3)),
        pytest.approx((0.04, -9)),
    )
    assert pt2c.verify(archive, "model.tflite")


def test_a_nan_is_not_quantised():
    out = convert(save(OnCodes(torch.tanh), (randn(4),)), Path("model.tflite"))
    assert np.isnan(run(out, np.array([0, np.nan, 1, 2], np.float32))[0]).all()


def test_a_factor_that_gives_ties_rounds_as_pytorch_does():
    model, x = OnCodes(lambda x: x * 3, step=0.2), randn(200)
    (got,) = run(convert(save(model, (x,)), Path("model.tflite")), x.numpy())
    np.testing.assert_allclose(got, model(x), atol=1e-5)


def test_no_ops_are_removed():
    def function(x):
        x = qdq(F.dropout(qdq(x).view(4, 6), training=False))
        return qdq(qdq(F.avg_pool2d(x[None], 1)) + 0)

    out = convert(save(function, (randn(24),)), Path("model.tflite"), "--integer-io")
    assert set(builtins_in(out)) == {"RESHAPE"}


def test_an_output_that_is_a_dequantised_constant():
    codes = torch.tensor([-8, 3, 90], dtype=torch.int8)

    def function(x):
        return x * 2, qd.dequantize_per_tensor(codes, 0.137, -5, -128, 127, torch.int8)

    assert_converts(function, randn(3), to="tflite")


def test_a_bias_that_varies_is_added_before_the_result_is_quantised():
    codes = torch.randint(-127, 128, (4, 6), dtype=torch.int8)

    def function(x, bias):
        weight = qd.dequantize_per_tensor(codes, 0.01, 0, -127, 127, torch.int8)
        return qdq(F.linear(qdq(x), weight, bias), 0.1)

    assert_converts(function, randn(6), randn(4), to="tflite", slack=0.11)
