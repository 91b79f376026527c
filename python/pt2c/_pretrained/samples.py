"""Turns the texts, images and sounds of `--calibrate` into files of tensors for `convert`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pt2c._pretrained import decoders
from pt2c._pretrained.inputs import Preprocessing, Tensors
from pt2c._pretrained.plan import Plan
from pt2c._pretrained.repository import Repository
from pt2c._pretrained.tracing import Graph

_TENSOR_FILES = ".npz", ".npy", ".safetensors"


@dataclass
class Samples:
    paths: list[Path]
    are_pixels: bool
    repository: Repository
    source: Preprocessing
    plan: Plan

    @cached_property
    def _model(self) -> Any:
        return self.repository.load(with_weights=True).requires_grad_(False)

    def _inputs(self, graphs: list[Graph], sample: Tensors) -> Tensors:
        """One file serves all methods. Of two inputs with one name, it has the first method's."""
        encoder = self.plan.encoder
        if encoder and graphs[-1] is not encoder:
            sample = decoders.with_answer(
                self._model, encoder.from_sample(sample), self.plan.context
            )
        inputs: Tensors = {}
        for graph in graphs:
            inputs |= {k: v for k, v in graph.from_sample(sample).items() if k not in inputs}
        return inputs

    def files_for(self, graphs: list[Graph], folder: Path) -> list[Path]:
        """Files that have tensors already pass through."""
        if self.are_pixels:
            return self.paths
        found: list[Path] = []
        for given in self.paths:
            files = sorted(given.iterdir()) if given.is_dir() else [given]
            own = [each for each in files if self.source.reads(each)]
            if not own or given.suffix.lower() in _TENSOR_FILES:
                found.append(given)
                continue
            for sample in (each for path in own for each in self.source.samples(path)):
                found.append(folder / f"sample-{len(found)}.npz")
                arrays: Any = {name: x.numpy() for name, x in self._inputs(graphs, sample).items()}
                np.savez(found[-1], **arrays)
        return found
