"""Partitioning for Neutron: pt2c as a whole process, and upstream's pipeline in a warm one"""

from pathlib import Path

import torch
from converters import pt2c_program
from neutron import models, upstream
from neutron.subjects import Subject

from bench.table import Table
from bench.timing import process_seconds, seconds
from bench.workspace import Workspace


def load_lower_and_partition(archive: Path) -> None:
    upstream.Pipeline(torch.export.load(archive)).partition()


def run(workspace: Workspace) -> None:
    names = [name for name in models.MODELS if workspace.only.search(name)]
    if not names:
        return
    load_lower_and_partition(Subject("unet").archive())  # Pays for imports and caches.
    table = Table({"pt2c (ms)": ".1f", "Upstream (ms)": ".0f", "Upstream / pt2c": ".0f"})
    for name in names:
        archive = Subject(name).archive()
        command = [pt2c_program(), "partition", str(archive), "--target", "neutron"]
        ours = process_seconds(command, repeats=11)
        theirs = seconds(load_lower_and_partition, archive)
        table.add(name, 1e3 * ours, 1e3 * theirs, theirs / ours)
    table.add_geometric_mean()
