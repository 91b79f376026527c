"""Writes docs/diagnostics.md from the registry, data/diagnostics.txt."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs/diagnostics.md"
INTRODUCTION = """\
<!-- Generated from data/diagnostics.txt by tools/generate_diagnostics_page.py. -->
<!-- examples: fragment -->

# Diagnostics

A code keeps its meaning from release to release. `pt2c explain CODE` prints its entry, and
[checking](checking.md#levels) tells how to change its level.

| Code | Level | Meaning |
|---|---|---|
"""


class Entry(NamedTuple):
    code: str
    title: str
    explanation: str
    bad: str
    good: str


def entries() -> list[Entry]:
    found = []
    for text in (ROOT / "data/diagnostics.txt").read_text().split("\n== ")[1:]:
        parts = re.fullmatch(r"([EW]\d{4}) (.+?)\n(.+)\n-- bad\n(.+)\n-- good\n(.+)\n", text, re.S)
        if not parts:
            raise SystemExit(f"the entry of {text.split()[0]} lacks a part")
        found.append(Entry(*parts.groups()))
    return found


def row(entry: Entry) -> str:
    level = "warning" if entry.code.startswith("W") else "error"
    return f"| [{entry.code}](#{entry.code.lower()}) | {level} | {entry.title} |\n"


def example(label: str, code: str) -> str:
    return f"{label}:\n\n```{'sh' if code.startswith('pt2c ') else 'python'}\n{code}\n```\n"


def section(entry: Entry) -> str:
    examples = f"{example('Bad', entry.bad)}\n{example('Good', entry.good)}"
    return f"\n## {entry.code}\n\n**{entry.title}.**\n{entry.explanation}\n\n{examples}"


def page() -> str:
    return INTRODUCTION + "".join(map(row, entries())) + "".join(map(section, entries()))


if __name__ == "__main__":
    PAGE.write_text(page())
