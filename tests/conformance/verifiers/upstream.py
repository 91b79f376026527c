"""The forms of a program, and what upstream's verifiers say of each."""

import contextlib
import io
import logging
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from executorch import exir
from executorch.exir.verification.verifier import EXIRATenDialectVerifier, EXIREdgeDialectVerifier
from torch._export.verifier import Verifier
from torch.export import ExportedProgram

VERIFIERS: dict[str, Callable[[ExportedProgram], object]] = {
    "aten": lambda program: Verifier().check(program),
    "core": lambda program: EXIRATenDialectVerifier()(program.graph_module),
    "edge": lambda program: EXIREdgeDialectVerifier()(program),
}


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


def _decomposed(program: ExportedProgram) -> ExportedProgram:
    try:
        return program.run_decompositions()
    except ValueError:
        # Decomposed attention has other strides, of which GPT-2's next view cannot be taken.
        for node in program.graph.find_nodes(
            op="call_function", target=torch.ops.aten.view.default
        ):
            node.target = torch.ops.aten.reshape.default
        program.graph_module.recompile()
        return program.run_decompositions()


def next_form(program: ExportedProgram, form: str) -> ExportedProgram:
    """`program` has an earlier form than this one."""
    if form == "functional":
        return program.run_decompositions({})
    if form == "decomposed":
        return _decomposed(program)
    if form == "edge":
        unverified = exir.EdgeCompileConfig(_check_ir_validity=False)
        return exir.to_edge(program, compile_config=unverified).exported_program()
    return program


def save(program: ExportedProgram, form: str, path: Path) -> None:
    (exir.save if form == "edge" else torch.export.save)(program, path)


def _summary(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error.__cause__ or error).split())[:200]}"


def objections(program: ExportedProgram) -> dict[str, str]:
    """For each dialect, why upstream rejects the program, or nothing."""
    found = dict.fromkeys(VERIFIERS, "")
    for dialect, verify in VERIFIERS.items():
        try:
            verify(program)
        except Exception as error:
            found[dialect] = _summary(error)
    return found


def objections_to_archive(path: Path, form: str) -> dict[str, str]:
    """What upstream cannot load, it rejects in every dialect."""
    try:
        program = (exir.load if form == "edge" else torch.export.load)(path)
    except Exception as error:
        return dict.fromkeys(VERIFIERS, _summary(error))
    return objections(program)
