"""Quantised ONNX models, once ONNX Runtime has fused them into integer kernels."""

import platform
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import torch
import torch.nn.functional as F
from quantized import STEP, Layer, PerChannel, dynamically_quantized, qd, qdq
from support import SAMPLE, assert_converts, convert, op_types, output_of, run_pt2c, save
from torch import nn, rand, randn

SESSIONS = """
import sys, numpy, onnxruntime
for model in sys.argv[1:]:
    session = onnxruntime.InferenceSession(model)
    arrays = numpy.load("inputs.npz").values()
    feed = {i.name: array for i, array in zip(session.get_inputs(), arrays)}
    numpy.savez(model + ".npz", *session.run(None, feed))
"""
COARSE = 0.5


def run_on_haswell(models, inputs):
    """That processor has AVX2 and no VNNI."""
    np.savez("inputs.npz", *[x.numpy() for x in inputs])
    output_of("qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", SESSIONS, *models)
    return [list(np.load(f"{model}.npz").values()) for model in models]


def fused_op_types(path):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "fused.onnx"
    ort.InferenceSession(path, options)
    return op_types(Path("fused.onnx"))


def weight_dtypes(path):
    tensors = map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer)
    return {tensor.shape: tensor.dtype.name for tensor in tensors if tensor.ndim > 1}


def depthwise(x, weight, bias):
    return F.conv2d(x, weight, bias, groups=x.shape[1])


def with_codes_from(layer, low, high):
    layer.weight.codes.random_(low, high + 1)
    return layer


class SevenBits(nn.Module):
    def __init__(self, largest):
        super().__init__()
        self.register_buffer("codes", torch.full((7, 16), largest, dtype=torch.int8))

    def forward(self, x):
        return F.linear(x, qd.dequantize_per_tensor(self.codes, 0.002, 0, -64, 64, torch.int8))


class LargeProducts(nn.Module):
    """Each way for two large codes to meet in a kernel."""

    def __init__(self):
        super().__init__()
        self.conv = with_codes_from(Layer(F.conv2d, 16, 16, 1, 1), 100, 127)
        self.depthwise = with_codes_from(Layer(depthwise, 16, 1, 3, 3), 100, 127)
        self.doubling = with_codes_from(Layer(depthwise, 32, 1, 3, 3), 100, 127)
        self.linear = with_codes_from(Layer(F.linear, 8, 16), -128, -100)
        self.reduced, self.falsely_reduced = SevenBits(64), SevenBits(127)
        self.register_buffer("floats", rand(5, 16) * 0.1 + 0.9)

    def forward(self, image, rows, codes):
        unsigned = qdq(rows, low=0, high=255, zero=128, dtype=torch.uint8)
        image = qdq(image)
        products = [
            *(layer(image) for layer in (self.conv, self.depthwise, self.doubling)),
            *(layer(qdq(rows)) for layer in (self.linear, self.reduced, self.falsely_reduced)),
            self.linear(qdq(rows.view(2, 2, 16))),
            F.linear(dynamically_quantized(rows), self.linear.weight()),
            F.linear(dynamically_quantized(rows.view(2, 2, 16)), self.linear.weight()),
            F.linear(unsigned, qdq(self.floats, 1 / 127)),
            F.linear(unsigned, self.floats),
            unsigned @ qdq(rows.T / 10, 0.005, low=-127),
            unsigned @ qd.dequantize_per_tensor(codes, 0.002, 0, -128, 127, torch.int8),
        ]
        return [qdq(y, COARSE) for y in products]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="QEMU runs this Python")
def test_nothing_saturates_without_vnni():
    model = LargeProducts()
    inputs = rand(1, 16, 6, 6) + 5, rand(4, 16) * 2 + 2, torch.randint(100, 128, (16, 3)).char()
    archive = save(model, inputs)
    default = convert(archive, archive.with_name("default.onnx"))
    linked = convert(archive, archive.with_name("linked.onnx"), "--weights", "link")
    signed = convert(archive, archive.with_name("signed.onnx"), "--signed-weights")
    expected = [y.numpy() for y in model(*inputs)]
    errors = [
        [np.abs(a - b).max() for a, b in zip(results, expected, strict=True)]
        for results in run_on_haswell([default, linked, signed], inputs)
    ]
    assert max(errors[0]) <= COARSE
    assert max(errors[1]) <= COARSE
    assert max(errors[2]) > 10 * COARSE, "this processor does not saturate"
    assert fused_op_types(default).count("QLinearConv") == 3


