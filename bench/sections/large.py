"""A large Llama: time and peak resident memory, with the weights copied, linked and quantised"""

import shutil
from time import perf_counter

import numpy as np
from comparison import first_difference
from converters import pt2c_program
from runtimes import run_model
from worker import Worker

from bench.llama import save_llama
from bench.table import Table
from bench.timing import peak_bytes, process_seconds, remove, seconds_beside_copy
from bench.workspace import Workspace

CALIBRATION_TOKENS = 1024


def run(workspace: Workspace) -> None:
    folder = workspace.scratch / "large"
    folder.mkdir()
    archive = folder / "llama.pt2"
    # In another process, so that PyTorch's gigabytes do not stay with this one.
    worker = Worker(timeout=1800)
    expected = worker.call(save_llama, archive, workspace.llama_layers)

    table = Table({"Size (GB)": ".2f", "Time (s)": ".3f", "Peak memory (MB)": ".0f"})
    for suffix, weights in (
        (".onnx", "auto"),
        (".onnx", "link"),
        (".pte", "auto"),
        (".tflite", "auto"),
        (".aimodel", "auto"),
    ):
        name, out = f"{suffix} --weights {weights}", archive.with_suffix(suffix)
        command = [pt2c_program(), "convert", archive, "-o", out, "--weights", weights]
        peak = peak_bytes(command)
        (got,) = worker.call(run_model, out, [expected.inputs])
        if why := first_difference(got, expected):
            raise SystemExit(f"{name}: the runtime differs from eager: {why}")
        for data in folder.glob("*.data"):
            data.unlink()
        time = process_seconds(command, out, repeats=1 if weights == "auto" else 5)
        remove(out)
        table.add(name, archive.stat().st_size / 1e9, time, peak / 1e6)
    print("\nIn each, the runtime computes what eager PyTorch computes.\n")
    table = Table({"Time (s)": ".2f", "Time / copy's": ".2f", "Peak memory (MB)": ".0f"})
    for out in map(archive.with_suffix, (".onnx", ".pte", ".tflite")):
        command = [pt2c_program(), "convert", archive, "-o", out, "--quantize", "int4"]
        time, copy = seconds_beside_copy(command, archive, out, repeats=3)
        out.unlink()
        table.add(f"{out.suffix} int4", time, time / copy, peak_bytes(command) / 1e6)
    (ids, *_), samples = expected.inputs, folder / "samples.npz"
    calls = CALIBRATION_TOKENS // ids.size
    others = (np.tile(each, (calls, 1)) for each in expected.inputs[1:])
    np.savez(samples, np.random.default_rng(0).integers(9, 32000, (calls, *ids.shape)), *others)
    command = [*command[:4], archive.with_suffix(".pte"), *command[5:], "--calibrate", samples]
    start = perf_counter()
    peak = peak_bytes(command)
    print(f"\nFrom {calls * ids.size} tokens: {perf_counter() - start:.0f} s, {peak / 1e6:.0f} MB.")
    shutil.rmtree(folder)
