"""`pt2c inspect`."""

import json

import pytest
import torch
from support import run_pt2c, save
from torch import nn
from torch.export import Dim


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(7, 11)

    def forward(self, features, offset):
        return self.layer(features).relu().relu() + offset


@pytest.fixture
def archive():
    dynamic = [{0: Dim("batch", min=3, max=47)}, ()]
    return save(Net(), (torch.randn(4, 7), torch.randn(11)), dynamic)


def inspect(archive, *flags):
    done = run_pt2c("inspect", archive, *flags)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_json(archive):
    found = json.loads(inspect(archive, "--format", "json"))
    assert [value["name"] for value in found["inputs"]] == ["features", "offset"]
    assert len(found["outputs"]) == 1
    assert len(found["dimensions"]) == 1
    assert "47" in json.dumps(found["dimensions"])
    assert (found["parameters"]["count"], found["parameters"]["bytes"]) == (88, 352)
    assert len(found["operators"]) == 3
    assert "aten::relu" in json.dumps(found["operators"])


def test_text(archive):
    text = inspect(archive)
    for fact in ("features", "offset", "float32", "47", "88", "aten::linear", "aten::relu"):
        assert fact in text


def test_graph_lists_each_node(archive):
    assert "relu_1" not in inspect(archive)
    assert "relu_1" in inspect(archive, "--graph")
