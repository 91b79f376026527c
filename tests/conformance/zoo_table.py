#!/usr/bin/env python3
"""Judges the zoo for every target, and writes docs/models.md.

Upstream's verdicts take hours, so they are kept beside the archives, and only `--peer` adds any.
"""

import argparse
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import catalog
from cache import Entry, write_atomically
from on_device import judge_on
from verdicts import Verdict, judge

PAGE = Path(__file__).parents[2] / "docs/models.md"
TARGETS = {"onnx": "ONNX", "pte": "`.pte`", "tflite": "`.tflite`", "aimodel": "`.aimodel`"}
PEERS = {"onnx": "`torch.onnx.export`", "pte": "ExecuTorch's lowering"}
NOT_RUN = "not run"
KINDS = ["ok", "partial", "refused", "broken", "WRONG", NOT_RUN]
GPU = "`.tflite` on the GPU"
# The static architectures for images and text.
GPU_GROUPS = ("causal/", "text/", "image/", "timm/")
# Why there is nothing to judge, by what the error says. The last fits any.
OBSTACLES = {
    "another package": "It needs a package that the tests do not install",
    "ExportDiffers": "The exported program differs from the model",
    "GuardOnDataDependent": "`torch.export` fails where Python code depends on a tensor's values",
    "": "Exporting or saving fails in another way",
}

INTRODUCTION = """# Models

Which architectures convert, and then compute what eager PyTorch computes. Each is built from its
default configuration, with fewer layers, narrower layers and a smaller vocabulary, and with random
weights. A `dynamic` one is also run at another batch and length, and a `cached` one takes and gives
its keys and values. Of a vision-language model under
`in_parts`, the image encoder and the decoder are judged, without what joins them. PyTorch's
exporter and ExecuTorch's lowering to XNNPACK get the same archive; Hugging Face's exporters rewrite
the experts first. The static ones for images and text also run on LiteRT's GPU in float32, with
`--device gpu`; `partial` means right, with operators left on the CPU.
The totals count each architecture once, by its worst result in any group.
`make zoo ARGS="--peer onnx --peer pte"` writes this page.
"""


def cell(verdict: Verdict) -> str:
    """A refusal names its operator, or else its diagnostic."""
    cause = re.sub(r"torch\.ops\.(\w+)\.(\w+)[\w.]*", r"\1::\2", verdict.cause)
    why = re.search(r"\w+::[\w.]+", cause) or re.search(r"E\d{4}", cause)
    return f"refused: `{why[0]}`" if why and verdict.kind == "refused" else verdict.kind


def gpu_cell(entry: Entry) -> str:
    return cell(judge_on(entry, "litert-gpu")) if entry.name.startswith(GPU_GROUPS) else NOT_RUN


def peer_cell(entry: Entry, to: str, may_run: bool) -> str:
    kept = entry.archive.with_suffix(f".{to}-by-peer")
    if may_run and not kept.exists():
        write_atomically(kept, cell(judge(entry, to, peer=True)).encode())
    return kept.read_text() if kept.exists() else NOT_RUN


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def obstacles(skipped: dict[str, str]) -> str:
    names = defaultdict(list)
    for name, error in skipped.items():
        names[next(why for mark, why in OBSTACLES.items() if mark in error)].append(name)
    return table(["Why", "Architectures"], [[why, ", ".join(each)] for why, each in names.items()])


def tally(cells: dict[str, str]) -> Counter[str]:
    """Counts each architecture once, by its worst verdict in any group."""
    verdicts = defaultdict(set)
    for name, verdict in cells.items():
        verdicts[name.split("/")[1]].add(verdict.split(":")[0].replace("mispredicted", "partial"))
    return Counter(
        max(own - {NOT_RUN}, key=KINDS.index, default=NOT_RUN) for own in verdicts.values()
    )


def page(rows: dict[str, list[str]], skipped: dict[str, str]) -> str:
    titles = [*TARGETS.values(), GPU, *PEERS.values()]
    tallies = [tally({name: row[i] for name, row in rows.items()}) for i in range(len(titles))]
    count = tallies[0].total()
    shown = [i for i, each in enumerate(tallies) if each[NOT_RUN] < count]
    summary = [[titles[i], *(str(tallies[i][kind]) for kind in KINDS)] for i in shown]
    parts = [INTRODUCTION, table([f"Of {count}", *KINDS], summary)]
    for group in dict.fromkeys(name.split("/")[0] for name in rows):
        own = [
            [name.split("/")[1], *(row[i] for i in shown)]
            for name, row in rows.items()
            if name.startswith(f"{group}/")
        ]
        parts += [f"## {group}\n", table(["Architecture", *(titles[i] for i in shown)], own)]
    return "\n".join([*parts, "## Not judged\n", obstacles(skipped)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", choices=PEERS, action="append", default=[], help="run it too")
    options = parser.parse_args()
    rows, skipped = {}, {}
    for entry in catalog.entries("zoo"):
        if error := catalog.prepare(entry):
            skipped[entry.name] = error
            continue
        ours = [cell(judge(entry, to)) for to in TARGETS] + [gpu_cell(entry)]
        rows[entry.name] = ours + [peer_cell(entry, to, to in options.peer) for to in PEERS]
        if set(ours) - {"ok", NOT_RUN}:
            print(entry.name, *ours, flush=True)
    PAGE.write_text(page(rows, skipped))
    return int(any({"WRONG", "broken"} & set(row[: len(TARGETS) + 1]) for row in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
