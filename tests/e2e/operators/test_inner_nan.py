"""A NaN that no input has, on its way into an ONNX Runtime kernel that would lose it."""

import pytest
import torch
import torch.nn.functional as F
from support import assert_converts, assert_gives_nan
from torch import inf, nan, nn, ones, rand, randn


def pooled(x):
    return F.max_pool2d(F.conv2d(x, ones(16, 16, 1, 1) / 3), 2)


@pytest.mark.parametrize("value", [-1, 0], ids=["nan", "-inf"])
def test_a_max_pool_after_a_convolution(value):
    x = rand(1, 16, 20, 20) + 1
    beyond = x.clone()
    beyond[0, 0, 0, 0] = inf
    path = assert_converts(lambda x: pooled(x.log()), x, other_args=(beyond,))
    x[0, 0, :2, :2] = value
    assert_gives_nan(path, x)


def test_a_max_pool_of_a_small_feature_map_keeps_nan_in_its_place():
    x = rand(1, 16, 4, 4) + 1
    hostile = [x.clone(), x.clone()]
    hostile[0][0, 0, 0, 0], hostile[1][0, 0, :2, :2] = -1, 0
    assert_converts(lambda x: pooled(x.log()), x, other_args=[(each,) for each in hostile])


def test_a_max_pool_over_a_masked_feature_map():
    def model(x, mask):
        return F.max_pool2d(F.conv2d(x, ones(16, 16, 1, 1)) + mask, 2)

    assert_converts(model, randn(1, 16, 4, 4), torch.full((4, 4), -inf).triu())


@pytest.mark.parametrize("layer", [nn.LSTM, nn.GRU])
def test_a_recurrent_layer(layer):
    model, x = layer(3, 4).eval(), randn(5, 2, 3)
    path = assert_converts(model, x)
    assert_gives_nan(path, torch.full_like(x, -inf))
    model.weight_hh_l0.data[1, 2] = nan
    assert_converts(model, x)


def test_the_cell_state_of_an_lstm():
    class Resumed(nn.LSTM):
        def forward(self, x, hidden, cell):
            return super().forward(x, (hidden, cell))

    x, hidden, cell = randn(5, 2, 3), randn(1, 2, 4), randn(1, 2, 4)
    path = assert_converts(Resumed(3, 4), x, hidden, cell)
    cell[0, 1, 2] = nan
    assert_gives_nan(path, x, hidden, cell)
