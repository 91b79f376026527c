"""Lists a suite's subjects and their operators from an index, so that PyTorch need not start."""

import hashlib
import importlib
import json
import re
import signal
import zipfile
from pathlib import Path

from cache import Entry, folder, write_atomically
from worker import Aborted, Worker

SUITES = ("cases", "quantized", "models", "small_models", "architectures", "zoo", "opinfo")
VARIANTS = ("plain", "dynamic", "edge")

# These would happen again, unlike a kill for lack of memory or time.
_CRASHES = (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGFPE)

_exporter = Worker(timeout=1800)


def _list_names(suite: str, dtype: str) -> list[str]:
    module = importlib.import_module(suite)
    return list(module.operators(dtype) if suite == "opinfo" else module.SUITE)


def _names(suite: str, dtype: str = "all") -> list[str]:
    source = Path(__file__).with_name(f"{suite}.py").read_bytes()
    index = folder(suite) / f"index-{dtype}-{hashlib.sha256(source).hexdigest()[:12]}.json"
    if not index.exists():
        write_atomically(index, json.dumps(_exporter.call(_list_names, suite, dtype)).encode())
    return list(json.loads(index.read_bytes()))


def entries(suite: str) -> list[Entry]:
    return [Entry(suite, name) for name in _names(suite)]


def opinfo_entries(dtype: str, picks: int, seed: int, variant: str = "plain") -> list[Entry]:
    kind = dtype if variant == "plain" else f"{dtype}-{variant}"
    return [
        Entry("opinfo", f"{operator}/{kind}/{seed}-{pick}")
        for operator in _names("opinfo", dtype)
        for pick in range(picks)
    ]


def _fill(entry: Entry) -> None:
    import exporting

    exporting.fill(entry)


def prepare(entry: Entry) -> str | None:
    """Exports the subject unless it is cached. Returns why it cannot be judged, if so."""
    if not entry.arrays.exists() and not entry.skipped.exists():
        try:
            _exporter.call(_fill, entry)
        except Aborted as error:
            if error.status not in _CRASHES:
                return f"PyTorch {error}"
            write_atomically(entry.skipped, f"PyTorch {error}".encode())
    return None if entry.arrays.exists() else entry.skipped.read_text()


def operators_in(archive: Path) -> list[str]:
    with zipfile.ZipFile(archive) as opened:
        graph = next(n for n in opened.namelist() if n.endswith("/models/model.json"))
        targets = set(re.findall(r'"target": ?"([^"]+)"', opened.read(graph).decode()))
    names = (re.sub(r"^torch\.ops\.(\w+)\.", r"\1::", target) for target in targets)
    return sorted(name.removesuffix(".default") for name in names)


def using(pattern: re.Pattern[str], candidates: list[Entry]) -> list[Entry]:
    """Those exported subjects of one suite that hold an operator such as `aten::add.Tensor`."""
    exported = [entry for entry in candidates if entry.runs.exists()]
    if not exported:
        return []
    path = folder(exported[0].suite) / "index-operators.json"
    index = json.loads(path.read_bytes()) if path.exists() else {}
    changed = False
    for entry in exported:
        stamp = entry.archive.stat().st_mtime_ns
        if index.get(entry.name, {}).get("stamp") != stamp:
            index[entry.name] = {"stamp": stamp, "operators": operators_in(entry.archive)}
            changed = True
    if changed:
        write_atomically(path, json.dumps(index).encode())
    return [e for e in exported if any(map(pattern.search, index[e.name]["operators"]))]
