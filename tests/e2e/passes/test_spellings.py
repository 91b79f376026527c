"""A fusion fires however its formula's sums and products are ordered and grouped."""

import math
import operator
import random

import pytest
import torch
from support import assert_converts, op_types, run_pt2c
from torch import randn

GAIN, LOWEST = randn(8), torch.finfo(torch.float32).min


class Speller:
    """Joins terms in a random order and grouping."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def chain(self, join, terms):
        terms = self.random.sample(terms, len(terms))
        while len(terms) > 1:
            i = self.random.randrange(len(terms) - 1)
            terms[i : i + 2] = [join(terms[i], terms[i + 1])]
        return terms[0]

    def sum(self, *terms):
        return self.chain(operator.add, terms)

    def product(self, *terms):
        return self.chain(operator.mul, terms)


def gelu(s, x, gate):
    return s.product(x, 0.5, s.sum(1, s.product(x, 0.5**0.5).erf()), gate)


def tanh_gelu(s, x, gate):
    inner = s.product(math.sqrt(2 / math.pi), s.sum(x, s.product(0.044715, x, x, x)))
    return s.product(0.5, x, s.sum(inner.tanh(), 1)) + gate


def rms_norm(s, x, gate):
    return s.product(x, s.sum((x * x).mean(-1, keepdim=True), 1e-3).rsqrt(), GAIN) + gate


def rotary(s, x, angles):
    cos, sin = (torch.cat([f(angles[0, 0, :, :4])] * 2, -1) for f in (torch.cos, torch.sin))
    turned = torch.cat([-x[..., 4:], x[..., :4]], -1)
    return s.sum(s.product(x, cos), s.product(turned, sin))


def attention(s, q, k):
    causal = torch.full((5, 5), -math.inf).triu(1)
    scores = s.sum(s.product(q @ k.mT, 0.3), causal, s.product(k[0, 0, :, :5], 0.1))
    return scores.softmax(-1) @ k


KERNELS = {
    gelu: "aten::gelu(",
    tanh_gelu: "aten::gelu(",
    rms_norm: "aten::rms_norm(",
    rotary: "pt2c::rotary(",
    attention: "aten::scaled_dot_product_attention(",
}


@pytest.mark.parametrize("formula", KERNELS)
def test_any_order_and_grouping_is_fused(formula):
    seeds = range(12)

    def model(*args):
        pairs = zip(seeds, args[::2], args[1::2], strict=True)
        return [formula(Speller(seed), a, b) for seed, a, b in pairs]

    args = [randn(2, 2, 5, 8) for _ in range(2 * len(seeds))]
    archive = assert_converts(model, *args, opset=23).with_suffix(".pt2")
    after = "--graph", "--target", "onnx", "--opset", 23, "--after", "canonicalise"
    assert run_pt2c("inspect", archive, *after).stdout.count(KERNELS[formula]) == len(seeds)


def causal():
    return torch.ones(5, 5, dtype=torch.bool).tril()


@pytest.mark.parametrize("shape", [(5, 8), (3, 5, 8), (2, 3, 5, 8)])
@pytest.mark.parametrize("fill", [-math.inf, LOWEST, -1e9])
def test_attention_with_a_fill_reaches_each_kernel(shape, fill):
    def model(q, k, v):
        return (q @ k.mT / 3).masked_fill(~causal(), fill).softmax(-1) @ v

    args = randn(shape), randn(shape), randn(shape)
    assert "Attention" in op_types(assert_converts(model, *args, opset=23))
    program = assert_converts(model, *args, to="pte", flags=["--runtime", "executorch-llm"])
    assert b"custom_sdpa" in program.read_bytes()


@pytest.mark.parametrize(("fill", "is_fused"), [(LOWEST, True), (-1e9, False), (-5.0, False)])
def test_a_finite_fill_of_a_whole_row_averages_the_values(fill, is_fused):
    def model(q, k, v, seen):
        return torch.where(seen, q @ k.mT * 9, fill).softmax(-1) @ v

    seen = causal()
    seen[2] = False
    args = randn(1, 2, 5, 8), randn(1, 2, 5, 8), randn(1, 2, 5, 8), seen
    assert ("Attention" in op_types(assert_converts(model, *args, opset=23))) == is_fused
    assert_converts(model, *args, to="pte", flags=["--runtime", "executorch-llm"])
