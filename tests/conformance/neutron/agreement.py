"""Compares pt2c's partitions with upstream's."""

from functools import cache
from pathlib import Path
from typing import Any

from converters import ask_pt2c

from neutron import cases
from neutron.subjects import Subject

FORMS = ("exported", "edge")

# The cases on which upstream is wrong, by its defect. docs/neutron.md explains each.
DEFECTS: dict[str, tuple[str, ...]] = {
    "misses a no-op": ("alone/pad/past", "alone/mul_by_wrapping_one", "alone/add_per_channel"),
    "takes work for a no-op": (
        "alone/mul_by_wrapping_many",
        "alone/add_tiny",
        "alone/reordering_clone",
    ),
    "ignores requantisation": ("alone/requantising_view", "alone/requantising_relu"),
    "misses unequal quantisation": ("requantising/max_pool", "qdq/other_dtype"),
    "does not know the tensor overloads": ("qdq/tensor_overloads",),
    "takes a quantised constant for dynamic": ("conv/unfolded_weight",),
    "counts a repeated operand once": ("product/bmm_itself",),
    "does not check auxiliary nodes": ("view/after_float_activation",),
    "raises an exception": ("default_stride",),
}
DEFECT_OF = {case: defect for defect, names in DEFECTS.items() for case in names}


@cache
def partition(archive: Path) -> Any:
    return ask_pt2c("partition", archive, "--target=neutron")


def differences(subject: Subject, form: str, case: str | None = None) -> list[str]:
    """Between the nodes that both have, and between the groups of their operators."""
    theirs = subject.upstream()
    if "crash" in theirs:
        return [f"upstream raises {theirs['crash']}"]
    placement = theirs[form]
    if case and len(theirs["cases"]) > 1:
        origins = theirs["lowered_from"] if form == "edge" else {}
        own = theirs["cases"][case]
        placement = {
            name: tags for name, tags in placement.items() if origins.get(name, name) in own
        }
    # Of a refused linear layer, upstream may still take the transposition or a view.
    is_partial = any(None in tags and any(tags) for tags in placement.values())
    found, pairs = [], set()
    for node in partition(subject.archive(form))["nodes"]:
        tags = placement.get(node["name"])
        if tags is None or (node["is_qdq"] and is_partial):
            continue
        if all(tags) != (node["partition"] is not None):
            found.append(f"{node['name']}: upstream {tags}, pt2c {node['reason'] or 'NPU'}")
        elif all(tags) and not node["is_qdq"]:
            pairs.add((tags[-1], node["partition"]))
    if not len(pairs) == len(dict(pairs)) == len({ours for _, ours in pairs}):
        found.append(f"the partitions differ: {sorted(pairs)}")
    return found


def check_case(name: str) -> list[str]:
    subject = Subject(cases.graph_of(name))
    own = subject.upstream()["cases"][name]
    nodes = [node for node in partition(subject.archive())["nodes"] if node["name"] in own]
    is_on_npu = all(node["partition"] is not None for node in nodes if not node["is_qdq"])
    problems = []
    if is_on_npu != (name in cases.ON_NPU):
        problems.append("pt2c is on the other side of the constraint")
    for form in FORMS:
        found = differences(subject, form, name)
        if name not in DEFECT_OF:
            problems += [f"{form}: {each}" for each in found]
        elif not found and form == "exported":
            problems.append(f"upstream no longer has the defect: {DEFECT_OF[name]}")
    return problems


def check_model(name: str) -> tuple[str, list[str]]:
    """A line of figures, and the problems."""
    subject = Subject(name)
    problems = [f"{form}: {each}" for form in FORMS for each in differences(subject, form)]
    answer = partition(subject.archive())
    placement = subject.upstream().get("exported", {})
    # Lowering drops some, such as dropout.
    operators = [n for n in answer["nodes"] if not n["is_qdq"] and n["name"] in placement]
    delegated = sum(all(placement[node["name"]]) for node in operators)
    ours = sum(node["partition"] is not None for node in operators)
    if delegated <= len(operators) / 2:
        problems.append("upstream delegates too little for the comparison to show anything")
    figures = (
        f"of {len(operators)} operators upstream delegates {delegated} "
        f"and pt2c {ours}, in {len(answer['partitions'])} partitions"
    )
    return figures, problems
