"""An input that `--image` has made uint8 pixels with the channels last."""

from dataclasses import dataclass
from typing import Any

import torch

MARK = "pt2c.image"


@dataclass(frozen=True)
class ImageInput:
    position: int
    mean: torch.Tensor
    std: torch.Tensor

    @staticmethod
    def parse(mark: str) -> "ImageInput":
        """From text such as `input=0 mean=0.5 std=0.2,0.2,0.3`."""
        fields = dict(each.split("=") for each in mark.split())
        mean, std = (torch.tensor([*map(float, fields[k].split(","))]) for k in ("mean", "std"))
        return ImageInput(int(fields["input"]), mean, std)

    def as_pixels(self, inputs: list[Any]) -> list[Any]:
        """With the nearest pixels to its floats."""
        values = inputs[self.position].float().movedim(1, -1) * self.std + self.mean
        return self._with(inputs, (values * 255).round().clamp(0, 255).to(torch.uint8))

    def rounded(self, inputs: list[Any]) -> list[Any]:
        """With the floats that those pixels stand for."""
        values = (self.as_pixels(inputs)[self.position] / 255 - self.mean) / self.std
        return self._with(inputs, values.movedim(-1, 1).contiguous().to(inputs[self.position]))

    def original_axis(self, position: int, axis: int) -> int:
        return (0, 2, 3, 1)[axis] if position == self.position else axis

    def _with(self, inputs: list[Any], value: torch.Tensor) -> list[Any]:
        return [value if i == self.position else each for i, each in enumerate(inputs)]
