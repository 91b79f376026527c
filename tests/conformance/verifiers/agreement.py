"""Compares pt2c's answers with upstream's."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from converters import ask_pt2c

from verifiers import operators
from verifiers.subjects import Judged

DIALECTS = ("aten", "core", "edge")

# The damages on which verdicts may differ, in which dialects, and the codes that pt2c then gives.
# docs/checking.md says why.
DIFFERENCES = {
    ("string_for_tensor", "aten"): ["E0103"],
    ("string_for_tensor", "core"): ["E0103"],
    ("weight_of_another_rank", "aten"): ["E0105"],
    ("weight_of_another_rank", "core"): ["E0105"],
    ("weight_of_another_rank", "edge"): ["E0105"],
    ("missing_input_spec", "edge"): ["E0105"],
    ("missing_output_spec", "edge"): ["E0105"],
    ("misnamed_input", "edge"): ["E0105"],
    ("missing_weight", "edge"): ["E0105"],
    ("scalar_for_tensor", "edge"): ["E0207"],
    ("result_of_another_dtype", "edge"): ["E0207"],
    ("exempt_operator", "core"): ["E0204"],
    ("exempt_operator", "edge"): [],
}


@dataclass
class Tally:
    compared: int = 0
    rejected_by_both: int = 0
    known: Counter[tuple[str, str]] = field(default_factory=Counter)
    unexpected: list[str] = field(default_factory=list)


def _errors(subject: Judged) -> list[Any]:
    targets = [f"--target={dialect}" for dialect in DIALECTS]
    # Upstream rejects another dialect's overloads, of which pt2c only warns by default.
    found = ask_pt2c("check", subject.archive, *targets, "--deny", "W0208")["diagnostics"]
    return [each for each in found if each["severity"] == "error"]


def compare_verdicts(subjects: list[Judged]) -> Tally:
    tally = Tally()
    for subject in subjects:
        errors = _errors(subject)
        damage = [*subject.name.split("-"), "", ""][2]
        for dialect, theirs in subject.objections.items():
            ours = {each["code"]: each["message"] for each in errors if each["target"] == dialect}
            tally.compared += 1
            if bool(ours) == bool(theirs):
                tally.rejected_by_both += bool(ours)
            elif list(ours) == DIFFERENCES.get((damage, dialect)):
                tally.known[damage, dialect] += 1
            else:
                tally.unexpected.append(f"{subject.name}, {dialect}: {ours=}, {theirs=}")
    return tally


def compare_dtypes(names: list[str]) -> Tally:
    tally = Tally()
    for name in names:
        theirs = operators.dtype_verdicts(name)
        # Edge bans a few operators that edge.yaml has rows for.
        found = ask_pt2c("check", operators.dtype_archive(name), "--target=edge", "--allow", name)
        errors = [each for each in found["diagnostics"] if each["severity"] == "error"]
        ours = {node for each in errors if each["code"] == "E0207" for node in each["nodes"]}
        tally.compared += theirs["count"]
        tally.rejected_by_both += len(ours & set(theirs["rejected"]))
        tally.unexpected += [each["message"] for each in errors if each["code"] != "E0207"]
        tally.unexpected += [f"{name} of {node}" for node in sorted(ours ^ set(theirs["rejected"]))]
    return tally


def compare_out_variants() -> Tally:
    ours = {each["op"]: each["out_variant"] for each in ask_pt2c("ops")["operators"]}
    tally = Tally()
    for name, theirs in operators.out_variants().items():
        if name == theirs:
            continue  # It is an out variant itself.
        mine = ours.get(name)
        tally.compared += 1
        tally.rejected_by_both += mine is None and theirs is None
        if mine != theirs:
            tally.unexpected.append(f"{name}: ours is {mine}, upstream's is {theirs}")
    return tally
