"""The judge itself: a comparison that lets errors through would make every other test pass."""

from pathlib import Path

import numpy as np
import pytest
import torch
from cache import Entry
from comparison import first_difference
from expectations import Expectations
from recording import Run
from support import assert_computes, convert, save
from verdicts import Verdict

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
        (np.float16([1.03]), np.float16([1])),
        (np.complex64([1 + 1j]), np.complex64([1 - 1j])),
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


def test_every_output_counts():
    one, two = np.float32([1]), np.float32([2])
    assert first_difference([one], Run([], [one, two]))
    assert first_difference([one, one], Run([], [one, two]))
    assert first_difference([two, one], Run([], [one, two]))


def test_assert_computes_sees_a_wrong_result_a_wrong_second_call_and_a_lost_write():
    positive = (torch.tensor([1.0, 2.0]),)
    out = convert(save(torch.abs, positive), Path("abs.onnx"))
    assert_computes(out, torch.relu, positive)
    for model, calls, complaint in [
        (torch.neg, [positive], "call 0: output 0"),
        (torch.relu, [positive, (-positive[0],)], "call 1: output 0"),
        (lambda x: x.neg_().abs(), [positive], "no output holds the new state"),
    ]:
        with pytest.raises(pytest.fail.Exception, match=complaint):
            assert_computes(out, model, *calls)


def test_a_new_refusal_and_a_stale_one_are_surprises():
    expectations = Expectations("onnx")
    expectations.reasons = {"opinfo/zeta/float32": "no lowering"}
    listed, other = Entry("opinfo", "zeta/float32/0-0"), Entry("opinfo", "zeta/float32-edge/0-0")
    assert expectations.surprise(listed, Verdict("refused")) is None
    assert expectations.surprise(listed, Verdict("ok")) == "unexpected pass"
    assert expectations.surprise(other, Verdict("refused")) == "unexpected refusal"
    assert expectations.surprise(other, Verdict("ok")) is None
