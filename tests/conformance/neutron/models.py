"""Whole models, with random weights, to be quantised by ExecuTorch's NeutronQuantizer."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

Samples = list[tuple[Tensor, ...]]


def _block(before: int, after: int, kernel: Any, **options: Any) -> list[nn.Module]:
    return [nn.Conv2d(before, after, kernel, **options), nn.BatchNorm2d(after), nn.ReLU()]


def keyword_spotter() -> nn.Module:
    """Depthwise separable convolutions over a second of audio features."""
    layers = _block(1, 64, (10, 4), stride=2, padding=(5, 1))
    for _ in range(4):
        layers += _block(64, 64, 3, padding=1, groups=64) + _block(64, 64, 1)
    head = [nn.AvgPool2d((25, 5)), nn.Flatten(), nn.Dropout(), nn.Linear(64, 12), nn.Softmax(1)]
    return nn.Sequential(*layers, *head)


def autoencoder() -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in pairwise([640, 128, 128, 128, 8, 128, 128, 128]):
        layers += [nn.Linear(before, after), nn.BatchNorm1d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(128, 640))


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(*_block(3, 8, 3, padding=1))
        self.down = nn.Sequential(nn.MaxPool2d(2), *_block(8, 16, 3, padding=1))
        self.middle = nn.Sequential(
            nn.AvgPool2d(2), nn.Conv2d(16, 16, 3, padding=1), nn.GELU(), nn.Upsample(scale_factor=2)
        )
        self.up = nn.Sequential(nn.ConvTranspose2d(16, 8, 2, stride=2), nn.LeakyReLU())
        self.head = nn.Sequential(nn.Conv2d(16, 4, 1), nn.Softmax(1))

    def forward(self, x: Tensor) -> Any:
        fine = self.stem(x)
        coarse = self.down(fine)
        return self.head(torch.cat([fine, self.up(coarse + self.middle(coarse))], 1))


def activity_recogniser() -> nn.Module:
    """One-dimensional layers over the readings of a motion sensor."""
    first = [nn.Conv1d(6, 16, 5), nn.ReLU(), nn.MaxPool1d(2)]
    second = [nn.Conv1d(16, 32, 3), nn.PReLU(32), nn.AdaptiveAvgPool1d(4)]
    return nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(128, 32), nn.Tanh())


def _torchvision(name: str) -> Callable[[], nn.Module]:
    def build() -> Any:
        import torchvision

        return torchvision.models.get_model(name, num_classes=100)

    return build


MODELS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "keyword_spotter": (keyword_spotter, (1, 49, 10)),
    "autoencoder": (autoencoder, (640,)),
    "unet": (UNet, (3, 32, 32)),
    "activity_recogniser": (activity_recogniser, (6, 64)),
    "resnet18": (_torchvision("resnet18"), (3, 64, 64)),
    "squeezenet": (_torchvision("squeezenet1_1"), (3, 64, 64)),
    "mobilenet_v2": (_torchvision("mobilenet_v2"), (3, 64, 64)),
}


def build(name: str) -> tuple[nn.Module, Samples]:
    """The float model and some inputs. Its batch norms have seen them, or signals would die out."""
    torch.manual_seed(0)
    make, shape = MODELS[name]
    model, batch = make(), torch.randn(8, *shape)
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            layer.momentum = None
    with torch.no_grad():
        model.train()(batch)
    return model.eval(), [(sample[None].clone(),) for sample in batch]
