"""Finds the smallest program that pt2c fails on as it does on a seed's."""

import os
from functools import partial

import exporting
from cache import Entry
from releases import Release
from verdicts import Verdict, judge

from random_programs import SUITE
from random_programs.generator import generate
from random_programs.program import Program
from random_programs.shrinking import shrink


def verdict_on(program: Program, to: str, opset: int | None, on: Release | None) -> Verdict:
    entry = Entry(SUITE, f"candidate-{os.getpid()}")
    try:
        exporting.fill(entry, program.subject)
        return judge(entry, to, opset=opset, on=on)
    finally:
        entry.forget()


def smallest_failure(seed: int, to: str, opset: int | None, on: Release | None) -> str:
    """Python for that program, after a comment that says what is wrong."""
    program = generate(seed)
    verdict = partial(verdict_on, to=to, opset=opset, on=on)
    kind = verdict(program).kind
    program = shrink(program, lambda candidate: verdict(candidate).kind == kind)
    return f"# {kind} as .{to}: {verdict(program).cause}\n{program}"
