"""Outputs keep the keys under which the model returns them."""

from collections import namedtuple
from dataclasses import dataclass

import onnx
import pytest
import torch
from runtimes import litert_interpreter
from support import convert
from torch.utils import _pytree as pytree

Pair = namedtuple("Pair", ["low", "high"])
pytree._register_namedtuple(Pair, serialized_type_name="test_output_names.Pair")


@dataclass
class Scores:
    logits: torch.Tensor
    loss: torch.Tensor | None = None


torch.export.register_dataclass(Scores, serialized_type_name="test_output_names.Scores")

CASES = {
    "dict": (lambda x: {"logits": x + 1, "maps": [-x, x * 2]}, ["logits", "maps_0", "maps_1"]),
    "named_tuple": (lambda x: Pair(x - 1, x + 1), ["low", "high"]),
    "dataclass": (lambda x: Scores(x + 1), ["logits"]),
    "dict_in_a_tuple": (lambda x: (x.sin(), {"extra": -x}), ["sin", "extra"]),
    "taken_names": (lambda x: (x.sin(), {"x": -x, "sin": x + 1}), ["sin", "x_1", "sin_2"]),
}


@pytest.mark.parametrize("name", CASES)
def test_names(name, tmp_path):
    function, names = CASES[name]

    class Model(torch.nn.Module):
        def forward(self, x):
            return function(x)

    archive = tmp_path / "model.pt2"
    torch.export.save(torch.export.export(Model(), (torch.randn(2),)), archive)
    graph = onnx.load(convert(archive, tmp_path / "model.onnx")).graph
    assert [each.name for each in graph.output] == names
    runner = litert_interpreter(convert(archive, tmp_path / "model.tflite")).get_signature_runner()
    assert set(runner.get_output_details()) == set(names)
