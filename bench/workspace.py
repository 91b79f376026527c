"""What the sections of one run share: the models, a scratch folder, the exporter's results."""

import re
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
    only: re.Pattern[str]
    llama_layers: int
    left_out: dict[str, list[str]] = field(default_factory=dict)
    _by_peer: dict[Path, Converted | None] = field(default_factory=dict)

    @cached_property
    def models(self) -> list[Entry]:
        chosen = [entry for entry in catalog.entries("models") if self.only.search(entry.name)]
        if not chosen:
            raise SystemExit(f"no model matches {self.only.pattern}")
        return [_prepared(entry) for entry in chosen]

    def with_peer(self, suffix: str) -> Iterator[tuple[Entry, Converted]]:
        """The models that PyTorch's own tools convert too. The others are named at the end."""
        left_out = []
        for entry in self.models:
            if peer := self._converted_by_peer(entry, suffix):
                yield entry, peer
            else:
                left_out.append(entry.name)
        self.left_out[suffix] = left_out

    def _converted_by_peer(self, entry: Entry, suffix: str) -> Converted | None:
        """The model as PyTorch's own tools convert it in a warm process. Done once: it is slow."""
        if not any(path.suffix == suffix for path in self._by_peer):
            warm_up = _prepared(Entry("cases", "pad/negative_then_conv"))
            convert_with_peer(warm_up.archive, self.scratch / f"warm-up{suffix}")
        out = self.scratch / f"{entry.name}-peer{suffix}"
        if out not in self._by_peer:
            entry.archive.read_bytes()  # Every tool finds the archive in the page cache.
            try:
                self._by_peer[out] = Converted(out, seconds(convert_with_peer, entry.archive, out))
            except Refused:
                self._by_peer[out] = None
        return self._by_peer[out]


def _prepared(entry: Entry) -> Entry:
    if why := catalog.prepare(entry):
        raise SystemExit(f"{entry.name} does not export: {why}")
    return entry
