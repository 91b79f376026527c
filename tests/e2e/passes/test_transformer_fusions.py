"""Norms, rotary embeddings and attention are found by what they compute, and nothing else is."""

from collections import Counter

import onnx
import pytest
import torch
import torch.nn.functional as F
from support import assert_converts, op_types
from torch import randn
from torch.export import Dim

GAIN, INF = randn(8), float("inf")
LLM = ("--runtime", "executorch-llm")


def fused(function, *args, **options):
    return Counter(op_types(assert_converts(function, *args, opset=23, **options)))


def mean_square(x, axis=-1):
    return x.pow(2).mean(axis, keepdim=True)


NORMS = {
    "llama": lambda x: GAIN * (x * torch.rsqrt(mean_square(x) + 1e-2)),
    "gemma": lambda x: x * torch.rsqrt(mean_square(x) + 1e-2) * (1 + GAIN),
    "divided": lambda x: x / (1e-2 + (x * x).mean(-1, keepdim=True)).sqrt(),
    "power": lambda x: x * (x.square().mean(2, keepdim=True) + 1e-2).pow(-0.5),
    "summed": lambda x: x * (x.square().sum(-1, keepdim=True) / 8 + 1e-2).rsqrt(),
    "builtin": lambda x: F.rms_norm(x, (8,), GAIN),
}
NOT_NORMS = {
    "other_axis": lambda x: x * torch.rsqrt(mean_square(x, 1) + 1e-2),
    "other_tensor": lambda x: (x + 1) * torch.rsqrt(mean_square(x) + 1e-2),
    "other_count": lambda x: x * (x.square().sum(-1, keepdim=True) / 7 + 1e-2).rsqrt(),
    "dropped_axis": lambda x: x * torch.rsqrt(x.pow(2).mean(-1) + 1e-2),
    "fourth_power": lambda x: x * torch.rsqrt(x.pow(4).mean(-1, keepdim=True) + 1e-2),
}


@pytest.mark.parametrize("name", NORMS | NOT_NORMS)
def test_rms_norm(name):
    function, x = (NORMS | NOT_NORMS)[name], randn(8, 8, 8)
    assert fused(function, x)["RMSNormalization"] == (name in NORMS)
    assert_converts(function, x, to="pte")


def doubled(x):
    return torch.cat([x, x], -1)


def rotate_half(x, sign=-1):
    return torch.cat([sign * x[..., 4:], x[..., :4]], -1)


def by_halves(x, cos, sin):
    a, b = x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def by_pairs(x, cos, sin):
    a, b = x.reshape(*x.shape[:-1], -1, 2).unbind(-1)
    return torch.stack([a * cos - b * sin, a * sin + b * cos], -1).flatten(3)


def by_strides(x, cos, sin):
    turned = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
    return x * cos.repeat_interleave(2, -1) + turned * sin.repeat_interleave(2, -1)


ROTARY = {
    "rotate_half": lambda x, cos, sin: x * doubled(cos) + rotate_half(x) * doubled(sin),
    "halves": by_halves,
    "pairs": by_pairs,
    "strides": by_strides,
}
NOT_ROTARY = {
    "no_sign": lambda x, cos, sin: x * doubled(cos) + rotate_half(x, 1) * doubled(sin),
    "two_tables": lambda x, c, s: x * torch.cat([c, s], -1) + rotate_half(x) * doubled(s),
    "two_tensors": lambda x, cos, sin: x * doubled(cos) + rotate_half(x + 1) * doubled(sin),
}


@pytest.mark.parametrize("name", ROTARY | NOT_ROTARY)
def test_rotary(name):
    function, args = (ROTARY | NOT_ROTARY)[name], (randn(2, 3, 5, 8), randn(5, 4), randn(5, 4))
    assert fused(function, *args)["RotaryEmbedding"] == (name in ROTARY)
    assert_converts(function, *args, to="pte")


def expanded(x):
    return x[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2)


REPEATS = {"expand": expanded, "interleave": lambda x: x.repeat_interleave(2, 1)}


def distance(q, k):
    """From each key to each query, if the queries are the last of the keys."""
    queries, keys = q.shape[2], k.shape[2]
    return torch.arange(keys - queries, keys)[:, None] - torch.arange(keys)


def ones(q, k):
    return torch.ones(q.shape[2], k.shape[2], dtype=torch.bool)


