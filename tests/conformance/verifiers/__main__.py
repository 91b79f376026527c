"""Compares `pt2c check` ($PT2C) with upstream's verifiers, whose verdicts are cached."""

import argparse
import re
import sys

import catalog

from verifiers import agreement, operators
from verifiers.damaged import damaged_programs
from verifiers.subjects import forms_of

SUITES = {
    "models": lambda only: agreement.compare_verdicts(
        [form for m in catalog.entries("models") if only.search(m.name) for form in forms_of(m)]
    ),
    "damaged": lambda only: agreement.compare_verdicts(
        [subject for subject in damaged_programs() if only.search(subject.name)]
    ),
    "dtypes": lambda only: agreement.compare_dtypes(
        [name for name in operators.edge_operators() if only.search(name)]
    ),
    "out-variants": lambda only: agreement.compare_out_variants(),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m verifiers", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES)} (all)")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(sorted(unknown))}")
    status = 0
    for suite in options.suites or SUITES:
        tally = SUITES[suite](options.only)
        print(
            f"{suite}: {tally.compared} verdicts, {tally.rejected_by_both} rejections by both, "
            f"{tally.known.total()} documented differences, {len(tally.unexpected)} others",
            *(f"{count:5}  {', '.join(cause)}" for cause, count in tally.known.items()),
            *tally.unexpected,
            sep="\n",
            flush=True,
        )
        status |= bool(tally.unexpected)
    return status


if __name__ == "__main__":
    sys.exit(main())
