"""The inputs, outputs and opset of a converted model, which scripts rely on."""

import onnx
import pytest
import torch
from support import assert_converts
from torch import nn, randn


class TwoInputs(nn.Module):
    def forward(self, unused, image):
        return image.sin(), None, image


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.full((3,), 5.0))

    def forward(self, x):
        self.total.add_(x)
        return self.total * 2


def test_inputs_keep_their_names_used_or_not_and_none_is_no_output():
    graph = onnx.load(assert_converts(TwoInputs(), randn(2), randn(3))).graph
    assert [value.name for value in graph.input] == ["unused", "image"]
    assert len(graph.output) == 2


def test_dynamic_dimension_keeps_a_name_and_its_range():
    out = assert_converts(torch.sin, randn(4, 3), dynamic=[(0,)], other_args=(randn(9, 3),))
    model = onnx.load(out)
    rows, columns = model.graph.input[0].type.tensor_type.shape.dim
    assert rows.dim_param
    assert columns.dim_value == 3
    metadata = [f"{entry.key} {entry.value}" for entry in model.metadata_props]
    assert any(rows.dim_param in text and "64" in text for text in metadata)


def test_every_dimension_can_be_dynamic():
    assert_converts(torch.flatten, randn(5, 3), dynamic=True, other_args=(randn(4, 6),))


def test_mutated_buffer_is_an_input_with_an_initializer():
    graph = onnx.load(assert_converts(Counter(), randn(3))).graph
    assert len(graph.input) == len(graph.output) == 2
    assert graph.input[1].name in {tensor.name for tensor in graph.initializer}


def test_mutated_input_is_an_extra_output():
    assert len(onnx.load(assert_converts(lambda x: x.mul_(2) + 1, randn(3))).graph.output) == 2


@pytest.mark.parametrize(("asked", "written"), [(None, 20), (13, 13), (17, 17), (23, 23)])
def test_opset(asked, written):
    model = onnx.load(assert_converts(torch.relu, randn(3), opset=asked))
    assert {entry.domain: entry.version for entry in model.opset_import}[""] == written
