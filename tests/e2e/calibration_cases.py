"""Small models with samples, for tests of `--calibrate`."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from runtimes import run_model
from support import run_pt2c, save
from torch import nn, randn
from worker import Worker

each_format = pytest.mark.parametrize("to", ["onnx", "pte", "tflite"])
_runtime = Worker(timeout=120)


def uneven(layer):
    """Gives its output channels sizes that differ fiftyfold, as trained networks have."""
    gains = torch.logspace(-1.7, 0, len(layer.weight))
    layer.weight.data *= gains.view(-1, *[1] * (layer.weight.ndim - 1))
    layer.bias.data *= gains
    return layer, gains


class Mobile(nn.Module):
    """A stem, and a block with a hard swish, an excitation and a residual sum."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 16, 3, 2, 1)
        self.expand, gains = uneven(nn.Conv2d(16, 32, 1))
        self.depthwise = nn.Conv2d(32, 32, 3, padding=1, groups=32)
        self.depthwise.weight.data /= gains.view(-1, 1, 1, 1) / 4
        self.squeeze, self.excite = nn.Conv2d(32, 8, 1), nn.Conv2d(8, 32, 1)
        self.project = nn.Conv2d(32, 16, 1)
        self.head = nn.Linear(16 * 4 * 4, 12)

    def forward(self, x):
        x = F.relu6(self.stem(x))
        y = F.hardswish(self.depthwise(self.expand(x).relu()))
        y = y * F.hardsigmoid(self.excite(self.squeeze(y.mean((2, 3), keepdim=True)).relu()))
        return self.head(F.max_pool2d(x + self.project(y), 2).flatten(1))


class Encoder(nn.Module):
    """Its norm has a few channels that dwarf the others, as those of transformers do."""

    def __init__(self):
        super().__init__()
        self.words, self.norm = nn.Embedding(100, 64), nn.LayerNorm(64)
        self.norm.weight.data[:2] = 40
        self.up, self.down, self.head = nn.Linear(64, 128), nn.Linear(128, 64), nn.Linear(64, 32)
        self.up.weight.data[:, :2] /= 40

    def forward(self, x):
        x = self.words(x)
        return self.head(x + 5 * self.down(F.gelu(self.up(self.norm(x)))))


class Named(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, x):
        return self.inner(x)


def images(count, size=16):
    """Smooth ones, since rounding gains from inputs that vary together."""
    return F.interpolate(randn(count, 3, 4, 4), size, mode="bilinear")


def tokens(count):
    return torch.randint(100, (count, 12))


def samples(values, name="samples.npz"):
    np.savez(name, x=values.numpy())
    return Path(name)


def calibrated(model, values, to, *flags, dynamic=None):
    """The file, and what `convert` printed."""
    archive = save(model.eval(), (values[: 2 if dynamic else 1],), dynamic)
    out = archive.with_suffix(f".{to}")
    done = run_pt2c("convert", archive, "-o", out, "--calibrate", samples(values), *flags)
    assert (done.returncode, done.stderr) == (0, "")
    return out, done.stdout


def outputs(converted, values):
    calls = [[each[None].numpy()] for each in values]
    results = _runtime.call(run_model, converted.absolute(), calls)
    return torch.tensor(np.concatenate([each[0] for each in results]))


def decibels(got, want):
    return float(10 * torch.log10(want.var() / (got - want).square().mean()))


@torch.no_grad()
def signal_to_noise(converted, model, values):
    return decibels(outputs(converted, values), model(values))


def reported_decibels(text):
    return float(re.search(r"\((-?[0-9.]+) dB\)", text)[1])
