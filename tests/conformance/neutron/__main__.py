"""Checks `pt2c partition` ($PT2C) and quantised conversions. What PyTorch says is cached."""

import argparse
import re
import sys
from collections.abc import Iterator

import torch

from neutron import agreement, cases, conversion, models, no_ops

Only = re.Pattern[str]


def _cases(only: Only) -> Iterator[str]:
    names = [name for name in cases.CASES if only.search(name)]
    for name in names:
        yield from (f"{name}: {each}" for each in agreement.check_case(name))
    known = sum(name in agreement.DEFECT_OF for name in names)
    print(f"{len(names)} cases, of which {known} show a documented defect of upstream's")


def _models(only: Only) -> Iterator[str]:
    for name in filter(only.search, models.MODELS):
        figures, problems = agreement.check_model(name)
        print(f"{name}: {figures}", flush=True)
        yield from problems


def _no_ops(_: Only) -> Iterator[str]:
    total = 0
    for batch in range(no_ops.BATCHES):
        count, wrong = no_ops.check_batch(batch)
        total += count
        yield from wrong
    print(f"{no_ops.BATCHES * no_ops.NODES_IN_BATCH} random nodes, of which {total} are no-ops")


def _conversions(only: Only) -> Iterator[str]:
    for name in filter(only.search, models.MODELS):
        for suffix in (".onnx", ".pte"):
            figures, problems = conversion.check_model(name, suffix)
            print(f"{name}{suffix}: {figures}", flush=True)
            yield from problems


SUITES = {"cases": _cases, "models": _models, "no-ops": _no_ops, "conversions": _conversions}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m neutron", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)} (all)")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(sorted(unknown))}")
    torch.set_num_threads(1)
    problems = 0
    for suite in options.suites or SUITES:
        for problem in SUITES[suite](options.only):
            print(f"  WRONG {problem}", flush=True)
            problems += 1
    print(f"neutron: {problems} problems")
    return int(problems > 0)


if __name__ == "__main__":
    sys.exit(main())
