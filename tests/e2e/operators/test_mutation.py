"""Programs that write in place, directly or through views, become functional ones."""

import resource
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from editing import GRAPH, Archive, graph, node, tensor, tensor_type, with_graph
from support import assert_computes, assert_converts, assert_refused, convert, run_pt2c, save
from torch import nn, randn
from torch.nn import functional

VIEWS = {
    "ranges": [
        lambda y: y[1:, ::2][0],
        lambda y: y[-1],
        lambda y: y[:, -2],
        lambda y: y[-3:-1],
        lambda y: y.narrow(1, 1, 2),
        lambda y: y.narrow(-1, -3, 2),
        lambda y: y[3:1],
    ],
    "parts": [
        lambda y: y.chunk(2, 1)[1],
        lambda y: y.split([1, y.size(0) - 1])[1],
        lambda y: y[:3].unbind()[2],
        lambda y: y.tensor_split([3, 1], 1)[2],
        lambda y: y.unsafe_chunk(2, 1)[1],
    ],
    "orders": [
        lambda y: y.t()[1:],
        lambda y: y[None].permute(2, 0, 1)[1],
        lambda y: y[None].movedim(0, 2)[1],
        lambda y: y.mT.diagonal(1)[1:],
        lambda y: y.diagonal(-1),
    ],
    "shapes": [
        lambda y: y.view(-1)[2:7],
        lambda y: y.unflatten(1, (2, -1))[:, 1],
        lambda y: torch.atleast_3d(y)[0],
        lambda y: y.expand(1, -1, -1)[:, 1],
        lambda y: y.unfold(1, 2, 3),
        lambda y: y.detach()[0],
    ],
    "unmarked_in_schemas": [
        lambda y: torch.einsum("ij->ji", y)[1],
        lambda y: torch.einsum("ii->i", y[:3, :3]),
        lambda y: torch.einsum("ij->i", y),
        lambda y: torch.atleast_3d(y * 2, y[1:])[1],
        lambda y: torch.broadcast_tensors(y[None] * 2, y)[1],
        lambda y: torch.meshgrid(y[0, :1] * 2, y[1], indexing="xy")[1],
        lambda y: y.resolve_conj()[0],
    ],
    "sometimes_copies": [
        lambda y: y.reshape(-1),
        lambda y: y.t().reshape(-1),
        lambda y: y.contiguous(),
        lambda y: y.t().contiguous(),
        lambda y: y[:, 1:].flatten(),
        lambda y: y.to(torch.float32),
        lambda y: y.to(torch.float32, copy=True),
        lambda y: y[..., None, None].to(memory_format=torch.channels_last),
        lambda y: y.view(-1, 1, 1, 1).to(memory_format=torch.channels_last),
        lambda y: y.view(1, 2, 2, 6).permute(0, 3, 1, 2).to(memory_format=torch.channels_last),
        lambda y: y.sum_to_size(4, 6),
        lambda y: y[1, 1].sum_to_size(()),
        lambda y: y.double(),
        lambda y: y.type_as(y),
        lambda y: functional.dropout(y, 0.5, training=False),
    ],
}


def writing_through(views):
    def model(x):
        results = []
        for view in views:
            y = x * 2
            earlier = y[1]
            part = view(y)
            part.add_(10)
            y.mul_(3)
            results += [y, earlier + 0, part + 0]
        return results

    return model


def save_functional(model, args):
    archive = save(model, args)
    torch.export.save(torch.export.load(archive).run_decompositions(), archive)
    return archive


@pytest.mark.parametrize("group", VIEWS)
def test_write_through_view(group):
    assert_converts(writing_through(VIEWS[group]), randn(4, 6))


def test_write_through_view_of_dynamic_size():
    model = writing_through([views[1] for group, views in VIEWS.items() if "copies" not in group])
    assert_converts(model, randn(5, 6), dynamic=[(0,)], other_args=(randn(6, 6),))


def test_loop_writes_to_each_of_many_rows():
    def model(x):
        y = x * 2
        columns = y.unbind(-1)
        for i in range(1, len(columns)):
            columns[i].add_(columns[i - 1])
        return y, columns[0] + 0

    assert_converts(model, randn(3, 20))


