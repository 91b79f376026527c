#!/usr/bin/env python3
"""Converts a suite with pt2c ($PT2C), or with PyTorch's own tools, and checks the results.

    judge.py models --opset 17
    judge.py opinfo --dtype float32,int64 --picks 5 --only 'pool|conv' --to pte
    judge.py opinfo --variant dynamic --uses 'aten::roll' --cached

Verdicts:
    ok        the runtime computes what eager PyTorch computes
    refused   the converter said no
    broken    the converter crashed, or wrote a model that the runtime rejects
    WRONG     the model runs and gives other results
    skipped   PyTorch gives no archive to judge

Archives are exported once, into ~/.cache/pt2c-acceptance ($ACCEPTANCE_CACHE). State across calls
is not checked here.
"""

import argparse
import re
import shutil
import sys
from collections import Counter, defaultdict

import catalog
from cache import Entry
from converters import TARGETS, pt2c_program
from expectations import Expectations, Results
from releases import Release
from verdicts import Verdict, judge


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suite", choices=catalog.SUITES)

    add = parser.add_argument_group("subjects").add_argument
    add("--only", type=re.compile, default="", metavar="REGEX", help="by name")
    add("--uses", type=re.compile, metavar="REGEX", help="by operator, such as aten::add.Tensor")
    add("--cached", action="store_true", help="only those already exported")
    add("--fresh", action="store_true", help="export them again, after a change to the suite")
    add("--dtype", default="float32", help="opinfo: dtypes, with commas between (float32)")
    add("--picks", type=int, default=2, help="opinfo: samples of each operator (2)")
    add("--seed", type=int, default=0, help="opinfo: which samples (0)")
    add("--variant", choices=catalog.VARIANTS, default="plain", help="opinfo: how they are varied")

    add = parser.add_argument_group("conversion").add_argument
    add("--to", choices=TARGETS, default="onnx")
    add("--opset", type=int)
    add("--on", type=Release.parse, metavar="RELEASE", help="such as executorch==1.5.1,mmap,cache")
    add("--peer", action="store_true", help="convert with PyTorch's own tools")
    add("--export-only", action="store_true", help="fill the cache and convert nothing")

    add = parser.add_argument_group("results").add_argument
    add("--all", action="store_true", help="also list the subjects that are ok or skipped")
    add("--verbose", "-v", action="store_true", help="print whole messages")
    add("--by-cause", action="store_true", help="group refusals by their first diagnostic")
    add("--at-least", type=float, default=100, metavar="PERCENT", help="that must be ok (100)")
    add("--expect", action="store_true", help="hold refusals to expected_refusals/ instead")
    add("--update", action="store_true", help="rewrite expected_refusals/ for these subjects")

    options = parser.parse_args()
    if (options.expect or options.update) and (options.peer or options.opset):
        parser.error("expected refusals are those of pt2c at its default opset")
    if not (options.peer or options.export_only or shutil.which(pt2c_program())):
        parser.error(f"no program at {pt2c_program()}: build it, or set PT2C")
    return options


def select(options: argparse.Namespace) -> list[Entry]:
    if options.suite == "opinfo":
        entries = [
            entry
            for dtype in options.dtype.split(",")
            for entry in catalog.opinfo_entries(dtype, options.picks, options.seed, options.variant)
        ]
    else:
        entries = catalog.entries(options.suite)
    entries = [entry for entry in entries if options.only.search(entry.name)]
    if options.cached:
        entries = [entry for entry in entries if entry.is_cached()]
    if options.uses:
        for entry in entries:
            catalog.prepare(entry)
        entries = catalog.using(options.uses, entries)
    return entries


def show(entry: Entry, label: str, verdict: Verdict, verbose: bool) -> None:
    print(f"{label:8} {entry.name}  {verdict.cause[:240]}".rstrip())
    if not verdict.passed and verdict.kind != "skipped":
        print(f"{'':8} {entry.archive}")
    if verbose and verdict.detail:
        print(verdict.detail.rstrip())
    sys.stdout.flush()


def show_causes(results: Results) -> None:
    names = defaultdict(list)
    for entry, verdict in results.items():
        if verdict.kind == "refused":
            names[verdict.cause].append(entry.name)
    for cause, group in sorted(names.items(), key=lambda item: (-len(item[1]), item[0])):
        print(f"{len(group):5}  {cause[:240]}  [{group[0]}]")


def show_tally(title: str, verdicts: list[Verdict]) -> float:
    """Returns the percentage that is ok."""
    tally = Counter(verdict.kind for verdict in verdicts)
    total, passed = tally.total() - tally["skipped"], tally["ok"]
    share = 100 * passed / total if total else 0
    rest = ", ".join(f"{tally[kind]} {kind}" for kind in ("WRONG", "broken", "refused", "skipped"))
    print(f"{title}: {passed}/{total} ok ({share:.1f}%); {rest}")
    return share


def show_tallies(results: Results) -> float:
    """One line for each dtype of OpInfo. Returns the lowest percentage."""
    groups = defaultdict(list)
    for entry, verdict in results.items():
        groups[entry.name.split("/")[1] if entry.suite == "opinfo" else entry.suite].append(verdict)
    return min(show_tally(title, verdicts) for title, verdicts in groups.items())


def export_only(entries: list[Entry], list_skipped: bool) -> None:
    skipped = 0
    for entry in entries:
        if why := catalog.prepare(entry):
            skipped += 1
            if list_skipped:
                show(entry, "skipped", Verdict("skipped", why), verbose=False)
    print(f"{len(entries) - skipped} exported, {skipped} skipped")


def main() -> int:
    options = parse_options()
    entries = select(options)
    if not entries:
        print("no subject matches", file=sys.stderr)
        return 2
    if options.fresh:
        for entry in entries:
            entry.forget()
    if options.export_only:
        export_only(entries, options.all)
        return 0

    expectations = Expectations(options.to)
    hide_refusals = options.by_cause or options.expect or options.update
    listed = {"WRONG", "broken"} | (set() if hide_refusals else {"refused"})
    results: Results = {}
    surprises = 0
    for entry in entries:
        results[entry] = verdict = judge(entry, options.to, options.peer, options.opset, options.on)
        surprise = options.expect and not options.update and expectations.surprise(entry, verdict)
        surprises += bool(surprise)
        if surprise or options.all or verdict.kind in listed:
            show(entry, f"{surprise}:" if surprise else verdict.kind, verdict, options.verbose)

    if options.by_cause:
        show_causes(results)
    share = show_tallies(results)
    if options.update:
        expectations.update(results, options.picks)
    kinds = {verdict.kind for verdict in results.values()}
    if kinds & {"WRONG", "broken"} or kinds == {"skipped"}:
        return 1
    return int(surprises > 0 if options.expect or options.update else share < options.at_least)


if __name__ == "__main__":
    sys.exit(main())
