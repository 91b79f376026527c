"""Public architectures as subjects, with seeded random weights: nothing is downloaded."""

from typing import Any

import torch
from subject import Subject
from torch import nn
from torch.export import Dim


class Tensors(nn.Module):
    """Calls a model by keyword and returns its tensor outputs as a flat tuple."""

    def __init__(self, model: nn.Module, names: tuple[str, ...]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *args: torch.Tensor) -> tuple[torch.Tensor, ...]:
        out = self.model(**dict(zip(self.names, args, strict=True)))
        tensors = tuple(v for v in out.values() if isinstance(v, torch.Tensor))
        return tensors or tuple(out.feature_maps)


@torch.no_grad()
def as_if_trained(subject: Subject) -> Subject:
    """Fresh biases, norm scales and statistics are all 0 or 1, which hides folding errors."""
    model = subject.module.eval()
    for p in model.parameters():
        if p.numel() > 1 and p.min() == p.max():
            p.add_(torch.randn_like(p) * 0.05)
    norms = [m for m in model.modules() if isinstance(m, nn.modules.batchnorm._BatchNorm)]
    if norms:
        for m in norms:
            m.train()
            m.momentum = 1.0
        is_alone = len(subject.args) == 1 and subject.args[0].is_floating_point()
        model(*([torch.randn(8, *subject.args[0].shape[1:])] if is_alone else subject.args))
    model.eval()
    return subject


def image_model(model: nn.Module, size: int, dynamic: bool = False) -> Subject:
    if not dynamic:
        return as_if_trained(Subject(model, (torch.randn(1, 3, size, size),)))
    args, other = (torch.randn(2, 3, size, size),), (torch.randn(3, 3, size, size),)
    return as_if_trained(Subject(model, args, ({0: Dim("batch", max=8)},), other))


def torchvision_model(name: str, size: int = 224, dynamic: bool = False, **kw: Any) -> Subject:
    import torchvision

    return image_model(torchvision.models.get_model(name, weights=None, **kw), size, dynamic)


def timm_model(name: str, size: int = 224, **kw: Any) -> Subject:
    import timm

    return image_model(timm.create_model(name, **kw), size)


def hf_model(
    kind: str, inputs: dict[str, torch.Tensor], auto: str = "AutoModel", **config: Any
) -> Subject:
    import transformers

    cfg = transformers.AutoConfig.for_model(kind, **config)
    cfg.use_cache = False
    model = getattr(transformers, auto).from_config(cfg)
    return as_if_trained(Subject(Tensors(model, tuple(inputs)), tuple(inputs.values())))


def tokens(batch: int, length: int) -> dict[str, torch.Tensor]:
    """Token ids with a mask that pads the end of the first row."""
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[0, -3:] = 0
    return {"input_ids": torch.randint(5, 900, (batch, length)), "attention_mask": mask}


def hf_text(kind: str, auto: str = "AutoModel", dynamic: bool = False, **config: Any) -> Subject:
    subject = hf_model(kind, tokens(2, 16), auto, **config)
    if dynamic:
        axes = {0: Dim.DYNAMIC(max=8), 1: Dim.DYNAMIC(max=256)}
        subject.dynamic_shapes = ((axes, axes),)
        subject.other_args = tuple(tokens(3, 29).values())
    return subject


def hf_causal(kind: str, dynamic: bool = False, **config: Any) -> Subject:
    return hf_text(kind, "AutoModelForCausalLM", dynamic, **config)


def hf_seq2seq(kind: str, **config: Any) -> Subject:
    inputs = tokens(2, 16) | {"decoder_input_ids": torch.randint(5, 900, (2, 7))}
    return hf_model(kind, inputs, "AutoModelForSeq2SeqLM", **config)


def hf_image(kind: str, size: int = 224, auto: str = "AutoModel", **config: Any) -> Subject:
    return hf_model(kind, {"pixel_values": torch.randn(1, 3, size, size)}, auto, **config)


SMALL_ENCODER = dict(
    hidden_size=256, intermediate_size=512, num_hidden_layers=3, num_attention_heads=4
)
SMALL_DECODER = SMALL_ENCODER | dict(num_key_value_heads=2, vocab_size=2000, pad_token_id=0)
