"""A sample of the random programs, and the parts of their harness that could hide a fault."""

import itertools

import catalog
import numpy as np
import pytest
import torch
from cache import Entry
from comparison import run_difference
from random_programs import GOALS, SUITE
from random_programs.generator import generate
from random_programs.program import GLOBALS, Line, Program, Source
from random_programs.shrinking import shrink
from random_programs.trial import if_sound
from recording import Run
from verdicts import judge

SAMPLE = 50


def test_sample():
    entries = (Entry(SUITE, str(seed)) for seed in range(2 * SAMPLE))
    sample = list(itertools.islice((e for e in entries if not catalog.prepare(e)), SAMPLE))
    assert len(sample) == SAMPLE
    for to, goal in GOALS.items():
        verdicts = {entry.name: judge(entry, to) for entry in sample}
        failures = {seed: v for seed, v in verdicts.items() if v.kind in ("WRONG", "broken")}
        assert not failures, f"python -m {SUITE} --to {to} --shrink --seeds {' '.join(failures)}"
        assert sum(v.passed for v in verdicts.values()) >= SAMPLE * goal / 100


def one_line(code):
    x = Source("x0", "input", (torch.tensor([0.25, -1.5, 2.0, 2.0]),))
    return Program((x,), (Line(code, "v0"),), ("v0",))


@pytest.mark.parametrize(
    ("unsound", "sound"),
    [
        ("x0.exp().log().floor()", "x0.floor()"),
        ("x0.exp() - (x0 + 1e-5).exp()", "x0.exp() - (x0 + 1).exp()"),
        ("(x0 * x0).sqrt().mul(4).long()", "(x0.round() * x0.round()).sqrt().long()"),
        ("qdq(x0, 0.5)", "qdq(x0, 0.25)"),
        ("x0.topk(1)[1]", "x0.topk(1)[0]"),
        ("x0.to(torch.uint8)", "x0.to(torch.int8)"),
        ("x0[:1].expand(2).fill_(1)", "x0[:1].expand(1, 1).fill_(1)"),
        ("x0[::2].add_(x0[:2])", "x0[::2].add_(x0[1::2])"),
    ],
)
def test_only_sound_lines_are_kept(unsound, sound):
    assert not if_sound(one_line(unsound))
    assert if_sound(one_line(sound))


def test_wrong_state_is_seen():
    y, kept, written = np.float32([1]), np.float32([2]), np.float32([3])
    run = Run([], [y], final_buffers=[(kept, False)], final_inputs=[(written, True)])
    assert not run_difference([y, written], run, "onnx")
    assert not run_difference([y, kept, written], run, "onnx")
    assert not run_difference([written, y], run, "pte")
    for wrong in ([y], [y, kept], [y, written, kept], [y, y, written]):
        assert run_difference(wrong, run, "onnx")


def test_a_small_output_is_held_to_its_own_digits():
    want, spread = np.float32([100, 0.01]), np.full(2, 1e-6)
    run = Run([], [want], spreads=[spread])
    assert not run_difference([np.float32([100.05, 0.010005])], run, "onnx")
    assert "got 0.0109" in run_difference([np.float32([100, 0.011])], run, "onnx")


def test_shrinking_leaves_the_line_at_fault():
    program = generate(0)
    culprit = program.lines[len(program.lines) // 2]
    shrunk = shrink(program, lambda candidate: culprit in candidate.lines)
    assert len(program.lines) > 8
    assert shrunk.lines == (culprit,)
    scope = dict(GLOBALS)
    exec(str(shrunk), scope)
    assert len(scope["Model"]()(*scope["args"])) == 1
