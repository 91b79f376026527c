"""Values so small that only what is computed from them shows an error: -0, and a sigmoid's tail."""

import itertools

import pytest
import torch
from support import assert_converts, op_types
from torch import tensor

SHAPES = [(), (2, 1), (1, 4), (2, 4)]


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64], ids=str)
def test_where_keeps_the_sign_of_zero(dtype):
    def model(*inputs):
        results = []
        for test, a, b in itertools.product(inputs[:4], inputs[4:], inputs[4:]):
            for mask in (test, ~test):
                pairs = [(a, -b), (a, b.abs()), (a.abs(), b)]
                results += [1 / torch.where(mask, *pair).expand(2, 4) for pair in pairs]
        test, a = inputs[3], inputs[-1]
        constants = [torch.where(test, -0.0, a), torch.where(test, a, 0), a.masked_fill(~test, 2)]
        return torch.stack(results), 1 / torch.stack(constants)

    def inputs(zero):
        tests = [torch.rand(shape) < 0.5 for shape in SHAPES]
        return *tests, *(
            torch.full(shape, zero, dtype=dtype) for shape in SHAPES[::3] + SHAPES[1:2]
        )

    assert_converts(model, *inputs(-0.0), other_args=[inputs(zero) for zero in (0.0, -0.0, -0.0)])


def test_a_masked_fill_is_one_node():
    path = assert_converts(
        lambda x, mask: x.masked_fill(mask, -9), torch.randn(3), torch.ones(3) > 0
    )
    assert op_types(path) == ["Where"]


def test_the_tail_of_a_sigmoid_where_it_is_magnified():
    def model(x):
        scores = x.sigmoid()
        best = scores.gather(1, x.topk(2).indices)
        return (
            best / (best.sum(-1, keepdim=True) + 1e-30),
            (1 / scores).log(),
            scores.mean(1).log(),
            scores**0.05,
            scores.sqrt().log(),
        )

    assert_converts(model, tensor([[-14.0, -17.0, -15.5], [-40.0, -41.0, -60.0]]))
