"""LiteRT, on one thread: pt2c's model and its conversion against litert-torch's"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from converters import pt2c_program
from recording import load_runs
from runtimes import litert_interpreter

from bench.table import Table
from bench.timing import execute, process_seconds, race
from bench.workspace import Workspace

PEER = ("litert-torch==0.10.0", "torch==2.14.1", "torchvision==0.29.2")


def _convert_with_peer(workspace: Workspace) -> None:
    """It needs an older PyTorch, and so an environment of its own."""
    outputs = {
        entry.archive: workspace.upstream / f"{entry.name}.tflite" for entry in workspace.models
    }
    missing = [pair for pair in outputs.items() if not Path(f"{pair[1]}.json").exists()]
    if not missing:
        return
    missing.sort(key=lambda pair: pair[0].stat().st_size)
    uv, venv = Path(sys.executable).with_name("uv"), workspace.upstream / "litert-torch"
    if not venv.exists():
        execute([uv, "venv", "--python", sys.executable, venv])
    execute([uv, "pip", "install", "--native-tls", "--python", venv, *PEER])
    script = Path(__file__).parents[1] / "litert_peer.py"
    execute([venv / "bin/python", "-P", script, *(path for pair in missing for path in pair)])


def _loaded(path: Path, arrays: Path) -> Callable[[], object]:
    model = litert_interpreter(path)
    # The peer's inputs are in order only by name.
    details = model.get_input_details()
    if details[0]["name"].startswith("serving_default"):
        details.sort(key=lambda each: each["name"])
    # The peer takes int32 for int64.
    given = zip(details, load_runs(arrays)[0].inputs, strict=True)
    feed = [(each["index"], array.astype(each["dtype"])) for each, array in given]
    for slot, array in feed:
        model.resize_tensor_input(slot, array.shape)
    model.allocate_tensors()

    def call() -> None:
        for slot, array in feed:
            model.set_tensor(slot, array)
        model.invoke()

    call()
    return call


def run(workspace: Workspace) -> None:
    _convert_with_peer(workspace)
    table = Table(
        {
            "Latency (ms)": ".1f",
            "Latency / peer's": ".3f",
            "Size / peer's": ".3f",
            "Conversion (s)": ".3f",
            "Peer's / pt2c's": ".0f",
        }
    )
    out, left_out = workspace.scratch / "model.tflite", workspace.left_out.setdefault(".tflite", [])
    for entry in workspace.models:
        peer = workspace.upstream / f"{entry.name}.tflite"
        theirs = json.loads(Path(f"{peer}.json").read_text())
        try:
            rival = _loaded(peer, entry.arrays)
        except (RuntimeError, ValueError):
            left_out.append(entry.name)
            continue
        ours = process_seconds([pt2c_program(), "convert", entry.archive, "-o", out], out)
        latency, _, ratio = race(_loaded(out, entry.arrays), rival, budget=2, least_rounds=6)
        size = out.stat().st_size / peer.stat().st_size
        table.add(entry.name, latency * 1e3, ratio, size, ours, theirs / ours)
    table.add_geometric_mean()