def test_rows_are_taken_again_in_linear_time():
    rows = [f"row{i}" for i in range(8000)]
    types = dict.fromkeys(["x", "y", "negated", "stacked"], tensor_type(len(rows), 2))
    listed = {"as_tensors": [{"name": row} for row in rows]}
    nodes = [
        node("aten.sin.default", "y", {"self": tensor("x")}),
        node("aten.unbind.int", "", {"self": tensor("y")}) | {"outputs": [listed]},
        node("aten.neg_.default", "negated", {"self": tensor("y")}),
        node("aten.stack.default", "stacked", {"tensors": listed}),
    ]
    archive = with_graph(graph(nodes, types | dict.fromkeys(rows, tensor_type(2)), "stacked"))

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    done = run_pt2c("convert", archive.save(), "-o", "out.onnx", preexec_fn=cap)
    assert done.returncode == 0, done.stderr


MANY_PARTS = {
    "unbind": lambda y: y[:20].unbind(),
    "split": lambda y: y.split(2, -1),
    "chunk": lambda y: y.chunk(19, 1),
    "sizes": lambda y: y.split([y.size(0) - 18, 0] + [1] * 18),
    "sections": lambda y: y.tensor_split(18),
    "overlapping_places": lambda y: y.tensor_split([*range(1, 18), 5, -2, 99]),
    "hsplit": lambda y: y.hsplit(37),
    "atleast": lambda y: torch.atleast_3d(*y[:20].unbind()),
    "broadcast": lambda y: torch.broadcast_tensors(y[:1], *y[:20].unbind())[:1],
}


