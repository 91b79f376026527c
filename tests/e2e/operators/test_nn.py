"""Normalisation, attention, recurrent networks, embedding bags and losses."""

import pytest
import torch
import torch.nn.functional as F
from builders import hf_causal
from support import assert_converts, assert_refused, op_types
from torch import nn, randn, tensor
from torch.export._patches import register_lstm_while_loop_decomposition


class Side(nn.Module):
    """Modules side by side on the same inputs, so that one export tests them all."""

    def __init__(self, *modules):
        super().__init__()
        self.parts = nn.ModuleList(modules)
        for parameter in self.parameters():
            parameter.data.add_(torch.randn_like(parameter) * 0.2)

    def forward(self, *args):
        return [part(*args) for part in self.parts]


@pytest.mark.parametrize("opset", [13, 23])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_norms_keep_their_epsilon(opset, dtype):
    model = Side(
        nn.LayerNorm(6, eps=0.1),
        nn.LayerNorm([4, 6], eps=0.1, bias=False),
        nn.RMSNorm(6, eps=0.1),
        nn.RMSNorm([4, 6], elementwise_affine=False),
        nn.GroupNorm(2, 4, eps=0.1),
        nn.GroupNorm(4, 4, eps=0.1),
        nn.InstanceNorm1d(4, eps=0.1, affine=True),
        nn.BatchNorm1d(4, eps=0.1),
        nn.utils.parametrizations.weight_norm(nn.Linear(6, 3)),
    ).to(dtype)
    x, other = randn(2, 4, 6, dtype=dtype), randn(3, 4, 6, dtype=dtype)
    assert_converts(model.eval(), x, dynamic=[(0,)], other_args=(other,), opset=opset)


@pytest.mark.parametrize("opset", [13, 20])
def test_norms_of_values_far_from_zero(opset):
    model = Side(nn.LayerNorm(64), nn.GroupNorm(2, 4), nn.InstanceNorm1d(4))
    assert_converts(model, randn(2, 4, 64) + 500, opset=opset)


def test_norm_after_a_cast_from_bfloat16_loads():
    model = Side(nn.LayerNorm(6), nn.RMSNorm(6))
    model.register_forward_pre_hook(lambda _, args: args[0].float())
    assert_converts(model, randn(2, 6).bfloat16(), opset=13)
    assert_converts(nn.LayerNorm(6).bfloat16(), randn(2, 6).bfloat16(), opset=13)


def test_training_updates_running_statistics():
    model = Side(nn.BatchNorm1d(4), nn.InstanceNorm1d(4, track_running_stats=True))
    assert_converts(model.train(), randn(3, 4, 5) + 2)


@pytest.mark.parametrize("opset", [13, 23])
def test_query_that_sees_no_key_gives_zeros(opset):
    def attend(q, k, v, mask):
        bias = torch.where(mask, 0.5, -torch.inf)
        return [
            F.scaled_dot_product_attention(q, k, v, each, enable_gqa=True)
            for each in (mask, bias, mask[..., :1, :], mask[..., :1])
        ]

    def inputs(batch, queries, keys):
        mask = randn(batch, 1, queries, keys) > 0
        mask[0, 0, 0] = False
        return randn(batch, 4, queries, 8), randn(batch, 2, keys, 8), randn(batch, 2, keys, 8), mask

    dynamic = [(0, 2), (0, 2), (0, 2), (0, 2, 3)]
    assert_converts(
        attend, *inputs(2, 3, 5), dynamic=dynamic, other_args=inputs(3, 6, 4), opset=opset
    )


def test_row_of_the_lowest_float_is_not_hidden():
    mask = torch.zeros(3, 5)
    mask[1] = mask[2, 2:] = torch.finfo(torch.float32).min
    q, k, v = randn(1, 2, 3, 4), randn(1, 2, 5, 4), randn(1, 2, 5, 4)
    assert_converts(F.scaled_dot_product_attention, q, k, v, mask, opset=23)


@pytest.mark.parametrize("opset", [20, 23])
@pytest.mark.parametrize(("queries", "keys"), [(1, 5), (3, 5), (5, 3)])
def test_causal_attention_starts_top_left_and_needs_no_guard(opset, queries, keys):
    out = assert_converts(
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True, scale=0.3),
        randn(2, 2, queries, 4),
        randn(2, 2, keys, 4),
        randn(2, 2, keys, 6),
        opset=opset,
    )
    lean = {"Attention"} if opset == 23 else {"Mul", "Transpose", "MatMul", "Add", "Softmax"}
    assert set(op_types(out)) <= lean


def test_mask_with_exponentially_many_paths_to_its_constants():
    def attend(q, choice):
        bias = torch.where(choice, 0.0, -1.0)
        for _ in range(48):
            bias = torch.where(choice, bias, bias)
        return F.scaled_dot_product_attention(q, q, q, bias)

    assert_converts(attend, randn(1, 2, 3, 4), randn(3, 3) > 0)


def test_repeated_heads_are_not_copied():
    def attend(q, k):
        k = k[:, :, None].expand(2, 2, 3, 5, 4).reshape(2, 6, 5, 4)
        return F.scaled_dot_product_attention(q, k, k)

    assert "Expand" not in op_types(assert_converts(attend, randn(2, 6, 3, 4), randn(2, 2, 5, 4)))


