"""Archives with upstream's partitions of them, kept in the conformance cache."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cache import folder, write_atomically


@dataclass(frozen=True)
class Subject:
    """A graph of `cases`, or one of `models.MODELS`."""

    name: str

    def file(self, suffix: str) -> Path:
        return folder("neutron") / (self.name.replace("/", "-") + suffix)

    def archive(self, form: str = "exported") -> Path:
        """`form` is `exported` or `edge`."""
        self.upstream()
        return self.file(f".{form}.pt2")

    def upstream(self) -> dict[str, Any]:
        """What `upstream.placements` gives, or under `crash` what upstream raised.

        Under `cases` are the names of the nodes of each case.
        """
        record = self.file(".json")
        if not record.exists():
            write_atomically(record, json.dumps(self._ask_upstream()).encode())
        found: dict[str, Any] = json.loads(record.read_bytes())
        return found

    def _export(self) -> tuple[Any, dict[str, list[str]]]:
        import torch

        from neutron import cases, graphs, models, upstream

        if self.name not in models.MODELS:
            return graphs.side_by_side(
                {name: f for name, f in cases.CASES.items() if cases.graph_of(name) == self.name}
            )
        model, samples = models.build(self.name)
        return torch.export.export(upstream.quantize(model, samples), samples[0]), {}

    def _ask_upstream(self) -> dict[str, Any]:
        import torch
        from verifiers.upstream import quietly

        from neutron import upstream

        with quietly():
            program, cases = self._export()
            torch.export.save(program, self.file(".exported.pt2"))
            try:
                found = upstream.placements(program, self.file(".edge.pt2"))
            except Exception as error:
                found = {"crash": repr(error.__cause__ or error)[:200]}
        return found | {"cases": cases}
