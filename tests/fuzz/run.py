"""Runs the fuzzers of the fuzz preset, one after the other, from the project's root.

Each corpus stays in build/fuzzing/NAME, and what fails is saved in build/fuzzing/findings.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from seeds import SEEDS

FOLDER = Path("build/fuzzing")
PROGRAMS = Path("build/fuzz/tests/fuzz")
LONGEST_INPUT = 32 << 10


def fuzz(name: str, seconds: int, flags: list[str]) -> bool:
    corpus, findings = FOLDER / name, FOLDER / "findings"
    findings.mkdir(parents=True, exist_ok=True)
    if not corpus.exists():
        seeds = {seed for seed in SEEDS[name]() if len(seed) <= LONGEST_INPUT}
        corpus.mkdir()
        for i, seed in enumerate(sorted(seeds)):
            (corpus / f"seed-{i}").write_bytes(seed)
    command = [
        str(PROGRAMS / f"fuzz_{name}"),
        str(corpus),
        f"-max_total_time={seconds}",
        f"-max_len={LONGEST_INPUT}",
        f"-artifact_prefix={findings}/{name}-",
        "-timeout=60",
        "-verbosity=0",
        "-print_final_stats=1",
        *flags,
    ]
    # Recording where each block of memory came from would halve the speed. A replay records it.
    options = {"ASAN_OPTIONS": "malloc_context_size=0", "UBSAN_OPTIONS": "print_stacktrace=1"}
    print(f"Fuzzing {name} for {seconds} s", flush=True)
    return subprocess.run(command, env=options | os.environ).returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to libFuzzer.")
    parser.add_argument("--only", action="append", choices=SEEDS)
    parser.add_argument("--seconds", type=int, default=60, help="for each fuzzer")
    arguments, flags = parser.parse_known_args()
    passed = [fuzz(name, arguments.seconds, flags) for name in arguments.only or SEEDS]
    sys.exit(not all(passed))
