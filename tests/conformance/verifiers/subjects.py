"""Archives with upstream's verdicts on them, kept in the conformance cache."""

import json
from dataclasses import dataclass
from pathlib import Path

import catalog
from cache import Entry, folder, write_atomically

FORMS = ("exported", "functional", "decomposed", "edge")


@dataclass(frozen=True)
class Judged:
    name: str
    archive: Path
    # For each dialect, why upstream rejects the archive, or nothing.
    objections: dict[str, str]


def archive_of(model: Entry, form: str) -> Path:
    return model.archive if form == "exported" else folder("verifiers") / f"{model.name}-{form}.pt2"


def _judge_forms(model: Entry) -> dict[str, dict[str, str]]:
    import torch

    from verifiers import upstream

    if why := catalog.prepare(model):
        raise SystemExit(f"{model.name} does not export: {why}")
    found = {}
    with upstream.quietly():
        program = exported = torch.export.load(model.archive)
        for form in FORMS:
            # Decomposing the functional form can fail, since it has fixed each reshape as a view.
            program = upstream.next_form(program if form == "edge" else exported, form)
            if form != "exported":
                upstream.save(program, form, archive_of(model, form))
            found[form] = upstream.objections(program)
    return found


def forms_of(model: Entry) -> list[Judged]:
    index = folder("verifiers") / f"{model.name}.json"
    if not index.exists():
        write_atomically(index, json.dumps(_judge_forms(model)).encode())
    found = json.loads(index.read_bytes())
    return [Judged(f"{model.name}/{form}", archive_of(model, form), found[form]) for form in FORMS]
