"""`pt2c run`. The conformance suites and the random programs hold its operators to PyTorch."""

import numpy as np
import pytest
import torch
from support import assert_computes, run_pt2c, save
from torch import nn, randn, tensor

import pt2c


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = nn.Buffer(torch.ones(3))

    def forward(self, x, factor, parts):
        self.total += x.sum(0)
        return x * factor + parts["b"], parts["a"].argmax()


def test_it_runs_the_example_from_the_saved_state():
    x, parts = randn(2, 3), {"a": tensor([1, 7, 2]), "b": randn(3)}
    torch.export.save(torch.export.export(Counter(), (x, 2.5, parts)), "m.pt2")
    done = run_pt2c("run", "m.pt2", "-o", "out.npz")
    assert done.stdout.splitlines()[1] == "argmax: int64[] = [1]"
    first, best, total = np.load("out.npz").values()
    np.testing.assert_allclose(first, x * 2.5 + parts["b"], 1e-6)
    np.testing.assert_allclose(total, 1 + x.sum(0), 1e-5)
    assert best == 1
    assert list(pt2c.run("m.pt2")) == list(np.load("out.npz"))


def test_it_takes_other_inputs_at_other_sizes():
    model = nn.Sequential(nn.Conv1d(2, 3, 3), nn.LayerNorm(5), nn.GELU())
    archive, x = save(model, (randn(2, 2, 7),), [(0,)]), randn(5, 2, 7)
    np.save("x.npy", x)
    assert run_pt2c("run", archive, "--inputs", "x.npy", "-o", "out.npz").returncode == 0
    for got in (np.load("out.npz"), pt2c.run(archive, {"input": x})):
        np.testing.assert_allclose(next(iter(got.values())), model(x).detach(), atol=1e-5)


def looped(x):
    def halve(count, y):
        return count + 1, torch.cond(y.sum() > 8, lambda y: y / 2, lambda y: y - 1, (y,))

    return torch.while_loop(lambda _, y: y.sum() > 1, halve, (tensor(0), x))


@pytest.mark.parametrize(
    "function",
    [looped, lambda x: x[x > 1].sort(), lambda x: x.bfloat16().softmax(0), torch.fft.rfft],
)
def test_control_flow_and_sizes_that_depend_on_data(function):
    archive = save(function, (randn(6),))
    archive.with_suffix(".run").symlink_to(archive)
    assert_computes(archive.with_suffix(".run"), function, (randn(6) + 9,), (randn(6),))


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"args_0": randn(4, 2), "args_1": tensor([9])}, "the index 9 is out of range"),
        ({"args_0": randn(4, 3), "args_1": tensor([0])}, "in.npz has float32[4, 3] for the input"),
        ({"args_0": randn(99, 2), "args_1": tensor([0])}, "check failed"),
        ({"args_0": randn(4, 2)}, "in.npz lacks the input args_1"),
    ],
)
def test_a_call_that_pytorch_would_refuse(inputs, message):
    archive = save(lambda x, i: x.index_select(0, i), (randn(3, 2), tensor([1])), [(0,), ()])
    np.savez("in.npz", **inputs)
    done = run_pt2c("run", archive, "--inputs", "in.npz")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr


def test_an_operator_that_has_no_rule():
    done = run_pt2c("run", save(torch.linalg.eigvals, (randn(3, 3),)))
    assert (done.returncode, "aten::linalg_eigvals" in done.stderr) == (1, True)
