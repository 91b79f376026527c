"""Where `--weights` puts the weights, and what becomes of the files of an earlier run."""

import re
import shutil
from pathlib import Path

import onnx
import pytest
import torch
from support import assert_computes, convert, run_pt2c, save
from torch import nn

OUT = Path("out.onnx")
WEIGHT_BYTES = 4 * 64 * 64 * 3 * 3


class Net(nn.Module):
    """Weights that a fold would change, and one that is not usable as it is stored."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.head = (
            nn.Conv2d(64, 64, 3),
            nn.BatchNorm2d(64),
            nn.Linear(64, 64),
        )
        self.strided = nn.Parameter(torch.randn(64, 8)[:, ::2])
        nn.init.normal_(self.norm.running_mean)
        nn.init.normal_(self.norm.weight)
        self.eval()

    def forward(self, x):
        return self.head(self.norm(self.conv(x)).flatten(1)) @ self.strided


class Saved:
    def __init__(self, name="net.pt2"):
        self.net, self.args = Net(), (torch.randn(2, 64, 3, 3),)
        self.archive = Path(shutil.copy(save(self.net, self.args), name))

    def convert(self, weights, out=OUT):
        assert_computes(convert(self.archive, out, "--weights", weights), self.net, self.args)


def files():
    return sorted(path.name for path in Path().iterdir() if path.is_file())


def locations(path=OUT):
    """The files that the model's weights refer to."""
    tensors = onnx.load(path, load_external_data=False).graph.initializer
    return {e.value for t in tensors for e in t.external_data if e.key == "location"}


@pytest.mark.parametrize("weights", ["auto", "embed"])
def test_small_model_is_one_file(weights):
    Saved().convert(weights)
    assert files() == ["net.pt2", "out.onnx"]
    assert not locations()


def test_external_writes_a_tagged_data_file():
    Saved().convert("external")
    (data,) = locations()
    assert re.fullmatch(r"out\.onnx\.\w+\.data", data)
    assert files() == sorted(["net.pt2", "out.onnx", data])
    assert OUT.stat().st_size < WEIGHT_BYTES <= Path(data).stat().st_size


def test_other_weights_get_another_tag_and_replace_the_data_file():
    Saved().convert("external")
    (old,) = locations()
    Saved().convert("external")
    (new,) = locations()
    assert new != old
    assert files() == sorted(["net.pt2", "out.onnx", new])


def test_converting_again_keeps_the_data_file():
    saved = Saved()
    saved.convert("external")
    before = files()
    saved.convert("external")
    assert files() == before


def test_embedding_removes_the_replaced_data_file():
    saved = Saved()
    saved.convert("external")
    saved.convert("embed")
    assert files() == ["net.pt2", "out.onnx"]


def test_only_the_replaced_models_own_data_file_is_removed():
    Saved().convert("external")
    bystander = Path("out.onnx.0123456789abcdef.data")
    bystander.write_text("not the model's")
    Saved().convert("external")
    assert bystander.read_text() == "not the model's"


def test_link_refers_to_the_archive():
    Saved().convert("link")
    assert locations() == {"net.pt2"}
    assert files() == ["net.pt2", "out.onnx"]
    assert OUT.stat().st_size < WEIGHT_BYTES / 10


def test_link_to_an_archive_below_the_output():
    Path("below").mkdir()
    Saved("below/net.pt2").convert("link")
    assert locations() == {"below/net.pt2"}


@pytest.mark.parametrize("name", ["net.pt2", "out.onnx.archive.data"])
def test_a_linked_archive_is_never_removed(name):
    linked = Saved(name)
    linked.convert("link")
    Saved("other.pt2").convert("external")
    assert linked.archive.exists()


def test_link_refuses_an_archive_above_the_output():
    Path("below").mkdir()
    done = run_pt2c("convert", Saved().archive, "-o", "below/out.onnx", "--weights", "link")
    assert done.returncode == 2, done.stderr
    assert "in or below the output's folder" in done.stderr
    assert not list(Path("below").iterdir())


def test_link_refuses_a_symbolic_link():
    Path("alias.pt2").symlink_to(Saved().archive)
    done = run_pt2c("convert", "alias.pt2", "-o", OUT, "--weights", "link")
    assert done.returncode == 2, done.stderr
    assert "and no link" in done.stderr
    assert not OUT.exists()


def test_tied_weights_are_stored_once():
    net = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 256))
    net[2].weight = net[0].weight
    args = (torch.randn(2, 256),)
    assert_computes(convert(save(net, args), OUT), net, args)
    assert OUT.stat().st_size < 1.5 * net[0].weight.nbytes
