"""Judges pt2c ($PT2C) on random programs, and shrinks those that fail.

    python -m random_programs --count 5000
    python -m random_programs --seeds 17 204 --to onnx --shrink

The verdicts and the cache are those of judge.py.
"""

import argparse
import itertools
import sys
from collections import Counter
from collections.abc import Iterator

import catalog
from cache import Entry
from judge import show, show_causes, show_tally
from releases import Release
from verdicts import judge

from random_programs import GOALS, SUITE
from random_programs.scalar_kernels import agrees_only_with_scalar_kernels


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog=f"python -m {SUITE}",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--count", type=int, default=5000, help="of programs that can be judged (5000)")
    add("--first", type=int, default=0, metavar="SEED", help="where to start (0)")
    add("--seeds", type=int, nargs="+", metavar="SEED", help="only these programs")
    add("--fresh", action="store_true", help="export them again, after a change to the generator")
    add("--to", choices=GOALS, help="only this back end")
    add("--opset", type=int)
    add("--on", type=Release.parse, metavar="PACKAGE==VERSION", help="in that release; needs --to")
    add("--export-only", action="store_true", help="fill the cache and convert nothing")
    add("--shrink", action="store_true", help="print each failure as a few lines of Python")
    return parser.parse_args()


def exported(options: argparse.Namespace, skipped: Counter[str]) -> Iterator[Entry]:
    for seed in options.seeds or itertools.count(options.first):
        entry = Entry(SUITE, str(seed))
        if options.fresh:
            entry.forget()
        if why := catalog.prepare(entry):
            skipped[why.split(":")[0]] += 1
        else:
            yield entry


def main() -> int:
    options = parse_options()
    skipped: Counter[str] = Counter()
    entries = list(itertools.islice(exported(options, skipped), options.count))
    operators = {name for entry in entries for name in catalog.operators_in(entry.archive)}
    distinct = len({name.split(".")[0] for name in operators if name.startswith("aten::")})
    print(f"{len(entries)} programs, with {distinct} ATen operators; {skipped.total()} not counted")
    for why, count in skipped.most_common():
        print(f"{count:5}  {why}")

    status = 0
    for to in [] if options.export_only else [options.to] if options.to else GOALS:
        results = {}
        for entry in entries:
            results[entry] = verdict = judge(entry, to, opset=options.opset, on=options.on)
            if verdict.kind not in ("WRONG", "broken"):
                continue
            show(entry, verdict.kind, verdict, verbose=False)
            is_wrong = verdict.kind == "WRONG"
            if is_wrong and agrees_only_with_scalar_kernels(entry, to, options.opset):
                print("  It agrees with PyTorch's scalar kernels: PyTorch differs from itself.")
                continue
            status = 1
            if options.shrink:
                from random_programs.failures import smallest_failure

                print(smallest_failure(int(entry.name), to, options.opset, options.on), flush=True)
        show_causes(results)
        status |= show_tally(to, list(results.values())) < GOALS[to]
    return status


if __name__ == "__main__":
    sys.exit(main())
