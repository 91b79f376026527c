"""Checking Core ATen: pt2c as a whole process, and upstream's load and verify in a warm one"""

import statistics
from pathlib import Path

from converters import pt2c_program
from verifiers.subjects import archive_of, forms_of

from bench.table import Table
from bench.timing import process_seconds, seconds
from bench.workspace import Workspace

# Decomposition leaves it in, and both verifiers would reject it; upstream's would then stop early.
ALLOWED = "aten::_assert_tensor_metadata"


def load_and_verify(archive: Path) -> None:
    import torch
    from executorch.exir.verification.verifier import EXIRATenDialectVerifier

    allowed = [torch.ops.aten._assert_tensor_metadata.default]
    verifier = EXIRATenDialectVerifier(core_aten_ops_exception_list=allowed)
    verifier(torch.export.load(archive).graph_module)


def run(workspace: Workspace) -> None:
    table = Table({"pt2c (ms)": ".1f", "Upstream (ms)": ".0f", "Upstream / pt2c": ".0f"})
    for entry in workspace.models:
        forms_of(entry)
        archive = archive_of(entry, "decomposed")
        # The median leaves out the first call, which pays for imports and a cold page cache.
        theirs = statistics.median(seconds(load_and_verify, archive) for _ in range(3))
        command = [pt2c_program(), "check", str(archive), "--target", "core", "--allow", ALLOWED]
        ours = process_seconds(command, repeats=11)
        table.add(entry.name, 1e3 * ours, 1e3 * theirs, theirs / ours)
    table.add_geometric_mean()
