"""Writes data/device_operators.txt, by running each operator on each device in each dtype.

A row lists the dtypes of the operand for which the device takes the operator and gives what the
CPU gives. Run it with PYTHONPATH=tests/conformance, and name the places to run again (all).
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import device_samples
import numpy as np
from places import PLACES, run_at
from worker import Aborted, Worker

TABLE = Path(__file__).parents[1] / "data/device_operators.txt"
HEADER = "# DEVICE OPERATOR DTYPES; written by tools/generate_device_tables.py"


def agree(got: list[Any], wanted: list[Any]) -> bool:
    """Within the rounding of float16, or one step of int8."""
    return all(
        a.size == b.size
        and np.allclose(
            a.ravel().astype(float), b.ravel(), rtol=0.02, atol=1 if b.dtype == np.int8 else 0.02
        )
        for a, b in zip(got, wanted, strict=True)
    )


def rows(place: str, cpu: Worker, scratch: Path) -> Iterator[str]:
    to = PLACES[place][0]
    path = scratch / f"sample.{to}"
    for name, dtypes in device_samples.operators(to).items():
        taken = []
        for dtype in dtypes:
            try:
                inputs, wanted = cpu.call(device_samples.write, name, dtype, path)
                (got,), on_cpu, _ = run_at(place, path, inputs)
            except (Aborted, RuntimeError):
                continue
            if not on_cpu and agree(got, wanted):
                taken.append(dtype)
        if taken:
            yield f"{place} {name} {'|'.join(taken)}"


def main() -> None:
    cpu = Worker(timeout=60)
    with tempfile.TemporaryDirectory() as scratch:
        for place in sys.argv[1:] or PLACES:
            found = list(rows(place, cpu, Path(scratch)))
            known = TABLE.read_text().splitlines()[1:] if TABLE.exists() else []
            others = [row for row in known if row.split()[0] != place]
            TABLE.write_text("\n".join([HEADER, *sorted(others + found), ""]))


if __name__ == "__main__":
    main()
