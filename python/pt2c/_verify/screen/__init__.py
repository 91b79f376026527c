"""Copies an archive for PyTorch, refusing whatever PyTorch would run as code.

PyTorch never opens the original. The copy holds one program and nothing else, and all but its raw
weights is written anew from what was checked, so no two parsers can disagree about it.
"""

import json
import re
from pathlib import Path
from typing import Any

from torch.export.pt2_archive import PT2ArchiveWriter

from pt2c import _native
from pt2c._source import Source, opened
from pt2c._verify.screen.graph import screened_graph
from pt2c._verify.screen.pickles import screened_samples, screened_weights
from pt2c._verify.screen.texts import refuse, require_quotable

# PyTorch unpickles a constant whose file has another name.
_RAW_FILE = re.compile(r"(weight|tensor)_[0-9]+")


def write_screened(model: Source, program: str | None, path: Path) -> None:
    """Writes the copy to `path`, where the program is called `model`."""
    with opened(model) as source, PT2ArchiveWriter(str(path)) as copy:
        archive = _native.Archive(*source, program or "")
        if name := archive.program:
            graph, samples = f"models/{name}.json", f"data/sample_inputs/{name}.pt"
            pickled = {kind: f"data/{kind}/{name}.pt" for kind in ("weights", "constants")}
        else:  # PyTorch 2.6 or 2.7.
            graph, samples = "serialized_exported_program.json", "serialized_example_inputs.pt"
            pickled = {
                "weights": "serialized_state_dict.pt",
                "constants": "serialized_constants.pt",
            }

        copy.write_string("models/model.json", json.dumps(screened_graph(_json(archive, graph))))
        saved = archive.read(samples) if samples in archive else b""
        copy.write_bytes("data/sample_inputs/model.pt", screened_samples(saved))
        for kind, entry in pickled.items():
            if entry in archive:
                copy.write_bytes(
                    f"data/{kind}/model.pt", screened_weights(archive.read(entry), kind)
                )
            else:
                _copy_raw(archive, kind, copy)


def _json(archive: _native.Archive, entry: str) -> Any:
    return json.loads(archive.read(entry))


def _copy_raw(archive: _native.Archive, kind: str, copy: PT2ArchiveWriter) -> None:
    config = _json(archive, f"data/{kind}/{archive.program}_{kind}_config.json")["config"]
    for name, payload in config.items():
        require_quotable(name, kind)
        if payload["use_pickle"] is not False or not _RAW_FILE.fullmatch(payload["path_name"]):
            refuse(kind, f"{name} is a pickled object")
    copy.write_string(f"data/{kind}/model_{kind}_config.json", json.dumps({"config": config}))
    for file in {payload["path_name"] for payload in config.values()}:
        copy.write_bytes(f"data/{kind}/{file}", archive.read(f"data/{kind}/{file}"))
