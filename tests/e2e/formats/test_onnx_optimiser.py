"""Graphs that ONNX Runtime's optimiser would take for something else, or fail on."""

import pytest
import torch
from support import assert_converts
from torch import randn

GAIN, SHIFT = torch.tensor([0.5, -1.0, 2.0, 1.5]), torch.tensor([1.0, 0.0, -2.0, 3.0])
EPSILON_WITH_AXES = torch.tensor([[[0.3]]])


def spread(x, keepdim=True, epsilon=0.1):
    return (x.pow(2).mean(1, keepdim) + epsilon).sqrt()


def centred(x, keepdim=True):
    return x - x.mean(1, keepdim)


NEARLY_NORMS = {
    "axis_dropped": lambda x: centred(x, False) / spread(centred(x, False), False),
    "axis_dropped_from_rms": lambda x: x / spread(x, False),
    "difference_reversed": lambda x: (x.mean(1, True) - x) / spread(x.mean(1, True) - x),
    "quotient_reversed": lambda x: spread(centred(x)) / centred(x),
    "epsilon_with_axes": lambda x: centred(x) / spread(centred(x), epsilon=EPSILON_WITH_AXES),
    "epsilon_with_axes_in_rms": lambda x: x / spread(x, epsilon=EPSILON_WITH_AXES),
}


@pytest.mark.parametrize("name", NEARLY_NORMS)
def test_nearly_a_layer_norm(name):
    assert_converts(lambda x: NEARLY_NORMS[name](x) * GAIN + SHIFT, randn(4, 4))


def test_product_with_one_over_an_integer():
    def model(x, y):
        return (
            torch.div(torch.tensor(1), y, rounding_mode="trunc") * x,
            1 // x,
            torch.tensor(1).fmod(x),
        )

    assert_converts(model, torch.tensor([-3, -1, 1, 2, 7]), torch.tensor([2, 1, -1, -2, 3]))


def test_product_with_a_one_that_has_axes():
    assert_converts(lambda x, y: torch.ones(1, 1) / x * y, randn(4), randn(4))


@pytest.mark.parametrize("dtype", [torch.float64, torch.int32, torch.int8], ids=str)
def test_clamp_after_relu(dtype):
    assert_converts(lambda x: x.relu().clamp(1, 3), torch.arange(-2, 6).to(dtype))


def test_a_cast_to_float16_rounds_before_a_result_jumps():
    def model(x, rounded):
        y = x.half()
        steps = y.floor(), y.ceil(), y.round(), y.sign(), y.fmod(rounded[:1]), y[:2].argmax()
        return y == rounded, y < rounded, y >= rounded, y.isinf(), *steps

    x = torch.tensor([1.0001, 1.0002, 2.9999, 2.5001, 1e-9, 0.1, 0.7, 1e5])
    assert_converts(model, x, x.half())


def test_extreme_factors_around_a_matrix_product():
    def model(a, b):
        return (a * 1e-25) @ (b / 1e25), (a * 1e-25) @ (1e-25 * a).T, (a @ (b * 1e-25)) * 1e-25

    assert_converts(model, (randn(3, 2) + 3) * 1e25, (randn(2, 3) + 3) * 1e25)
