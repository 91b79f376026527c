"""Clocks and gauges."""

import importlib
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

# A child's peak starts at its parent's size, so the command is started by a bare interpreter.
_REPORT_PEAK = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def seconds(function: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    function(*args)
    return time.perf_counter() - start


def execute(command: Sequence[object]) -> str:
    argv = [str(part) for part in command]
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(argv)} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


def remove(model: Path) -> None:
    shutil.rmtree(model) if model.is_dir() else model.unlink(missing_ok=True)


def process_seconds(command: Sequence[object], out: Path | None = None, repeats: int = 5) -> float:
    """The median time of a whole process. Each run writes `out` as a new file."""
    times = []
    for _ in range(repeats):
        if out:
            remove(out)
            os.sync()  # Or this run waits for the disk to take the output of earlier ones.
        times.append(seconds(execute, command))
    return statistics.median(times)


def seconds_beside_copy(
    command: Sequence[object], file: Path, out: Path, repeats: int = 9
) -> tuple[float, float]:
    """The median times of `command` and of copying `file`. They take turns, as disks drift."""
    copy = ["cp", "--reflink=never", file, out]
    pairs = [[process_seconds(each, out, 1) for each in (command, copy)] for _ in range(repeats)]
    return statistics.median(a for a, _ in pairs), statistics.median(b for _, b in pairs)


def peak_bytes(command: Sequence[object]) -> int:
    """The most memory that the process had resident, mapped files included."""
    return 1024 * int(execute([sys.executable, "-S", "-c", _REPORT_PEAK, *command]).split()[-1])


def race(
    first: Callable[[], object],
    second: Callable[[], object],
    budget: float = 5.0,
    least_rounds: int = 12,
) -> tuple[float, float, float]:
    """The median seconds of each, and the median ratio of first to second.

    They take turns, and the ratio is of neighbouring calls, so that drift and other load on the
    machine weigh on both alike.
    """
    for _ in range(least_rounds // 4):
        first()
        second()
    pairs: list[tuple[float, float]] = []
    deadline = time.perf_counter() + budget
    while len(pairs) < least_rounds or time.perf_counter() < deadline:
        a, b, c, d = (seconds(function) for function in (first, second, second, first))
        # Each runs once after itself and once after the other, which leaves the caches cold.
        pairs.append(((a + d) / 2, (b + c) / 2))
    return (
        statistics.median(a for a, _ in pairs),
        statistics.median(b for _, b in pairs),
        statistics.median(a / b for a, b in pairs),
    )


def use_one_executorch_thread() -> None:
    runtime = importlib.import_module("executorch.extension.pybindings.portable_lib")
    runtime._unsafe_reset_threadpool(1)