def test_fused_transformer_paths():
    layer = nn.TransformerEncoderLayer(8, 2, 16).requires_grad_(False)
    attention = [p.detach() + 0.1 for p in layer.self_attn.parameters()]
    rest = [
        p.detach() + 0.1
        for part in (layer.norm1, layer.norm2, layer.linear1, layer.linear2)
        for p in part.parameters()
    ]

    def fused(x, padding):
        return [
            *torch._native_multi_head_attention(x, x, x, 8, 2, *attention, padding, True, True, 1),
            torch._transformer_encoder_layer_fwd(x, 8, 2, *attention, True, True, 1e-5, *rest),
            torch._transformer_encoder_layer_fwd(
                x, 8, 2, *attention, False, False, 1e-5, *rest, padding, 1
            ),
        ]

    assert_converts(fused, randn(2, 3, 8), tensor([[False, False, True], [False, True, True]]))


def recurrent_networks():
    return Side(
        nn.LSTM(3, 4, 2, bidirectional=True),
        nn.LSTM(3, 4, proj_size=2, bias=False, bidirectional=True),
        nn.GRU(3, 4, 2, batch_first=True, bidirectional=True),
        nn.GRU(3, 4, 2, bias=False),
        nn.RNN(3, 4, bias=False),
        nn.RNN(3, 4, nonlinearity="relu", bidirectional=True),
    ).eval()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_recurrent_networks(dtype):
    out = assert_converts(recurrent_networks().to(dtype), randn(3, 2, 3, dtype=dtype), opset=13)
    assert ({"LSTM", "GRU", "RNN"} <= set(op_types(out))) == (dtype == torch.float32)


class Beside(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x, other):
        return self.model(x), other * 2


def test_nan_fills_the_rest_of_its_sequence():
    x = randn(4, 2, 3)
    x[2, 0, 1] = torch.nan
    model = recurrent_networks()
    # With a dynamic size among its inputs, a model keeps each NaN where PyTorch has it.
    assert_converts(Beside(model), x, randn(3), dynamic=[(), (0,)])


def test_nan_in_the_initial_state():
    state = randn(4, 3, 4)
    state[1, 0, 2] = state[2, 1, 0] = torch.nan
    model = nn.GRU(3, 4, 2, bidirectional=True)
    assert_converts(model, randn(5, 3, 3), state, dynamic=[(1,), (1,)])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_sequence_of_any_length(dtype, monkeypatch):
    # An earlier export leaves the kernel that fixes the length in this cache.
    monkeypatch.setattr(torch.ops.aten.lstm.input, "_dispatch_cache", {})
    with register_lstm_while_loop_decomposition():
        assert_converts(
            nn.LSTM(3, 4, bidirectional=True).to(dtype),
            randn(5, 2, 3, dtype=dtype),
            dynamic=[(0, 1)],
            other_args=(randn(7, 3, 3, dtype=dtype),),
        )


def test_recurrent_cells():
    cells = nn.LSTMCell(3, 4), nn.GRUCell(3, 4), nn.RNNCell(3, 4, nonlinearity="relu", bias=False)
    assert_converts(Side(*cells), randn(2, 3))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_embedding_bags(dtype):
    def bags(table, indices, offsets):
        return [
            F.embedding_bag(
                indices, table, offsets, mode=mode, include_last_offset=last, padding_idx=padding
            )
            for mode in ("sum", "mean", "max")
            for last in (False, True)
            for padding in (None, 2)
        ]

    table, indices = randn(5, 3, dtype=dtype), tensor([2, 1, 4, 2, 0, 3, 3])
    with_empty_bags = tensor([0, 0, 1, 4, 7])
    stopping_short = tensor([0, 2, 2, 3, 5])
    assert_converts(
        bags, table, indices, with_empty_bags, other_args=(table, indices, stopping_short)
    )


def test_result_for_the_backward_pass_is_refused_only_if_used():
    args = randn(5, 3), tensor([1, 4, 2]), tensor([0, 2])
    assert_converts(lambda *args: torch.embedding_bag(*args)[0], *args)
    assert_refused(
        lambda *args: torch.embedding_bag(*args, mode=1)[2], *args, mentions="give result 2"
    )


class CachedDecoder(nn.Module):
    """One layer that takes the keys and values so far, and returns them with the new ones."""

    def __init__(self):
        super().__init__()
        self.norm, self.project = nn.RMSNorm(16), nn.Linear(16, 32)

    def forward(self, x, keys, values):
        q, k, v = (
            self.project(self.norm(x)).unflatten(2, (8, 4)).transpose(1, 2).split([4, 2, 2], 1)
        )
        past = keys.shape[2]
        keys, values = torch.cat([keys, k], 2), torch.cat([values, v], 2)
        mask = torch.arange(keys.shape[2]) <= torch.arange(x.shape[1])[:, None] + past
        y = F.scaled_dot_product_attention(q, keys, values, mask, enable_gqa=True)
        return x + y.transpose(1, 2).flatten(2), keys, values


@pytest.mark.parametrize("opset", [13, 23])
def test_decoder_with_a_cache_as_inputs_and_outputs(opset):
    def inputs(new, past):
        return randn(2, new, 16), randn(2, 2, past, 4), randn(2, 2, past, 4)

    assert_converts(
        CachedDecoder(),
        *inputs(3, 5),
        dynamic=[(1,), (2,), (2,)],
        other_args=[inputs(1, 8), inputs(4, 0)],
        opset=opset,
    )


def test_llama_in_bfloat16():
    llama = hf_causal(
        "llama",
        hidden_size=32,
        intermediate_size=48,
        num_hidden_layers=1,
        num_attention_heads=4,
        num_key_value_heads=2,
        vocab_size=900,
    )
    assert_converts(llama.module.bfloat16(), *llama.args)
