"""Has PyTorch load an archive."""

import importlib
import io
import os
import tempfile
from pathlib import Path

import torch
from torch.export import ExportedProgram

# Unlike torch.export.load, it takes a program of any name, and says why it fails.
from torch.export.pt2_archive._package import load_pt2

from pt2c._source import Source
from pt2c._verify.screen import write_screened
from pt2c._verify.text import first_line
from pt2c.errors import Error
from pt2c.results import Summary

# An archive that calls an operator of one of these domains loads only after this import.
_DEFINED_BY = {
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed",
    "torchvision": "torchvision",
}


def _load_screened(model: Source, name: str | None) -> ExportedProgram:
    with tempfile.TemporaryDirectory(prefix="pt2c-") as folder:
        copy = Path(folder, "screened.pt2")
        write_screened(model, name, copy)
        return load_pt2(copy).exported_programs["model"]


def _load_trusted(model: Source, name: str | None) -> ExportedProgram:
    file = os.fspath(model) if isinstance(model, str | os.PathLike) else io.BytesIO(model)
    try:
        programs = load_pt2(file).exported_programs
    except RuntimeError as error:
        try:
            return torch.export.load(file)  # An archive of PyTorch 2.6 or 2.7.
        except Exception:
            raise error from None
    return programs[name] if name else next(iter(programs.values()))


def load_program(model: Source, summary: Summary, name: str | None, trust: bool) -> ExportedProgram:
    if isinstance(model, ExportedProgram):
        return model
    try:
        for domain in {op.partition("::")[0] for op in summary.operators} & _DEFINED_BY.keys():
            importlib.import_module(_DEFINED_BY[domain])
        return _load_trusted(model, name) if trust else _load_screened(model, name)
    except Error:
        raise
    except Exception as error:
        raise Error(
            f"PyTorch cannot load the archive: {first_line(error.__cause__ or error)}",
            "if it has custom operators or types, name the module that defines them with --import",
        ) from error
