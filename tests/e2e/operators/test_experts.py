"""Mixtures of experts: grouped products, whose experts cost nothing while they are idle."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from delegates import kernels_of, payloads_of
from generation import small_decoder
from support import assert_converts, convert, run, save
from torch import nn, randn, tensor
from transformers.integrations import moe  # noqa: F401  Registers its operator.

each_format = pytest.mark.parametrize("to", ["onnx", "pte", "portable.pte", "tflite"])
EXPERTS = 6


class Grouped(nn.Module):
    def __init__(self, is_transposed=True, width=32):
        super().__init__()
        self.is_transposed, self.weight = is_transposed, nn.Parameter(randn(EXPERTS, width, width))

    def forward(self, x, ends):
        weight = self.weight.mT if self.is_transposed else self.weight
        return torch.ops.transformers.grouped_mm_fallback(x, weight, ends)


def routed(*counts, width=32, unrouted=0):
    return randn(sum(counts) + unrouted, width), tensor(counts).cumsum(0).int()


@each_format
@pytest.mark.parametrize("is_transposed", [True, False])
def test_any_routing(to, is_transposed):
    others = [
        routed(0, 0, 0, 0, 0, 1),
        routed(9, 0, 0, 0, 0, 0),
        routed(1, 1, 1, 1, 1, 1, unrouted=2),
        routed(*[0] * 6, unrouted=3),
        routed(*[0] * 6),
    ]
    assert_converts(
        Grouped(is_transposed),
        *routed(2, 0, 3, 0, 0, 1),
        dynamic=[(0,), ()],
        other_args=others,
        to=to,
    )


@each_format
def test_an_idle_expert_is_not_computed(to):
    model = Grouped()
    model.weight.data[1] = torch.nan
    assert_converts(model, *routed(2, 0, 3, 0, 0, 1), to=to)


@each_format
@pytest.mark.parametrize("ends", [[4, 2, 1, 0, 0, 0], [2, 1, 5, 5, 5, 6], [-1, 2, 3, 4, 5, 6]])
def test_offsets_that_decrease_fail_the_call(to, ends):
    rows, good = routed(2, 0, 3, 0, 0, 1)
    out = assert_converts(Grouped(), rows, good, to=to)
    with pytest.raises(RuntimeError, match=r"check failed|All values must be >= 0|GATHER_ND"):
        run(out, rows.numpy(), np.array(ends, np.int32))


@pytest.mark.parametrize("flags", [[], ["--quantize", "int8"], ["--quantize", "int4"]])
def test_xnnpack_runs_every_expert(flags):
    archive = save(Grouped(width=256), routed(2, 0, 3, 0, 0, 1, width=256))
    out = convert(archive, Path("experts.pte"), *flags)
    assert sum(nodes.count("FullyConnected") for nodes in payloads_of(out)) == EXPERTS
    assert not kernels_of(out) & {"mm", "addmm", "linear"}


@pytest.mark.parametrize("to", ["onnx", "pte", "tflite"])
def test_weights_are_stored_once_and_can_be_quantised(to):
    model, args = Grouped(width=256), routed(2, 0, 3, 0, 0, 1, width=256)
    archive, floats = save(model, args), 4 * model.weight.numel()
    assert convert(archive, Path(f"float.{to}")).stat().st_size < 1.05 * floats
    out = convert(archive, Path(f"int4.{to}"), "--quantize", "int4")
    assert out.stat().st_size < 0.2 * floats
    expected = model(*args).detach().numpy()
    error = run(out, *(each.numpy() for each in args))[0] - expected
    assert np.linalg.norm(error) < 0.15 * np.linalg.norm(expected)


def test_onnx_reads_each_expert_where_it_lies():
    graph = onnx.load(assert_converts(Grouped(), *routed(2, 0, 3, 0, 0, 1))).graph
    weights = {each.name for each in graph.initializer if each.dims == [32, 32]}
    readers = [node.op_type for node in graph.node if weights & set(node.input)]
    assert len(readers) == EXPERTS
    assert set(readers) <= {"Gemm", "MatMul"}


@each_format
def test_a_decoder_with_experts(to):
    sizes = {"num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
    model = small_decoder("qwen3_moe", use_cache=False, **sizes)
    decoder = nn.Sequential(model)
    decoder.forward = lambda ids: model(ids).logits
    ids, other = torch.randint(128, (1, 7)), torch.randint(128, (1, 1))
    assert_converts(decoder, ids, dynamic=[(1,)], other_args=(other,), to=to)
