"""Converts one subject, runs the result, and says how that went."""

import functools
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import catalog
from cache import Entry
from converters import (
    Refused,
    convert_with_peer,
    convert_with_pt2c,
    keep_peer_tables,
)
from releases import Release
from worker import Aborted, Worker


def _use(release: Release) -> None:
    from runtimes import use_release

    use_release(release)


@functools.cache
def runtime_process(release: Release | None = None) -> Worker:
    """The process that runs models in this release, or else in the installed ones."""
    return Worker(timeout=600, set_up=release and functools.partial(_use, release))


@dataclass(frozen=True)
class Verdict:
    kind: str  # ok, refused, broken, WRONG or skipped
    detail: str = ""

    @property
    def passed(self) -> bool:
        return self.kind == "ok"

    @property
    def cause(self) -> str:
        """The first error line, without the count of nodes, which varies between subjects."""
        lines = [line.strip() for line in self.detail.splitlines() if line.strip()]
        first = next(
            (line for line in lines if line.startswith("error")), lines[0] if lines else ""
        )
        return " ".join(re.sub(r" \(\d+ nodes?\)", "", first).split())


def _convert_and_run(entry: Entry, out: Path, peer: bool, opset: int | None) -> Verdict:
    # Imported here so that only the worker pays for NumPy.
    from comparison import run_difference
    from recording import Run, load_runs
    from runtimes import load_model, run_model

    if peer:
        keep_peer_tables()
    runs, to = load_runs(entry.arrays), out.suffix[1:]
    try:
        (convert_with_peer if peer else convert_with_pt2c)(entry.archive, out, opset)
        results = run_model(out, [run.inputs for run in runs])
        expected = [(run, f"at size {i + 1}, " if i else "") for i, run in enumerate(runs)]
        # ONNX keeps no state, and its one session has served all of those.
        if to not in ("onnx", "run") and runs[0].later_calls:
            model = load_model(out)
            model(runs[0].inputs)
            for i, (inputs, outputs) in enumerate(runs[0].later_calls):
                results.append(model(inputs))
                expected.append((Run(inputs, outputs, runs[0].slack), f"at call {i + 2}, "))
    except Refused as error:
        return Verdict("refused", str(error))
    except ImportError:
        raise
    except Exception as error:
        return Verdict("broken", str(error))
    for got, (run, when) in zip(results, expected, strict=True):
        if why := run_difference(got, run, to):
            return Verdict("WRONG", when + why)
    return Verdict("ok")


def judge(
    entry: Entry,
    to: str = "onnx",
    peer: bool = False,
    opset: int | None = None,
    on: Release | None = None,
) -> Verdict:
    if why := catalog.prepare(entry):
        return Verdict("skipped", why)
    with tempfile.TemporaryDirectory() as folder:
        try:
            out = Path(folder) / f"model.{to}"
            return runtime_process(on).call(_convert_and_run, entry, out, peer, opset)
        except Aborted as error:
            return Verdict("broken", f"the runtime {error}")
