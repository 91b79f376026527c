"""What people who export models report as missing, on every target."""

import pytest
import torch
import torch.nn.functional as F
from support import assert_converts, assert_refused
from torch import nn, rand, randn, tensor, vmap
from torchvision import ops

each_format = pytest.mark.parametrize("to", ["onnx", "pte", "tflite"])
without_onnx = pytest.mark.parametrize("to", ["pte", "tflite"])
INF, NAN = float("inf"), float("nan")


def mask_by_vmap(x, y):
    visible = y[0] > 0

    def allows(query, key):
        return query.new_ones((), dtype=torch.bool) & (key <= query) & visible[key]

    return vmap(vmap(allows, (None, 0)), (0, None))(torch.arange(x.shape[0]), torch.arange(4))


BATCHED = {
    "pointwise": vmap(lambda a, b: a.sum() * b.sin() + 1),
    "other_axes": lambda x, y: vmap(lambda a, b: (a[:, None] * b.flip(0)).cumsum(1), 1)(x, y),
    "nested": lambda x, y: vmap(vmap(lambda a, b: (a * b).sum(), (None, 0)), (0, None))(x, y),
    "unbatched_result": lambda x, y: vmap(lambda _: y.cos())(x),
    "promotion": vmap(lambda a, b: (a.half() * b[0]).sort(stable=True)),
    "layer": lambda x, y: vmap(lambda row: F.linear(row, y))(x),
    "mask": mask_by_vmap,
}


@each_format
@pytest.mark.parametrize("name", BATCHED)
def test_vmap(to, name):
    others = randn(5, 4), randn(5, 4)
    assert_converts(
        BATCHED[name], randn(3, 4), randn(3, 4), dynamic=[(0,), (0,)], other_args=others, to=to
    )


def test_vmap_refuses_what_it_would_get_wrong():
    noisy = vmap(lambda row: row + rand(4), randomness="different")
    assert_refused(noisy, randn(3, 4), mentions="random numbers for each sample")
    assert_refused(vmap(lambda row: (row * 2).add_(1)), randn(3, 4), mentions="in place")


@each_format
@pytest.mark.parametrize("multiply", [torch.sparse.mm, torch.mm, lambda a, x: a.coalesce() @ x])
def test_a_sparse_matrix_from_edges(to, multiply):
    def spread(edges, weights, x):
        return multiply(torch.sparse_coo_tensor(edges, weights, (5, 4)), x)

    x = randn(4, 3)
    x[3] = NAN  # No edge reads it.
    assert_converts(spread, tensor([[0, 1, 3, 3, 3], [1, 2, 0, 2, 2]]), randn(5), x, to=to)


def test_other_uses_of_a_sparse_matrix_are_refused():
    def squared(edges, weights):
        return torch.sparse_coo_tensor(edges, weights, (2, 2)).sin().to_dense()

    assert_refused(squared, tensor([[0, 1], [1, 1]]), randn(2), mentions="E0106")


def boxes(count, extent=20.0):
    corner = rand(count, 2) * extent / 2
    return torch.cat([corner, corner + rand(count, 2) * extent / 2], 1)


@without_onnx
def test_nms(to):
    ties = boxes(3).repeat(3, 1), torch.ones(9)
    others = [
        (boxes(60), rand(60)),
        (boxes(1), rand(1)),
        ties,
        (boxes(8).flip(1), rand(8)),
        (boxes(2), -rand(2)),
    ]
    assert_converts(
        lambda b, s: ops.nms(b[s > 0], s[s > 0], 0.3),
        boxes(20),
        rand(20),
        dynamic=True,
        other_args=others,
        to=to,
    )


@without_onnx
@pytest.mark.parametrize(("ratio", "aligned"), [(2, False), (-1, True), (0, False)])
def test_roi_align(to, ratio, aligned):
    def regions(count):
        return torch.cat([torch.randint(2, (count, 1)), boxes(count, 40) - 5], 1)

    x = randn(2, 3, 9, 12)
    assert_converts(
        lambda x, r: ops.roi_align(x, r, (3, 2), 0.5, ratio, aligned),
        x,
        regions(4),
        dynamic=[(), (0,)],
        other_args=[(x, regions(30)), (x, regions(0))],
        to=to,
    )


@without_onnx
@pytest.mark.parametrize("name", ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz"])
def test_float8_rounds_exactly(to, name):
    dtype = getattr(torch, f"float8_{name}")
    values = torch.arange(256, dtype=torch.uint8).view(dtype).float().sort().values
    middles = (values[1:] + values[:-1]) / 2
    x = torch.cat(
        [values, middles, middles * 1.001, values * 1.04, values * 9, tensor([INF, -INF])]
    )
    rounded = x.to(dtype).float()

    def agrees(x, expected):
        y = x.to(dtype).float()
        return (y == expected) | (y.isnan() & expected.isnan())

    assert_converts(agrees, x, rounded, to=to)


class Narrow(nn.Module):
    def __init__(self, dtype):
        super().__init__()
        self.weight, self.scale = nn.Buffer(randn(128, 64).to(dtype)), nn.Buffer(rand(128, 1))

    def forward(self, x):
        return F.linear(x, self.weight.float().mul_(self.scale)), self.weight.t()[3].float()


@each_format
def test_float8_weights(to):
    assert_converts(Narrow(torch.float8_e4m3fn), randn(2, 64), to=to)


def test_a_write_to_a_widened_copy_leaves_its_source():
    layer = nn.Linear(4, 4).bfloat16()

    def function(x):
        y = layer(x.bfloat16())
        return y.float().add_(9), y.float()

    model = nn.Sequential(layer)
    model.forward = function
    assert_converts(model, randn(2, 4), slack=0.05)


@pytest.mark.parametrize("to", ["onnx", "pte"])
def test_zeta(to):
    powers = tensor([0.5, 1, 1.001, 2, 2.5, 3, 7, 30, 200, NAN], dtype=torch.float64)

    def call(start):
        size = torch.special.zeta(powers, start).abs().clamp(1e-300, 1e300).nan_to_num(1)
        return powers, tensor(start, dtype=torch.float64), size

    first, *others = map(call, (1e-3, 0.7, 1, 9, 1e4, 0, -3, -2.25, -40.25))
    assert_converts(
        lambda x, q, ratio: torch.special.zeta(x, q) / ratio, *first, other_args=others, to=to
    )


@each_format
def test_unique_consecutive_along_the_last_axis(to):
    x = tensor([[1.0, 1, 2, 2], [3, 3, 3, 4]])
    assert_converts(lambda x: x.unique_consecutive(return_counts=True, dim=-1), x, to=to)


@each_format
def test_layers_on_no_detections(to):
    head = nn.Sequential(
        nn.Conv2d(2, 3, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.ConvTranspose2d(3, 1, 2, 2),
        nn.Flatten(),
        nn.Linear(16, 3),
        nn.Softmax(-1),
    )
    model = nn.Sequential(head)
    model.forward = lambda scores, features: head(features[scores > 0.5])
    x = randn(4, 2, 4, 4)
    assert_converts(model, tensor([0.9, 0.1, 0.7, 0.6]), x, other_args=(torch.zeros(4), x), to=to)
