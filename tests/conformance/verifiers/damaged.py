"""Small programs, decomposed and in Edge, each damaged in one way at one node."""

import copy
import hashlib
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cache import folder, write_atomically

from verifiers.damage import DAMAGES, sites
from verifiers.subjects import Judged

SITES_PER_DAMAGE = 3


def _programs() -> dict[str, Any]:
    import torch
    from torch import nn

    class Branching(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.linear = nn.Linear(4, 4)

        def forward(self, x: Any) -> Any:
            y = self.linear(x).relu()
            y = torch.cond(y.sum() > 0, lambda y: y.sigmoid() + y, lambda y: y * y, (y,))
            return y.tanh(), y + x

    class Lists(nn.Module):
        def forward(self, x: Any, index: Any) -> Any:
            y = torch.cat([x.relu(), x.sigmoid() * x])
            return y[index].tanh() + y[0], y.max(1)[1]

    layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.Flatten(), nn.Linear(8, 2)
    subjects = {
        "convolution": (nn.Sequential(*layers, nn.Sigmoid()), (torch.ones(1, 1, 4, 4),)),
        "branching": (Branching(), (torch.ones(2, 4),)),
        "lists": (Lists(), (torch.ones(2, 4), torch.tensor([0, 2]))),
    }
    return {name: torch.export.export(m.eval(), args) for name, (m, args) in subjects.items()}


def _damaged_copies(archive: Path, damage: str) -> Iterator[Path]:
    with zipfile.ZipFile(archive) as opened:
        entries = {name: opened.read(name) for name in opened.namelist()}
    graph = next(name for name in entries if name.endswith(("/model.json", "program.json")))
    intact = json.loads(entries[graph])
    made = 0
    for number, _ in enumerate(sites(intact["graph_module"])):
        program = copy.deepcopy(intact)
        site = list(sites(program["graph_module"]))[number]
        if made == SITES_PER_DAMAGE or not DAMAGES[damage](site):
            continue
        made += 1
        path = archive.with_stem(f"{archive.stem}-{damage}-{number}")
        with zipfile.ZipFile(path, "w") as out:
            for name, content in (entries | {graph: json.dumps(program).encode()}).items():
                out.writestr(name, content)
        yield path


def _judge_all(into: Path) -> dict[str, dict[str, str]]:
    from verifiers import upstream

    found = {}
    with upstream.quietly():
        for name, program in _programs().items():
            for form in ("decomposed", "edge"):
                program = upstream.next_form(program, form)
                intact = into / f"{name}-{form}.pt2"
                upstream.save(program, form, intact)
                for path in [intact, *(p for d in DAMAGES for p in _damaged_copies(intact, d))]:
                    found[path.stem] = upstream.objections_to_archive(path, form)
    return found


def damaged_programs() -> list[Judged]:
    """Their names are PROGRAM-FORM-DAMAGE-SITE, and the intact ones' are PROGRAM-FORM."""
    sources = b"".join(Path(__file__).with_stem(s).read_bytes() for s in ("damage", "damaged"))
    into = folder(f"verifiers/damaged-{hashlib.sha256(sources).hexdigest()[:12]}")
    index = into / "index.json"
    if not index.exists():
        write_atomically(index, json.dumps(_judge_all(into)).encode())
    found = json.loads(index.read_bytes())
    return [Judged(name, into / f"{name}.pt2", objections) for name, objections in found.items()]
