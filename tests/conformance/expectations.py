"""The refusals that are expected, so that a new one fails the suite, and so does a stale one.

Each line of expected_refusals/TARGET.tsv is a key, a tab and the reason. A key is SUITE/SUBJECT,
or the start of that up to a slash: `opinfo/special.zeta` covers the operator in every dtype. A key
such as `error[E0307]` covers each refusal with that code.
"""

from collections import defaultdict
from pathlib import Path

from cache import Entry
from verdicts import Verdict

HEADER = (
    "# Subject or operator, a tab, and why pt2c refuses it. `judge.py --update` rewrites this.\n"
)

Results = dict[Entry, Verdict]


def _keys(entry: Entry) -> list[str]:
    """Every key that covers the entry, the widest first."""
    parts = [entry.suite, *entry.name.split("/")]
    return ["/".join(parts[:n]) for n in range(2, len(parts) + 1)]


class Expectations:
    def __init__(self, target: str) -> None:
        self.path = Path(__file__).with_name("expected_refusals") / f"{target.split('.')[-1]}.tsv"
        lines = [line for line in self.path.read_text().splitlines() if line and line[0] != "#"]
        self.reasons = {key: why for key, _, why in (line.partition("\t") for line in lines)}

    def _covers(self, entry: Entry) -> bool:
        return any(key in self.reasons for key in _keys(entry))

    def _is_expected(self, entry: Entry, refusal: Verdict) -> bool:
        return self._covers(entry) or refusal.cause.partition(":")[0] in self.reasons

    def surprise(self, entry: Entry, verdict: Verdict) -> str | None:
        if verdict.kind == "refused" and not self._is_expected(entry, verdict):
            return "unexpected refusal"
        if verdict.passed and self._covers(entry):
            return "unexpected pass"
        return None

    def update(self, results: Results, picks: int) -> None:
        """Rewrites the lines about these results, and keeps the others."""
        covered: dict[str, list[Verdict]] = defaultdict(list)
        for entry, verdict in results.items():
            for key in _keys(entry):
                covered[key].append(verdict)

        def restate(key: str) -> None:
            judged = [verdict for verdict in covered[key] if verdict.kind != "skipped"]
            if any(verdict.kind != "refused" for verdict in judged):
                self.reasons.pop(key, None)
            elif judged:
                self.reasons[key] = judged[0].cause

        for key in list(self.reasons):
            restate(key)
        for entry, verdict in results.items():
            if verdict.kind != "refused" or self._is_expected(entry, verdict):
                continue
            # One line for an operator in a dtype, where all its samples are refused.
            if entry.suite == "opinfo" and len(covered[_keys(entry)[-2]]) == picks:
                restate(_keys(entry)[-2])
            if not self._covers(entry):
                restate(_keys(entry)[-1])
        lines = (f"{key}\t{why}\n" for key, why in sorted(self.reasons.items()))
        self.path.write_text(HEADER + "".join(lines))
