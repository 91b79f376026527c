"""Convolution, pooling, resizing, sampling and torchvision's operators."""

from itertools import product
from math import inf, nan

import pytest
import torch
import torch.nn.functional as F
from support import UNCHECKED, assert_converts, assert_refused, op_types
from torch import nn, randn, tensor
from torchvision import ops

ROIS = tensor(
    [[0, 1.2, 0.7, 13.9, 11.3], [1, -4, -3, 6.5, 7], [1, 9, 8, 40, 33], [0, 3, 3, 3.4, 3.2]]
)


@pytest.mark.parametrize("opset", [13, 23])
def test_a_network_gets_one_node_for_each_layer(opset):
    network = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding="same"),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.Upsample(scale_factor=2),
        nn.ConvTranspose2d(16, 16, 3, 2, 1, output_padding=1),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.AvgPool2d(3, 1, 1),
        nn.AdaptiveAvgPool2d(1),
    ).eval()
    path = assert_converts(network, randn(1, 3, 10, 9), opset=opset, flags=UNCHECKED)
    layers = "Conv Relu MaxPool Resize ConvTranspose Resize AveragePool GlobalAveragePool"
    assert op_types(path) == layers.split()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_convolutions(dtype):
    def model(x, w):
        return (
            F.conv2d(x, w, padding="same", dilation=(1, 3), groups=2),
            F.conv_transpose2d(x, w, stride=(1, 2), output_padding=1, dilation=2, groups=2),
            F.conv_transpose2d(x[0], w, stride=3, padding=2, output_padding=(0, 2)),
        )

    w = randn(4, 2, 3, 2, dtype=dtype)
    x, other = randn(2, 4, 9, 10, dtype=dtype), randn(3, 4, 12, 11, dtype=dtype)
    assert_converts(model, x, w, dynamic=[(0, 2, 3), ()], other_args=(other, w))


def test_rarer_windows():
    def model(x, w):
        window = (2, 3), 2, 1, (2, 1)
        return (
            F.fold(F.unfold(x, *window), (7, 8), *window),
            torch.conv_tbc(x[0, :, :, :2], w[:3, :, 0], w[0, 0, 0], 1),
            F.conv2d(torch.complex(x, -x), torch.complex(w, w * w), groups=2),
            F.conv2d(x[:0], w, groups=2),
            F.lp_pool2d(x, 2, 3, 2, ceil_mode=True),
            F.max_pool2d(x, 2, 3, 1, 3, ceil_mode=True),
        )

    assert_converts(model, randn(2, 4, 7, 8), randn(4, 2, 3, 2))


@pytest.mark.parametrize("opset", [13, 22])
def test_ceil_mode_drops_a_window_that_starts_in_the_padding(opset):
    def model(x):
        return [
            pooled
            for window in [(2, 2, 1), (3, 2, 1), (2, 3, 0)]
            for pooled in (
                F.max_pool2d(x, *window, ceil_mode=True),
                F.avg_pool2d(x, *window, ceil_mode=True),
                F.avg_pool2d(x, *window, ceil_mode=True, count_include_pad=False),
            )
        ]

    others = [(randn(1, 16, n, n + 1),) for n in (7, 9)]
    assert_converts(model, randn(1, 16, 5, 6), opset=opset)
    assert_converts(
        model,
        randn(1, 16, 11, 8),
        opset=opset,
        dynamic=[(2, 3)],
        other_args=others,
        flags=UNCHECKED,
    )


def test_max_pooling_keeps_nan_and_negative_infinity():
    def model(x):
        return (
            F.max_pool2d(x, 2),
            *F.max_pool2d(x, 2, 1, 1, 2, return_indices=True),
            *F.adaptive_max_pool2d(x, (2, 5), return_indices=True),
        )

    row = tensor([nan, 1, 1, nan, -inf, -inf, inf, 1, nan, nan, 2, 2])
    assert_converts(model, row.repeat(1, 16, 4, 1))


def test_padding_before_a_pool_stays_what_it_is():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = nn.Conv2d(2, 16, 1)

        def forward(self, x):
            y = self.conv(x)
            return (
                F.max_pool2d(F.pad(y, (0, 1, 0, 1)), 2),
                F.avg_pool2d(F.pad(y, (1, 1, 1, 0)), 3),
                F.avg_pool2d(F.pad(y, (1, 0, 1, 1)), 3, 2, ceil_mode=True),
                F.avg_pool2d(F.pad(y, (1, 0, 0, 1)), 3, 1, 1, count_include_pad=False),
            )

    assert_converts(Model(), randn(1, 2, 7, 7))


