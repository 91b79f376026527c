"""cond, while_loop, map and scan, on each of their paths."""

import torch
from support import assert_converts, convert, run, save
from torch import nn, randn, tensor
from torch._higher_order_ops import associative_scan, scan, while_loop
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim

POSITIVE, NEGATIVE = torch.rand(4, 3) + 0.1, -torch.rand(4, 3) - 0.1


def test_branches_use_weights():
    class Gate(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b = nn.Linear(3, 2), nn.Linear(3, 2)

        def forward(self, x):
            return torch.cond(x.sum() > 0, lambda x: self.a(x), lambda x: self.b(x).sin(), (x,))

    assert_converts(Gate(), POSITIVE, other_args=(NEGATIVE,))


def test_branches_of_different_sizes():
    def model(x):
        y = torch.cond(x.sum() > 0, lambda x: x[:2] * 2, lambda x: torch.cat([x, x]), (x,))
        return y, y.new_ones(y.shape[0] + 1)

    assert_converts(model, POSITIVE, other_args=(NEGATIVE,))


def test_sizes_as_predicate_and_operand():
    def model(x):
        n = x.shape[0]
        return torch.cond(n > 4, lambda x: x * n, lambda x: x + torch.arange(n)[:, None], (x,))

    assert_converts(model, randn(4, 3), dynamic=[(0,)], other_args=(randn(7, 3),))


def test_zero_and_many_iterations_around_a_branch():
    def model(n, x):
        def body(i, z):
            return i + 1, torch.cond(i % 2 == 0, lambda z: z * 1j, lambda z: z + 1, (z,))

        return while_loop(lambda i, z: i < n, body, (tensor(0), torch.complex(x, x)))

    others = [(tensor(0), randn(2)), (tensor(50), randn(2))]
    assert_converts(model, tensor(3), randn(2), other_args=others)


def test_a_condition_sees_the_sizes_of_each_step():
    def model(x):
        def has_positives(x):
            return torch.ones_like(x[x > 0]).sum() > 1

        return while_loop(has_positives, lambda x: (x - 1,), (x,))

    assert_converts(model, tensor([1.5, 4.5, 9.0]), other_args=(-torch.ones(3),))


def test_carried_ints():
    def model(x):
        i, total = while_loop(lambda i, t: i < x.shape[0], lambda i, t: (i + 1, t + i), (3, 1))
        return x * total + i

    assert_converts(model, randn(6), dynamic=True, other_args=[(randn(2),), (randn(20),)])


def test_map_and_scan():
    def model(xs, h):
        last, states = scan(lambda h, x: ((h * x).tanh(), h + x), h, xs)
        return last, states, map_rows(lambda x, h: x.cos() * h, xs, h)

    others = [(randn(9, 5), randn(5)), (randn(1, 2), randn(2))]
    assert_converts(model, randn(4, 3), randn(3), dynamic=True, other_args=others)


def test_no_rows_keep_their_sizes():
    def model(xs, h):
        return scan(lambda h, x: (h + x, h * x), h, xs)

    rows, width = Dim("rows", min=0, max=9), Dim("width", max=9)
    archive = save(model, (randn(4, 3), randn(3)), dynamic=[{0: rows, 1: width}, {0: width}])
    start = randn(5).numpy()
    last, stacked = run(convert(archive, archive.with_suffix(".onnx")), randn(0, 5).numpy(), start)
    assert (last == start).all()
    assert stacked.shape == (0, 5)


def test_associative_scan():
    assert_converts(lambda x: associative_scan(lambda a, b: a * b, x, 1, reverse=True), randn(5, 3))
