"""Calls an archive with `pt2c run`."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from converters import Refused, pt2c_program
from recording import Array, as_pairs

_FLOAT8 = {"float8_e4m3fn": "F8_E4M3", "float8_e5m2": "F8_E5M2"}


def _safetensors(arrays: list[Array]) -> bytes:
    """Unlike NumPy's own files, it has bfloat16 and float8."""
    header, data = {}, b""
    for i, x in enumerate(map(as_pairs, arrays)):
        name = x.dtype.name
        kind = _FLOAT8.get(name) or re.sub(r"loat|i?nt", "", name.replace("int", "iint")).upper()
        offsets = [len(data), len(data) + x.nbytes]
        header[f"arr_{i}"] = {"dtype": kind.replace("UI", "U"), "shape": x.shape}
        header[f"arr_{i}"]["data_offsets"] = offsets
        data += x.tobytes()
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def run_in_executor(archive: Path, inputs: list[Array]) -> list[Array]:
    import ml_dtypes  # noqa: F401  It gives NumPy the names of the narrow floats.

    with tempfile.TemporaryDirectory() as folder:
        given, out = Path(folder, "inputs.safetensors"), Path(folder, "outputs.npz")
        given.write_bytes(_safetensors(inputs))
        command = [pt2c_program(), "run", archive, "--inputs", given, "-o", out]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        if done.returncode == 1 or "pt2c cannot run it" in done.stderr:
            raise Refused(done.stderr)
        if done.returncode:
            raise RuntimeError(f"pt2c exited with {done.returncode}: {done.stderr}")
        dtypes = re.findall(r": (\w+)\[[0-9, ]*\] = ", done.stdout)
        with np.load(out) as arrays:
            return [arrays[name].astype(dtype) for name, dtype in zip(arrays, dtypes, strict=True)]
