"""`partition` for the Ethos-U NPUs, held to Arm's compiler Vela."""

from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from flat_models import RUNTIMES, Layer, OnCodes, builtins_in, compiled_by_vela, operators_in
from neutron import models
from neutron.subjects import Subject
from support import convert, save
from torch import nn, randn

import pt2c

NPUS = ("ethos-u55", "ethos-u65", "ethos-u85")


def nodes_on_cpu(archive, npu):
    """By Vela's output, and by pt2c. Conversions from and to floats do not count."""
    out = convert(archive, Path("model.tflite"), "--no-checks")
    nodes = {node.name: node for node in pt2c.partition(archive, npu).nodes if not node.is_qdq}
    left = {
        name.rpartition(".")[0]
        for builtin, _, name in operators_in(compiled_by_vela(out, npu))
        if builtin not in ("CUSTOM", "QUANTIZE", "DEQUANTIZE")
    }
    predicted = {
        name for name, node in nodes.items() if node.reason not in ("", "it needs no kernel")
    }
    return left & nodes.keys(), predicted


@pytest.mark.parametrize("name", models.MODELS)
def test_whole_models(name):
    archive = Subject(name).archive()
    for npu in NPUS:
        by_vela, predicted = nodes_on_cpu(archive, npu)
        assert predicted == by_vela, npu
    out = convert(archive, Path("model.tflite"), "--integer-io")
    if name in ("keyword_spotter", "autoencoder", "resnet18", "mobilenet_v2"):
        assert builtins_in(compiled_by_vela(out, "ethos-u55")) == {"CUSTOM": 1}
    (x,) = models.build(name)[1][0]
    module = torch.export.load(archive).module()
    expected = module(x)
    # A code that rounds the other way grows from layer to layer, in PyTorch too.
    nudged = module(x + 0.03 * (torch.rand_like(x) < 0.01)) - expected
    out = convert(archive, Path("model.tflite"))
    for runtime, call in RUNTIMES.items():
        if runtime != "micro" or name in ("keyword_spotter", "autoencoder", "activity_recogniser"):
            error = torch.as_tensor(call(out, [x.numpy()])[0]) - expected
            allowed = max(0.2 * expected.norm(), (runtime != "default") * 1.5 * nudged.norm())
            assert error.norm() < allowed, runtime


def convolution(stride, size=9, **options):
    return Layer(F.conv2d, 4, 4 // options.get("groups", 1), 3, 3, stride=stride, **options), (
        1,
        4,
        size,
        size,
    )


def dense(inputs):
    layer = Layer(F.linear, 2, inputs)
    layer.codes.fill_(127)
    layer.scales.fill_(1e-4)
    return layer, (1, inputs)


def transposed(stride):
    return Layer(F.conv_transpose2d, 4, 4, 3, 3, axis=1, stride=stride), (1, 4, 5, 5)


def padded_average(kernel):
    return nn.AvgPool2d(kernel, 1, kernel // 2, count_include_pad=False), (1, 2, 12, 12)


def resizing(factor, mode="nearest", **options):
    return nn.Upsample(scale_factor=factor, mode=mode, **options), (1, 2, 4, 4)


# What the U55 takes, and what it then no longer does.
SIDES = {
    "padded_stride": (lambda: convolution(3, 10, padding=1), lambda: convolution(4, padding=1)),
    "dilated_stride": (lambda: convolution(4), lambda: convolution(4, dilation=2)),
    "depthwise_stride": (lambda: convolution(3, groups=4), lambda: convolution(4, groups=4)),
    "sum_of_weights": (lambda: dense(65000), lambda: dense(66000)),
    "transposed_stride": (lambda: transposed(2), lambda: transposed(3)),
    "uneven_stride": (lambda: transposed(1), lambda: transposed((2, 1))),
    "padded_window": (lambda: padded_average(7), lambda: padded_average(9)),
    "pool_stride": (
        lambda: (nn.MaxPool2d(3, 3, 1), (1, 2, 10, 10)),
        lambda: (nn.MaxPool2d(3, 4, 1), (1, 2, 9, 9)),
    ),
    "window_height": (
        lambda: (nn.MaxPool2d((256, 1), 1), (1, 2, 300, 2)),
        lambda: (nn.MaxPool2d((257, 1), 1), (1, 2, 300, 2)),
    ),
    "nearest_factor": (lambda: resizing(8), lambda: resizing(16)),
    "uneven_factors": (lambda: resizing(2), lambda: resizing((2, 4))),
    "bilinear_factor": (lambda: resizing(2, "bilinear"), lambda: resizing(4, "bilinear")),
    "batch_of_mean": (
        lambda: (nn.AdaptiveAvgPool2d(1), (1, 2, 4, 1)),
        lambda: (nn.AdaptiveAvgPool2d(1), (2, 2, 4, 1)),
    ),
    "axis_of_mean": (
        lambda: (lambda x: x.mean(1), (1, 4096, 2)),
        lambda: (lambda x: x.mean(1), (1, 4097, 2)),
    ),
    "mean_of_channels": (
        lambda: (lambda x: x.mean(3), (1, 1, 3, 4)),
        lambda: (lambda x: x.mean(3), (1, 2, 3, 4)),
    ),
    "rows_of_softmax": (
        lambda: (nn.Softmax(-1), (1, 256, 256, 2)),
        lambda: (nn.Softmax(-1), (1, 256, 257, 2)),
    ),
    "step_of_slice": (
        lambda: (lambda x: x[:, ::2], (1, 4, 4, 4)),
        lambda: (lambda x: x[..., ::2], (1, 4, 4, 4)),
    ),
    "long_transpose": (
        lambda: (lambda x: x.transpose(1, 2), (1, 65536, 2)),
        lambda: (lambda x: x.transpose(1, 2), (1, 65537, 2)),
    ),
    "floats": (lambda: (torch.tanh, (1, 8)), lambda: (torch.sin, (1, 8))),
}


@pytest.mark.parametrize("name", SIDES)
def test_each_side_of_a_constraint(name):
    for side, is_beyond in zip(SIDES[name], (False, True), strict=True):
        function, shape = side()
        archive = save(OnCodes(function, step=0.05, zero=3), (randn(shape),))
        for npu in ("ethos-u55", "ethos-u85"):
            by_vela, predicted = nodes_on_cpu(archive, npu)
            assert predicted == by_vela, (npu, is_beyond)
            assert npu == "ethos-u85" or bool(by_vela) == is_beyond


def test_a_reason_has_its_numbers_and_its_source_line():
    function, shape = convolution(4, groups=4)
    result = pt2c.partition(save(OnCodes(function), (randn(shape),)), "ethos-u55")
    (node,) = [each for each in result.nodes if each.op.startswith("aten::conv")]
    assert (node.partition, node.reason) == (None, "its stride, 4, is above 3")
    assert node.location.file.endswith("flat_models.py")