@pytest.mark.parametrize("to", ["onnx", "pte", "portable.pte"])
@pytest.mark.parametrize("kind", MANY_PARTS)
def test_writes_to_each_of_many_parts(kind, to):
    def model(x):
        y = x * 2
        parts = MANY_PARTS[kind](y)
        for at, part in enumerate(parts):
            part.mul_(0.5).add_(at)
            y.add_(1)
        return y, parts[len(parts) // 2] * 1

    is_dynamic = kind in ("unbind", "split", "sizes", "hsplit")
    dynamic = [{0: torch.export.Dim.DYNAMIC(min=21, max=40)}] if is_dynamic else None
    others = [(randn(30, 37),)] if is_dynamic else []
    assert_converts(model, randn(23, 37), dynamic=dynamic, other_args=others, to=to)


@pytest.mark.parametrize("looks_back", [0, 3, 17, 30])
def test_writes_along_a_long_chain_of_views(looks_back):
    def model(x):
        views, seen = [x * 2], []
        for at in range(60):
            last = views[-1]
            step = [last[1:], last.t(), last.detach(), last.expand_as(last)][at % 4]
            views.append(step.mul_(0.9).add_(at))
            if at % 23 == 22:
                earlier = views[max(len(views) - 1 - looks_back, 0)]
                seen.append(earlier[1].add_(1) * 1)
        return views[0], views[20] * 1, *seen

    assert_converts(model, randn(12, 13))


def test_reshape_that_copies_only_at_some_sizes_is_refused():
    model = writing_through([lambda y: y.t().reshape(-1)])
    assert_refused(model, randn(5, 6), dynamic=[(0,)], mentions="may or may not share memory")


def test_functional_export(tmp_path):
    model, x = writing_through([views[0] for views in VIEWS.values()]), randn(4, 6)
    assert_computes(convert(save_functional(model, (x,)), tmp_path / "model.onnx"), model, (x,))


def test_strided_view_without_overlap():
    views = [lambda y: y.as_strided((2, 2), (7, 2), 1), lambda y: y.t().as_strided((3,), (5,))]
    assert_converts(writing_through(views), randn(4, 6))


def test_write_through_overlapping_view_is_refused():
    model = writing_through([lambda y: y.unfold(1, 3, 1)[:, 1]])
    assert_refused(model, randn(4, 6), mentions="may overlap")


def test_operators_that_change_sizes_in_place():
    def model(x):
        y = x + 1
        row = y[0]
        y.t_()
        y.unsqueeze_(0)
        y[0, 1].zero_()
        y.squeeze_(0)
        row.neg_()
        return y, row

    assert_converts(model, randn(3, 4))


def test_out_arguments():
    def model(x):
        y, empty = torch.zeros(2, 4), torch.empty(0)
        torch.add(x[0], x[1], out=y[1])
        torch.cat([x[2, :2], x[0, 2:]], out=y[0])
        torch.mul(x, 2, out=empty)
        empty[0].add_(1)
        return y, empty

    assert_converts(model, randn(3, 4))


def test_out_argument_sets_dtype_of_computation():
    def model(x):
        whole = torch.cumsum(x * 3, 1, out=torch.zeros(3, 4, dtype=torch.int64))
        total = torch.sum(x * 3, 1, out=torch.zeros(3, dtype=torch.int64))
        return whole, total, torch.linspace(0, 1, 7, out=x.new_zeros(7))

    assert_converts(model, randn(3, 4, dtype=torch.float64))


def test_foreach_sees_its_own_writes():
    def model(x):
        y = x * 2
        torch._foreach_add_([y[0], y[1]], [y[2], y[0]])
        torch._foreach_mul_([y, y[1]], 3)
        return y

    assert_converts(model, randn(3, 4))


def test_write_that_depends_on_misrecorded_strides_is_refused():
    def model(x):
        y = functional.logsigmoid(x.t())  # Contiguous, though export records it as transposed.
        y.flatten().add_(1)
        return y

    assert_refused(model, randn(3, 4), mentions="may or may not share memory")


def test_assignments():
    def model(x, index):
        y, tall = x.clone(), x.repeat(3, 1)
        y[y > 0.5] = 2
        y[y < 0] *= x[y < 0]
        y[index, 1:3] = x[0, :2]
        y[:, index] += 1
        y[1:] = y[:-1].clone()
        y[0] = index[0]
        return y, x.clone().fill_diagonal_(7), tall.fill_diagonal_(5, wrap=True)

    assert_converts(model, randn(4, 5), torch.tensor([-1, 1]))


def test_parts_of_complex_tensor():
    def model(x):
        z = torch.complex(x, x * 2)
        z.real.add_(1)
        z.imag[0].zero_()
        z.conj()[1].mul_(1j)
        return torch.view_as_real(z)

    assert_converts(model, randn(2, 3))


def test_input_written_through_view():
    def model(x, y):
        x[:, 1:].mul_(y)
        return x.sum()

    assert_converts(model, randn(3, 4), randn(3), other_args=(randn(3, 4), randn(3)))


@pytest.mark.parametrize("name", ["as_strided", "contiguous", "flatten", "reshape"])
def test_unknown_overload_of_a_view_may_have_no_operand(name):
    main = graph([node(f"aten.{name}.later", "y", {})], dict.fromkeys("xy", tensor_type(2)), "y")
    done = run_pt2c("convert", with_graph(main).save(), "-o", "out.onnx")
    assert (done.returncode, f"aten::{name}.later" in done.stderr) == (1, True), done.stderr


def test_no_norm_is_folded_into_an_unknown_overload():
    model = nn.Sequential(nn.Conv2d(2, 2, 1, bias=False), nn.BatchNorm2d(2)).eval()
    archive = Archive(save(model, [randn(1, 2, 3, 3)]).read_bytes())
    archive[GRAPH] = archive[GRAPH].replace(b"conv2d.default", b"conv2d.later")
    out = convert(archive.save(), Path("out.onnx"), "--custom-op", "aten::conv2d.later=my::Conv")
    assert b"BatchNormalization" in out.read_bytes()


class Decoder(nn.Module):
    """One attention head, which keeps its keys, values and position in buffers."""

    def __init__(self):
        super().__init__()
        self.project = nn.Linear(4, 12)
        self.register_buffer("cache", torch.zeros(2, 1, 8, 4))
        self.register_buffer("position", torch.tensor(0))

    def forward(self, x):
        query, key, value = self.project(x).chunk(3, -1)
        places = self.position + torch.arange(x.size(1))
        self.cache[0][:, places] = key
        self.cache[1].index_copy_(1, places, value)
        self.position += x.size(1)
        keys, values = self.cache
        is_future = torch.arange(8) > places[:, None]
        return (query @ keys.mT).masked_fill(is_future, -torch.inf).softmax(-1) @ values


@pytest.mark.parametrize("is_functional", [False, True])
def test_cache_over_three_calls(is_functional, tmp_path):
    model, example = Decoder().requires_grad_(False), (randn(1, 2, 4),)
    archive = save_functional(model, example) if is_functional else save(model, example, [(1,)])
    out = convert(archive, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(out)
    names = [value.name.removesuffix("_updated") for value in session.get_outputs()[1:]]
    state = []  # The first call starts from the saved state.
    for length in (2, 2, 2) if is_functional else (3, 1, 2):
        x = randn(1, length, 4)
        y, *state = session.run(None, {"x": x.numpy(), **dict(zip(names, state, strict=False))})
        for got, expected in zip([y, *state], [model(x), *model.buffers()], strict=True):
            np.testing.assert_allclose(got, expected.numpy(), rtol=1e-5, atol=1e-6)