def test_weights_stay_signed_where_nothing_can_saturate():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.depthwise = Layer(F.conv2d, 4, 3, 1, 1), Layer(depthwise, 4, 1, 3, 3)
            self.head = SevenBits(-64)

        def forward(self, x):
            y = qdq(self.depthwise(qdq(self.conv(qdq(x)))))
            return qdq(self.head(qdq(y.view(1, 16))))

    x = randn(1, 3, 4, 4)
    path = assert_converts(Net(), x, slack=2 * STEP)
    assert weight_dtypes(path) == {(4, 3, 1, 1): "uint8", (4, 1, 3, 3): "int8", (7, 16): "int8"}
    path = convert(save(Net(), [x]), Path("signed.onnx"), "--signed-weights")
    assert set(weight_dtypes(path).values()) == {"int8"}


def test_codes_cross_the_boundary_signed():
    def model(x, codes):
        own = qd.quantize_per_tensor(x, STEP, -3, -100, 127, torch.int8)
        both = torch.cat([own, codes])
        return own, *(
            qd.dequantize_per_tensor(y, STEP, -3, -128, 127, torch.int8) for y in (own, both)
        )

    assert_converts(model, randn(256) * 5, torch.arange(-128, 128).char())


def test_a_weight_larger_than_the_buffer_that_it_streams_through():
    layer = Layer(lambda x, weight, bias: qdq(x) @ weight.T, 1100, 700)
    assert_converts(layer, randn(2, 700))


def test_signed_weights_are_not_for_executorch():
    done = run_pt2c("convert", SAMPLE, "-o", "model.pte", "--signed-weights")
    assert (done.returncode, "--signed-weights is for ONNX" in done.stderr) == (2, True)


LAYERS = {
    "conv": (F.conv2d, (8, 4, 1, 1), (1, 4, 3, 3)),
    "linear": (F.linear, (8, 4), (3, 4)),
    "batched": (F.linear, (8, 4), (2, 3, 4)),
    "addmm": (lambda x, weight, bias: torch.addmm(bias, x, weight.T), (8, 4), (3, 4)),
    "sum": (lambda x, weight, bias: bias + x @ weight.T, (8, 4), (3, 4)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_bias_with_a_scale_of_its_own(name):
    op, weight_shape, shape = LAYERS[name]
    layer = Layer(lambda x, *weights: qdq(op(qdq(x), *weights)), *weight_shape)
    layer.bias.scales *= 40
    assert_converts(layer, randn(shape), slack=1.01 * STEP)


@pytest.mark.parametrize("name", LAYERS)
def test_a_float_weight_is_not_rounded(name):
    op, weight_shape, shape = LAYERS[name]
    weight, bias = randn(weight_shape), randn(8)
    weight[0] = 1000

    def model(x):
        return qdq(op(qdq(x.flatten()).view(shape), weight, bias))

    assert_converts(model, randn(shape), slack=1.01 * STEP)


def test_a_convolution_with_a_zero_point_for_each_channel():
    layer = Layer(lambda x, *weights: qdq(F.conv2d(qdq(x), *weights)), 4, 3, 1, 1)
    layer.weight = PerChannel(layer.weight.codes, layer.weight.scales, torch.tensor([-9, 0, 3, 40]))
    assert_converts(layer, randn(1, 3, 4, 4), slack=1.01 * STEP)


def test_a_negative_scale():
    def model(x):
        return qdq(F.max_pool2d(qdq(x, -STEP), 2), -STEP), qdq(x.relu(), -STEP, -128)

    assert_converts(model, randn(1, 2, 4, 4))


def test_a_second_quantisation_keeps_the_rounding_of_the_first():
    assert_converts(lambda x: qdq(qdq(x, 1.0), 0.03) + 1, randn(50))
