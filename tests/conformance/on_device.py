#!/usr/bin/env python3
"""Converts a suite for a device, and runs it in that device's runtime. See places.py.

A model is `ok` if it is right and runs there whole, and `partial` if operators stay on the CPU.
It is `mispredicted` if pt2c's warnings and the runtime disagree on which of the two it is.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import catalog
import numpy as np
from cache import Entry
from converters import pt2c_program
from places import PLACES, run_at
from recording import Array, as_pairs, load_runs
from verdicts import Verdict
from worker import Aborted

# As a share of an output's largest magnitude. An NPU computes in float16.
TOLERANCES = {"onnx-npu": 0.05}
FAULTS = ("WRONG", "broken", "mispredicted")


def difference(got: list[Array], wanted: list[Array], tolerance: float, slack: float = 0) -> str:
    """Empty if they agree. A device may give int32 for int64, and a vector for a number."""
    for i, (a, b) in enumerate(zip(got, wanted, strict=False)):
        if a.size != b.size:
            return f"output {i} has the shape {a.shape}, and not {b.shape}"
        ours, theirs = a.astype(np.float64).ravel(), b.astype(np.float64).ravel()
        scale = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        share = max(tolerance, 0.05 if b.itemsize == 2 else 0)
        allowed = share * scale + 1e-5 + slack if "float" in b.dtype.name else 0
        if not np.isclose(ours, theirs, 0, allowed, equal_nan=True).all():
            return f"output {i} is off by {np.abs(ours - theirs).max():.3g} at scale {scale:.3g}"
    return ""


def judge_on(entry: Entry, place: str, by_default: bool = False, float16: bool = False) -> Verdict:
    """With `by_default`, the model is converted for a CPU, and run there all the same."""
    if why := catalog.prepare(entry):
        return Verdict("skipped", why)
    (to, device), run = PLACES[place], load_runs(entry.arrays)[0]
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, f"model.{to}")
        command = [pt2c_program(), "convert", str(entry.archive), "-o", str(out)]
        command += [] if by_default else ["--device", device]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        if done.returncode:
            return Verdict("refused" if done.returncode == 1 else "broken", done.stderr)
        try:
            inputs = [as_pairs(each) for each in run.inputs]
            (got,), on_cpu, causes = run_at(place, out, inputs, float16=float16)
        except (Aborted, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "a size depends on the data" in done.stderr:
                return Verdict("refused", "the runtime takes no size that depends on the data")
            return Verdict("broken", str(error).strip().splitlines()[-1])
    tolerance = 0.05 if float16 else TOLERANCES.get(place, 1e-3)
    if why := difference(got, run.outputs, tolerance, run.slack):
        return Verdict("WRONG", why)
    warned = re.findall(r"W0701\]: (.*)", done.stderr)
    if not by_default and bool(warned) != bool(on_cpu):
        return Verdict("mispredicted", "; ".join(warned or causes))
    return Verdict("partial", "; ".join(warned or causes)) if on_cpu else Verdict("ok")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=catalog.SUITES)
    parser.add_argument("place", choices=PLACES)
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX")
    parser.add_argument("--by-default", action="store_true", help="convert without --device")
    parser.add_argument("--float16", action="store_true", help="for litert-gpu")
    options, tally = parser.parse_args(), Counter[str]()
    for entry in catalog.entries(options.suite):
        if options.only.search(entry.name):
            verdict = judge_on(entry, options.place, options.by_default, options.float16)
            tally[verdict.kind] += 1
            print(f"{entry.name:40} {verdict.kind:12} {verdict.cause[:200]}", flush=True)
    print(", ".join(f"{count} {kind}" for kind, count in tally.most_common()))
    return int(any(tally[kind] for kind in FAULTS))


if __name__ == "__main__":
    sys.exit(main())
