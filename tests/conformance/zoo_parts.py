"""Vision-language models that `torch.export` takes only in parts: an image encoder and a decoder.

The encoder is prepared as transformers' own exporter prepares it.
"""

import contextlib
import inspect
import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from transformers.exporters import exporter_dynamo  # noqa: F401  It registers the patches.
from transformers.exporters.utils import apply_patches, precompute_export_inputs
from zoo_inputs import pixels

ROWS, COLUMNS = 4, 8
PATCHES = ROWS * COLUMNS


class Parts(nn.Module):
    def __init__(self, encoder: nn.Module, decoder: nn.Module, inputs: dict[str, Any]) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder
        self.names = [name for name, value in inputs.items() if torch.is_tensor(value)]
        self.constants = {name: value for name, value in inputs.items() if name not in self.names}

    def forward(self, ids: torch.Tensor, *args: torch.Tensor) -> tuple[torch.Tensor, ...]:
        is_traced = torch.compiler.is_exporting()
        with apply_patches("dynamo") if is_traced else contextlib.nullcontext():
            seen = self.encoder(**dict(zip(self.names, args, strict=True)), **self.constants)
        return seen if torch.is_tensor(seen) else seen[0], self.decoder(input_ids=ids)[0]


def _layouts(encoder: Any) -> Iterator[torch.Tensor]:
    """The ways in which encoders take an image: whole, or cut into patches."""
    yield pixels(encoder.config)
    weights = (each for each in encoder.parameters() if each.dim() > 1 and each[0].numel() % 3 == 0)
    patch = next(weights)[0]
    yield torch.randn(PATCHES, patch.numel())
    yield torch.randn(1, PATCHES, patch.numel())
    yield torch.randn(1, *patch.shape[:-1], PATCHES * patch.shape[-1])
    yield torch.randn(PATCHES, *patch.shape)
    yield torch.randn(1, PATCHES, *patch.shape)
    side = 2 * math.isqrt(patch.numel() // 3)  # Four patches, with the channels last.
    yield torch.randn(PATCHES, side, side, 3)


def encoder_inputs(encoder: Any) -> dict[str, Any]:
    first, *others = inspect.signature(encoder.forward).parameters
    grid, plane = torch.tensor([[1, ROWS, COLUMNS]]), torch.tensor([[ROWS, COLUMNS]])
    geometry = dict.fromkeys(("grid_thw", "image_grid_thw"), grid)
    geometry |= dict.fromkeys(("target_sizes", "spatial_shapes", "image_grid_hw"), plane)
    geometry |= {"merge_sizes": torch.tensor([2]), "pixel_attention_mask": torch.ones(1, PATCHES)}
    failures = []
    for image in _layouts(encoder):
        inputs = {first: image} | {name: geometry[name] for name in others if name in geometry}
        try:
            encoder(**inputs)
        except (RuntimeError, ValueError, IndexError) as error:
            failures.append(error)
            continue
        precompute_export_inputs(encoder, inputs)
        return inputs
    raise ValueError(f"no layout of the image fits: {failures}")
