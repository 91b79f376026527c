"""Turns texts, images and sound into a model's inputs, by its own tokenizer or processor."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pt2c._pretrained.repository import Repository
from pt2c.errors import Error

Tensors = dict[str, torch.Tensor]

TEXT, IMAGE = "input_ids", "pixel_values"
SOUND = "input_features", "input_values"
_EXAMPLE_TEXTS = "The train to the coast leaves at nine, and we should not miss it.", "It rains."
_SUFFIXES = {TEXT: (".txt", ".md"), IMAGE: (".jpg", ".jpeg", ".png")}


def _read_text(path: Path) -> str:
    data = path.read_bytes()
    has_wide_mark = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    return data.decode("utf-16" if has_wide_mark else "utf-8-sig").replace("\r\n", "\n")


def _read_sound(path: Path, wanted_rate: int) -> Any:
    from scipy import signal
    from scipy.io import wavfile

    rate, samples = wavfile.read(path)
    if samples.dtype.kind != "f":
        limits = np.iinfo(samples.dtype)
        samples = (samples - float(limits.min)) / (limits.max - limits.min + 1.0) * 2 - 1
    mono = samples.reshape(len(samples), -1).mean(1)
    return signal.resample_poly(mono, wanted_rate, rate).astype(np.float32)


class Preprocessing:
    def __init__(self, repository: Repository, model: Any, context: int) -> None:
        self.kind: str = model.main_input_name
        if self.kind not in (TEXT, IMAGE, *SOUND):
            raise Error(
                f"pt2c cannot make an example of the input {self.kind} of {repository.name}",
                "export the model with torch.export, and give the archive to `pt2c convert`",
            )
        self._tokenizer, self._context = repository.tokenizer, context
        self.processor = None if self.kind == TEXT else repository.preprocessor(self.kind)
        self._parameters = set(inspect.signature(model.forward).parameters)
        self._vocabulary = getattr(model.config.get_text_config(), "vocab_size", 0)

    def _inputs(self, items: list[Any]) -> Tensors:
        if self.processor is None:
            pads = len(items) > 1
            options = {"padding": pads, "truncation": True, "max_length": self._context}
            made = self._tokenizer(items, **options, return_tensors="pt")
        elif self.kind == IMAGE:
            made = self.processor(images=items, return_tensors="pt")
        else:
            rate = self.processor.sampling_rate
            made = self.processor(items, sampling_rate=rate, return_tensors="pt")
        return {name: x for name, x in made.items() if name in self._parameters}

    def example(self, batch: int, seed: int = 0) -> Tensors:
        random = np.random.default_rng(seed)
        if self.kind == TEXT and self._tokenizer is None:
            ids = torch.as_tensor(random.integers(self._vocabulary, size=(batch, 9 - seed)))
            return {TEXT: ids, "attention_mask": torch.ones_like(ids)}
        if self.kind == TEXT:
            return self._inputs([_EXAMPLE_TEXTS[(seed + i) % 2] for i in range(batch)])
        if self.kind == IMAGE:
            from PIL import Image

            coarse = random.integers(256, size=(batch, 8, 8, 3), dtype=np.uint8)
            return self._inputs([Image.fromarray(each).resize((256, 256)) for each in coarse])
        return self._inputs(list(random.normal(0, 0.1, (batch, 16000 + 800 * seed)).astype("f")))

    def reads(self, path: Path) -> bool:
        return path.suffix.lower() in _SUFFIXES.get(self.kind, (".wav",))

    def samples(self, path: Path) -> Iterator[Tensors]:
        """A text file has a sample in each paragraph."""
        try:
            if self.kind == IMAGE:
                from PIL import Image, ImageOps

                items: list[Any] = [ImageOps.exif_transpose(Image.open(path)).convert("RGB")]
            elif self.processor is not None:
                items = [_read_sound(path, self.processor.sampling_rate)]
            elif self._tokenizer is None:
                raise ValueError("the model has no tokenizer")
            else:
                items = [each for each in _read_text(path).split("\n\n") if each.strip()]
        except (OSError, ValueError) as error:
            raise Error(f"cannot read {path}: {error}") from error
        return (self._inputs([each]) for each in items)
