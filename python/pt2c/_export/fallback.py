"""Has PyTorch decompose the operators that pt2c has no rule for, and no others."""

from pathlib import Path
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch.export import ExportedProgram

from pt2c._api import check
from pt2c._source import save_program
from pt2c.errors import DoesNotFitError
from pt2c.results import CheckResult


def _name_of(op: Any) -> str:
    """As pt2c spells it."""
    return str(op.name()).removesuffix(".default")


def _decompositions(result: CheckResult) -> dict[Any, Any]:
    missing = {each.op for each in result.unsupported if each.kind in ("no_rule", "unknown")}
    # Decomposing turns an operator that works in place into its functional variant first.
    for base, dot, overload in [name.partition(".") for name in missing]:
        missing.add(base.removesuffix("_") + dot + overload)
    tables = decomposition_table | dict(torch.export.default_decompositions().items())
    return {op: rule for op, rule in tables.items() if _name_of(op) in missing}


def make_convertible(
    program: ExportedProgram, folder: Path, target: str, settings: dict[str, Any]
) -> tuple[ExportedProgram, Path, list[str]]:
    """Gives the program, its archive in `folder`, and the warnings for the user."""
    archive = save_program(program, folder)
    result = first = check(archive, target, **settings)
    decomposed: dict[Any, Any] = {}
    while not result.ok:
        more = _decompositions(result)
        if more.keys() <= decomposed.keys():
            raise _refusal(first, decomposed)
        decomposed |= more
        try:
            program = program.run_decompositions(decomposed)
            archive = save_program(program, folder)
        except Exception as error:
            raise _refusal(first, decomposed) from error
        result = check(archive, target, **settings)
    remarks = [str(each) for each in result.diagnostics]
    if decomposed:
        remarks.append(f"pt2c has no rule for {_listed(decomposed)}, so PyTorch decomposed it")
    return program, archive, remarks


def _listed(decomposed: dict[Any, Any]) -> str:
    return ", ".join(sorted(map(_name_of, decomposed)))


def _refusal(result: CheckResult, decomposed: dict[Any, Any]) -> DoesNotFitError:
    tried = f", even with PyTorch's decomposition of {_listed(decomposed)}" if decomposed else ""
    return DoesNotFitError(f"the model cannot be converted{tried}", diagnostics=result.diagnostics)
