"""Flips bits in the sample archives and cuts them short. pt2c must refuse each damaged copy with a
message, or write exactly what it writes for the whole one."""

import argparse
import random
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from pathlib import Path

from converters import pt2c_program
from editing import ARCHIVES, LAYOUTS, Archive

SECONDS_FOR_A_RUN = 20
HEADER_BYTES = 64


def _damaged(whole: bytes, seed: int) -> bytes:
    rng = random.Random(seed)
    if rng.random() < 0.1:
        return whole[: rng.randrange(len(whole))]
    # No checksum guards the ZIP headers, so they get half of the flips.
    headers = [found.start() for found in re.finditer(rb"PK[\x01-\x07]", whole)]
    copy = bytearray(whole)
    for _ in range(rng.choice([1, 1, 1, 2, 8])):
        in_header = min(rng.choice(headers) + rng.randrange(HEADER_BYTES), len(whole) - 1)
        copy[rng.choice([in_header, rng.randrange(len(whole))])] ^= 1 << rng.randrange(8)
    return bytes(copy)


def _outcome(contents: bytes, suffix: str, folder: Path) -> bytes | str:
    """The converted model, or "refused", or else what went wrong."""
    archive, out = folder / "model.pt2", folder / f"model{suffix}"
    archive.write_bytes(contents)
    command = [pt2c_program(), "convert", str(archive), "-o", str(out)]
    try:
        done = subprocess.run(command, capture_output=True, timeout=SECONDS_FOR_A_RUN)
    except subprocess.TimeoutExpired:
        return "hung"
    if done.returncode == 0:
        converted = out.read_bytes()
        out.unlink()
        return converted
    is_clean = done.stderr.startswith(b"error: ") and list(folder.iterdir()) == [archive]
    return "refused" if done.returncode == 2 and is_clean else f"exit {done.returncode}"


def try_damage(count: int) -> tuple[Counter[str], list[str]]:
    """Returns how often each verdict came, and a line for each wrong one."""
    verdicts: Counter[str] = Counter()
    faults = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subjects = []
        for version in LAYOUTS:
            saved = (ARCHIVES / f"torch-{version}.pt2").read_bytes()
            for whole in (saved, Archive(saved).zipped(zipfile.ZIP_DEFLATED)):
                for suffix in (".onnx", ".pte"):
                    expected = _outcome(whole, suffix, folder)
                    assert isinstance(expected, bytes), f"{version} to {suffix}: {expected}"
                    subjects.append((version, whole, suffix, expected))
        for seed in range(count):
            version, whole, suffix, expected = subjects[seed % len(subjects)]
            got = _outcome(_damaged(whole, seed), suffix, folder)
            verdict = got if isinstance(got, str) else "same" if got == expected else "changed"
            verdicts[verdict] += 1
            if verdict not in ("same", "refused"):
                faults.append(f"seed {seed}, {version} to {suffix}: {verdict}")
    return verdicts, faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    verdicts, faults = try_damage(parser.parse_args().count)
    print(*faults, f"damaged archives: {dict(verdicts)}", sep="\n")
    sys.exit(bool(faults))