def test_fractional_max_pooling():
    def model(x, random):
        return (
            *F.fractional_max_pool2d(x[:, :, 0], (2, 3), (4, 3), None, True, random[..., :2]),
            *F.fractional_max_pool3d(x, 2, (1, 5, 4), None, True, random),
        )

    assert_converts(model, randn(2, 3, 4, 9, 8), torch.rand(2, 3, 3))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_nearest_neighbours_are_those_of_pytorch(dtype):
    def model(x):
        targets = [{"scale_factor": s} for s in (0.5, 1.02, 2.03, 3, 41)]
        targets += [{"size": (46, 82)}, {"size": (74, 94)}]
        return [
            F.interpolate(x, mode=mode, **target)
            for mode, target in product(["nearest", "nearest-exact"], targets)
        ]

    x, other = randn(1, 1, 14, 26, dtype=dtype), randn(1, 1, 40, 33, dtype=dtype)
    assert_converts(model, x)
    assert_converts(model, x, dynamic=[(2, 3)], other_args=(other,))


def test_scale_factors_place_the_samples():
    def model(x):
        filters = [("bilinear", False), ("bicubic", False), ("bilinear", True), ("lanczos", True)]
        return [
            F.interpolate(x, scale_factor=scale, mode=mode, antialias=antialias)
            for (mode, antialias), scale in product(filters, [0.5, (1.1, 0.4), (1.0, 2.0)])
        ]

    assert_converts(model, randn(1, 2, 7, 9))
    assert_converts(model, randn(1, 2, 7, 9), dynamic=[(2, 3)], other_args=(randn(1, 2, 12, 16),))


def test_interpolating_bytes_of_a_dynamic_size_is_refused():
    x = torch.zeros(1, 3, 4, 4, dtype=torch.uint8)
    assert_refused(
        lambda a: F.interpolate(a, (5, 7), mode="bilinear"),
        x,
        dynamic=[(2,)],
        mentions="the size of a uint8 image",
    )


@pytest.mark.parametrize("opset", [16, 20])
@pytest.mark.parametrize("sizes", [(4, 5), (1, 3, 4)])
def test_grid_sampling_far_outside(opset, sizes):
    def model(x, theta):
        modes = product(["bilinear", "nearest", "bicubic"], ["zeros", "border", "reflection"])
        grids = {
            align: F.affine_grid(theta, (2, 2, *[6] * len(sizes)), align) for align in (False, True)
        }
        return [F.grid_sample(x, grids[a], *mode, a) for mode, a in product(modes, grids)]

    assert_converts(model, randn(2, 2, *sizes), randn(2, len(sizes), len(sizes) + 1), opset=opset)


@pytest.mark.parametrize("sizes", [(5, 40), (3, 5, 40)])
def test_float16_grids_are_rounded_as_in_pytorch(sizes):
    def model(x, grid):
        modes = product(["bilinear", "nearest", "bicubic"], ["zeros", "reflection"], [False, True])
        return [F.grid_sample(x, grid, *mode) for mode in modes]

    grid = torch.rand(1, *[9] * len(sizes), len(sizes)) * 4 - 2
    assert_converts(model, randn(1, 2, *sizes).half(), grid.half())


def test_nms():
    corners = torch.rand(40, 2) * 10
    boxes = torch.cat([corners, corners + torch.rand(40, 2) * 12 - 2], 1)
    scores = randn(40).round(decimals=1)
    assert_converts(
        lambda b, s: [ops.nms(b, s, limit) for limit in (0.0, 0.3, 1.0)],
        boxes,
        scores,
        dynamic=[(0,), (0,)],
        other_args=[(boxes[:7], scores[:7]), (boxes[:0], scores[:0])],
    )


def test_regions_of_interest():
    def model(x, rois):
        return (
            *[
                ops.roi_align(x, rois, (2, 3), 0.5, n, a)
                for n, a in product((-1, 2), (False, True))
            ],
            ops.roi_pool(x, rois, (2, 3), 0.5),
            ops.ps_roi_align(x, rois, (2, 3), 0.5, 2),
        )

    x = randn(2, 12, 9, 10)
    others = [(x, ROIS[:0]), (x, tensor([[0, 4.0, 4, 4, 4], [1, 50, 50, 60, 60]]))]
    assert_converts(model, x, ROIS, dynamic=[(), (0,)], other_args=others)
    assert_converts(model, x, ROIS, opset=13)  # Whose RoiAlign has no aligned pixels.


@pytest.mark.parametrize("opset", [13, 20])
def test_deformable_convolution(opset):
    def model(x, offset, weight, bias, mask):
        geometry = {"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2)}
        return (
            ops.deform_conv2d(x, offset, weight, bias, mask=mask, **geometry),
            ops.deform_conv2d(x, offset, weight, **geometry),
        )

    args = (
        randn(2, 6, 7, 8),
        randn(2, 36, 4, 6) * 2,
        randn(4, 3, 3, 2),
        randn(4),
        randn(2, 18, 4, 6),
    )
    assert_converts(model, *args, opset=opset)
