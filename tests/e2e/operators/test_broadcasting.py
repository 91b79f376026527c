"""Two sizes that only a call tells, of which either may be 1."""

import pytest
from support import assert_converts
from torch import arange, randn


def masks(rows, columns):
    return arange(4) >= 4 - rows, arange(5) < columns


def written(x, index, value):
    y = x.clone()
    y[index] = value
    return y


def places(mask):
    return mask.nonzero()[:, 0]


WRITES = {
    "masks": lambda x, a, b: written(x, (a, b), 9),
    "rows": lambda x, a, b: written(x, (a, b), x[0, 0] * 2),
    "places": lambda x, a, b: written(x, (places(a), places(b)), 9),
    "later_axes": lambda x, a, b: written(x.permute(2, 0, 1), (slice(None), a, b), 9),
    "parted_axes": lambda x, a, b: written(x.permute(0, 2, 1), (a, slice(None), b), 9),
    "three": lambda x, a, b: written(x, (a, b, places(a) % 2), 9),
    "picked_values": lambda x, a, b: written(x, (a, b), x[a, 0] + 1),
    "accumulated": lambda x, a, b: x.index_put((a, b), x[0, 0], accumulate=True),
}


@pytest.mark.parametrize("to", ["onnx", "pte", "portable.pte"])
def test_masks_broadcast(to):
    x = randn(4, 5, 2)
    counts = [(1, 3), (3, 1), (1, 1), (1, 0), (0, 1), (0, 0)]
    others = [(x, *masks(*each)) for each in counts]

    def model(*args):
        return [write(*args) for write in WRITES.values()]

    assert_converts(model, x, *masks(3, 3), other_args=others, to=to)


@pytest.mark.parametrize("to", ["onnx", "pte", "portable.pte"])
def test_dynamic_indices_broadcast(to):
    def model(x, rows, columns):
        return written(x, (rows, columns), 9), x.index_put((rows, columns), x[0, 0], True)

    x = randn(4, 5)
    others = [(x, arange(m), arange(n)) for m, n in [(1, 4), (4, 1), (2, 2)]]
    assert_converts(
        model, x, arange(3), arange(3), dynamic=[(), (0,), (0,)], other_args=others, to=to
    )
