"""What the sections of one run share: the models, a scratch folder, the exporter's results."""

import json
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import catalog
from cache import Entry
from converters import Refused, convert_with_peer

from bench.timing import seconds


@dataclass(frozen=True)
class Converted:
    path: Path
    seconds: float


@dataclass
class Workspace:
    scratch: Path
    upstream: Path
    only: re.Pattern[str]
    llama_layers: int
    left_out: dict[str, list[str]] = field(default_factory=dict)
    _warm: set[str] = field(default_factory=set)

    @cached_property
    def models(self) -> list[Entry]:
        chosen = [entry for entry in catalog.entries("models") if self.only.search(entry.name)]
        if not chosen:
            raise SystemExit(f"no model matches {self.only.pattern}")
        return [_prepared(entry) for entry in chosen]

    def with_peer(self, suffix: str) -> Iterator[tuple[Entry, Converted]]:
        """The models that PyTorch's own tools convert too. The others are named at the end."""
        left_out = self.left_out[suffix] = []
        for entry in self.models:
            if peer := self._converted_by_peer(entry, suffix):
                yield entry, peer
            else:
                left_out.append(entry.name)

    def _converted_by_peer(self, entry: Entry, suffix: str) -> Converted | None:
        """The model as PyTorch's own tools convert it in a warm process. Done once: it is slow."""
        out = self.upstream / f"{entry.name}{suffix}"
        record = self.upstream / f"{out.name}.json"
        if not record.exists():
            record.write_text(json.dumps(self._time_peer(entry, out)))
        taken = json.loads(record.read_text())
        return None if taken is None else Converted(out, taken)

    def _time_peer(self, entry: Entry, out: Path) -> float | None:
        if out.suffix not in self._warm:
            warm_up = _prepared(Entry("cases", "pad/negative_then_conv"))
            convert_with_peer(warm_up.archive, self.scratch / f"warm-up{out.suffix}")
            self._warm.add(out.suffix)
        entry.archive.read_bytes()  # Every tool finds the archive in the page cache.
        used = time.process_time()
        try:
            # A busy machine must not count against the peer.
            return min(seconds(convert_with_peer, entry.archive, out), time.process_time() - used)
        except Refused:
            return None


def _prepared(entry: Entry) -> Entry:
    if why := catalog.prepare(entry):
        raise SystemExit(f"{entry.name} does not export: {why}")
    return entry
