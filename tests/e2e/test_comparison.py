"""The judge itself: a comparison that lets errors through would make every other test pass."""

import numpy as np
import pytest
from comparison import first_difference
from recording import Run

NAN, INF = np.nan, np.inf


def agrees(got, want, narrowed=False):
    return first_difference([got], Run([want], [want]), narrowed) is None


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (np.float32([1.002]), np.float32([1])),
        (np.float32([NAN]), np.float32([1])),
        (np.float32([1]), np.float32([NAN])),
        (np.float32([-INF]), np.float32([INF])),
        (np.float32([INF, 2]), np.float32([INF, 1])),
        (np.float32([[1]]), np.float32([1])),
        (np.float64([1]), np.float32([1])),
        (np.float64([1 + 1e-8]), np.float64([1])),
        (np.int64([2**60 + 1]), np.int64([2**60])),
    ],
)
def test_differs(got, want):
    assert not agrees(got, want)


def test_rounding_and_equal_special_values_agree():
    assert agrees(np.float32([1.0005, NAN, -INF]), np.float32([1, NAN, -INF]))


def test_narrowed_float64_is_held_to_float32():
    assert agrees(np.float64([1 + 1e-8]), np.float64([1]), narrowed=True)
    assert not agrees(np.float64([1.002]), np.float64([1]), narrowed=True)