CAUSAL = {
    "compared": lambda q, k: distance(q, k) >= 0,
    "negated": lambda q, k: ~(distance(q, k) < 0),
    "tril": lambda q, k: ones(q, k).tril(k.shape[2] - q.shape[2]),
    "triu": lambda q, k: ~ones(q, k).triu(k.shape[2] - q.shape[2] + 1),
}
OTHER_MASKS = {
    "sliding": lambda q, k: (distance(q, k) >= 0) & (distance(q, k) < 3),
    "one_ahead": lambda q, k: distance(q, k) >= -1,
    "from_the_start": lambda q, k: ones(q, k).tril(),
    "backwards": lambda q, k: distance(q, k) <= 0,
}


def by_formula(q, k, v, mask):
    return (q @ k.transpose(2, 3) / 8**0.5).masked_fill(~mask, -INF).softmax(-1) @ v


def over_a_cache(attend, mask_of, repeat=expanded):
    def function(q, k, v, past_k, past_v):
        k, v = torch.cat([past_k, k], 2), torch.cat([past_v, v], 2)
        return attend(q, repeat(k), repeat(v), mask_of(q, k)), k, v

    return function


def cached_call(tokens, past):
    heads_and_lengths = [(4, tokens), (2, tokens), (2, tokens), (2, past), (2, past)]
    return tuple(randn(2, heads, length, 8) for heads, length in heads_and_lengths)


def attention_node(function, **options):
    out = assert_converts(function, *cached_call(3, 5), opset=23, **options)
    (node,) = [each for each in onnx.load(out).graph.node if each.op_type == "Attention"]
    return node, {each.name: each.i for each in node.attribute}


@pytest.mark.parametrize("attend", [F.scaled_dot_product_attention, by_formula])
@pytest.mark.parametrize("name", CAUSAL | OTHER_MASKS)
def test_attention_over_a_cache(attend, name):
    function = over_a_cache(attend, (CAUSAL | OTHER_MASKS)[name])
    tokens, past = {2: Dim("tokens", max=16)}, {2: Dim("past", max=16)}
    calls = {
        "dynamic": [tokens] * 3 + [past] * 2,
        "other_args": [cached_call(1, 9), cached_call(6, 2)],
    }
    for options in ({}, calls):
        node, attributes = attention_node(function, **options)
        assert attributes.get("is_causal", 0) == (name in CAUSAL)
        assert len(node.output) == 3
    assert_converts(function, *cached_call(3, 5), to="pte", flags=LLM, **calls)


@pytest.mark.parametrize("diagonal", [1, 2])
def test_a_mask_that_is_added(diagonal):
    def mask_of(q, k):
        return torch.full_like(ones(q, k), -INF, dtype=q.dtype).triu(
            k.shape[2] - q.shape[2] + diagonal
        )

    tokens, past = {2: Dim("tokens", max=16)}, {2: Dim("past", max=16)}
    function = over_a_cache(F.scaled_dot_product_attention, mask_of)
    _, attributes = attention_node(function, dynamic=[tokens] * 3 + [past] * 2)
    assert attributes.get("is_causal", 0) == (diagonal == 1)


@pytest.mark.parametrize("name", REPEATS)
def test_repeated_heads_are_not_copied(name):
    function = over_a_cache(F.scaled_dot_product_attention, CAUSAL["compared"], REPEATS[name])
    assert not {"Expand", "Tile", "Concat", "Gather"} & set(fused(function, *cached_call(3, 5)))


def test_heads_that_are_tiled_are_not_taken_for_groups():
    tiled = over_a_cache(by_formula, CAUSAL["compared"], lambda x: x.repeat(1, 2, 1, 1))
    assert fused(tiled, *cached_call(3, 5))["Attention"] == 1


@pytest.mark.parametrize("attend", [F.scaled_dot_product_attention, by_formula])
def test_a_query_that_sees_no_key(attend):
    mask = torch.rand(5, 5) > 0.5
    mask[2] = False
    args = *randn(3, 2, 2, 5, 8), mask
    assert fused(attend, *args)["Attention"] == 1
    assert_converts(attend, *args, to="pte", flags=LLM)


@pytest.mark.parametrize("to", ["onnx", "pte"])
@pytest.mark.parametrize("interleaved", [False, True])
def test_the_operators_of_torch_onnx(to, interleaved):
    def function(q, k, v, cos, sin, positions):
        q = torch.onnx.ops.rotary_embedding(q, cos, sin, positions, interleaved=interleaved)
        return torch.onnx.ops.attention(q, k, v, is_causal=True)[0]

    args = randn(2, 4, 5, 8), *randn(2, 2, 2, 5, 8), *randn(2, 9, 4), torch.randint(9, (2, 5))
    out = assert_converts(function, *(each.clone() for each in args), to=to)
    if to == "onnx":
        assert {"RotaryEmbedding", "Attention"} <= set(op_types(out))
