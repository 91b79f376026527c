"""Reads templates.txt, whose first lines give its syntax."""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path

_CHOICE = re.compile(r"(?<!\\)<((?:\\.|[^\\<>])*)>")
_BAR = re.compile(r"(?<!\\)\|")


@dataclass(eq=False)
class Family:
    name: str
    templates: list[str] = field(default_factory=list)

    def draw(self, rng: random.Random) -> str:
        """A template with its choices made, and its fields still open."""
        template = rng.choice(self.templates)
        return _CHOICE.sub(lambda m: rng.choice(_BAR.split(m[1])), template).replace("\\", "")


def _read() -> dict[Family, int]:
    weights: dict[Family, int] = {}
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if heading := re.fullmatch(r"\[(\w+) (\d+)\]", line):
            family = Family(heading[1])
            weights[family] = int(heading[2])
        elif line and not line.startswith("#"):
            family.templates.append(line)
    return weights


FAMILIES = _read()
