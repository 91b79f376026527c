"""Renaming inputs, outputs and dimensions, and fixing a dimension, on the command line."""

import onnx
import pytest
import torch
import torch.nn.functional as F
from support import assert_computes, convert, run_pt2c, save
from torch import nn, randn
from torch.export import Dim


def shapes(values):
    return {
        v.name: [d.dim_param or d.dim_value for d in v.type.tensor_type.shape.dim] for v in values
    }


class Pair(nn.Module):
    def forward(self, a, b):
        return a.sin().flatten(), None, b.cos() * a.shape[0]


def test_names_can_be_swapped_shared_and_taken_from_other_values():
    archive = save(Pair(), (randn(3, 2), randn(3)), [{0: Dim("n", max=9)}, {0: Dim("m", max=6)}])
    flags = """--rename-input a=b --rename-input 1=a --rename-output 0=cos --rename-output 1=last
               --rename-dim a:0=batch --rename-dim b:0=batch"""
    out = convert(archive, archive.with_suffix(".onnx"), *flags.split())
    model = onnx.load(out)
    assert shapes(model.graph.input) == {"b": ["batch", 2], "a": ["batch"]}
    assert shapes(model.graph.output) == {"cos": ["2*batch"], "last": ["batch"]}
    assert {e.key: e.value for e in model.metadata_props} == {"pt2c.range.batch": "[0, 6]"}
    assert_computes(out, Pair(), (randn(5, 2), randn(5)))


def size_arithmetic(x):
    scaled = F.interpolate(x[None], scale_factor=1.5)[0]
    halves = torch.cond(x.sum() > 0, lambda y: y[:, ::2].sin(), lambda y: y[:, ::2].cos(), (x,))
    return scaled.flatten() / x.shape[1], halves + torch.arange(x.shape[0])[:, None], x[x > 0]


@pytest.mark.parametrize("to", ["onnx", "pte"])
def test_a_fixed_model_computes_what_the_original_does_at_that_size(to):
    archive = save(size_arithmetic, (randn(4, 10),), [(0, 1)])
    out = archive.with_suffix(f".{to}")
    convert(archive, out, "--fix-dim", "args_0:0=1", "--fix-dim", "args_0:1=7")
    assert_computes(out, size_arithmetic, (randn(1, 7),))
    if to == "onnx":
        graph = onnx.load(out).graph
        assert list(shapes(graph.input).values()) == [[1, 7]]
        assert list(shapes(graph.output).values())[:2] == [[10], [1, 4]]
    convert(archive, out, "--fix-dim", "args_0:1=13")
    assert_computes(out, size_arithmetic, (randn(2, 13),), (randn(6, 13),))


class Branches(nn.Module):
    def forward(self, x, nested, **rest):
        is_taken = x.shape[0] % 2 == 0 and nested[0]["a b"].shape[0] > 2 * rest["last"].shape[0]
        return x + 1 if is_taken and 1.5 * x.shape[0] != 9 else x - 1


@pytest.mark.parametrize(
    ("sizes", "broken"),
    [((8, 7, 3), None), ((5, 7, 3), "% 2"), ((8, 6, 3), "nested[0]['a b']"), ((6, 7, 3), "1.5")],
)
def test_sizes_that_take_another_branch_cannot_be_fixed(sizes, broken):
    x, inner, last = randn(4), randn(9), randn(2)
    dynamic = torch.export.ShapesCollection()
    dynamic[x] = dynamic[inner] = dynamic[last] = {0: Dim.DYNAMIC}
    example = (x, [{"a b": inner}]), {"last": last}
    torch.export.save(torch.export.export(Branches(), *example, dynamic_shapes=dynamic), "a.pt2")
    assert "W0404" in run_pt2c("convert", "a.pt2", "-o", "free.onnx", "--no-checks").stderr

    names = ["x", "nested_0_a_b", "last"]
    flags = [f"--fix-dim={name}:0={size}" for name, size in zip(names, sizes, strict=True)]
    done = run_pt2c("convert", "a.pt2", "-o", "fixed.onnx", *flags)
    if broken:
        assert (done.returncode, broken in done.stderr) == (2, True), done.stderr
    else:
        assert (done.returncode, done.stderr) == (0, "")
