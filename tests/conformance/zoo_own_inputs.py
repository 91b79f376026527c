"""The inputs of those architectures that the rules of `zoo_inputs.py` do not fit."""

from collections.abc import Callable
from typing import Any

import torch
from torch import ones, randn, tensor
from zoo_inputs import Inputs, pixels, prompt, usual_inputs, with_image_tokens


def _ids(*sizes: int) -> torch.Tensor:
    return torch.randint(5, 250, sizes)


def _answered(inputs: Inputs) -> Inputs:
    return inputs | {"decoder_input_ids": _ids(1, 7)}


def _placed_patches(model: Any, side: int, width: int) -> Inputs:
    places = torch.cartesian_prod(*[torch.arange(side)] * 2)[None]
    return with_image_tokens(model, torch.rand(1, side * side, width), image_position_ids=places)


def _tokenised_image(model: Any) -> Inputs:
    return with_image_tokens(model, randn(1, 3, 16, 16), image_sizes=tensor([[16, 16]]))


def _robot(model: Any) -> Inputs:
    config = model.config
    inputs = {
        "input_ids": prompt(256),
        "attention_mask": ones(1, 266, dtype=torch.int64),
        "pixel_values": pixels(config.vlm_config)[None],
        "pixel_attention_mask": ones(1, 1, dtype=torch.bool),
        "noise": randn(1, config.chunk_size, config.max_action_dim),
        "timestep": torch.rand(1),
    }
    return inputs | ({"state": randn(1, 32)} if config.model_type == "pi0" else {})


def _perceived(model: Any) -> Inputs:
    return {"inputs": pixels(model.config) if "Image" in type(model).__name__ else _ids(2, 16)}


def _numbered_patches(_: Any) -> Inputs:
    places = torch.cartesian_prod(*[torch.arange(1.0, 5)] * 2)
    return _answered({"flattened_patches": torch.cat([places, randn(16, 768)], 1)[None]})


def _tiles(_: Any) -> Inputs:
    return {
        "input_ids": prompt(1),
        "pixel_values": randn(1, 1, 4, 3, 56, 56),
        "aspect_ratio_ids": tensor([[2]]),
        "aspect_ratio_mask": tensor([[[1, 1, 0, 0]]]),
        "cross_attention_mask": ones(1, 11, 1, 4, dtype=torch.int64),
    }


def _music(_: Any) -> Inputs:
    return {"input_ids": _ids(1, 16), "decoder_input_ids": _ids(4, 7)}


_PLAIN: dict[str, Callable[[Any], Inputs]] = {
    "dia": lambda _: {"input_ids": _ids(1, 16), "decoder_input_ids": _ids(1, 7, 9)},
    "evolla": lambda _: {
        "input_ids": _ids(1, 16),
        "attention_mask": ones(1, 16, dtype=torch.int64),
        "protein_input_ids": _ids(1, 9),
        "protein_attention_mask": ones(1, 9, dtype=torch.int64),
    },
    "granite_speech5_ctc": lambda _: {"input_features": randn(1, 64, 320)},
    "kyutai_speech_to_text": lambda _: {"input_ids": _ids(1, 16, 33)},
    "musicgen": _music,
    "musicgen_melody": _music,
    "omniasr_ctc": lambda _: {"input_values": randn(1, 1, 4000)},
    "perceiver": _perceived,
    "pop2piano": lambda _: _answered({"input_features": randn(1, 16, 64)}),
    "shieldgemma2": lambda m: {"input_ids": prompt(4), "pixel_values": pixels(m.config)},
    "speech-encoder-decoder": lambda _: _answered({"inputs": randn(1, 4000)}),
    "vit_mae": lambda m: {"pixel_values": pixels(m.config), "noise": torch.rand(1, 196)},
    "voxtral_realtime": lambda _: {"input_ids": _ids(1, 8), "input_features": randn(1, 128, 64)},
}
_SEEING: dict[str, Callable[[Any], Inputs]] = {
    "apertus1p5": _tokenised_image,
    "chameleon": lambda m: with_image_tokens(m, randn(1, 3, 16, 16)),
    "deepseek_ocr2": lambda m: with_image_tokens(m, randn(1, 3, 128, 128)),
    "diffusion_gemma": lambda _: _answered({"input_ids": _ids(1, 16)}),
    "emu3": _tokenised_image,
    "florence2": lambda m: _answered(with_image_tokens(m, randn(1, 3, 128, 128))),
    "fuyu": lambda _: {"input_ids": prompt(4), "pixel_values": randn(4, 2700)},
    "gemma3n": lambda m: with_image_tokens(m, randn(1, 3, 256, 256)),
    "gemma4": lambda m: _placed_patches(m, 6, 768),
    "gemma4_unified": lambda m: _placed_patches(m, 2, 6912),
    "idefics": lambda m: {
        "input_ids": _ids(1, 16),
        "pixel_values": pixels(m.config),
        "image_attention_mask": ones(1, 16, 1, dtype=torch.bool),
    },
    "inkling_mm_model": lambda m: with_image_tokens(m, randn(4, 2, 40, 40, 3)),
    "instructblipvideo": lambda m: {
        "pixel_values": randn(1, 4, 3, 224, 224),
        "qformer_input_ids": _ids(1, 6),
        "input_ids": prompt(4 * m.config.num_query_tokens),
    },
    "mllama": _tiles,
    "perception_lm": lambda m: with_image_tokens(m, randn(1, 1, 3, 56, 56)),
    "pi0": _robot,
    "pi05": _robot,
    "pix2struct": _numbered_patches,
    "siglip2": lambda _: {
        "input_ids": _ids(1, 16),
        "pixel_values": randn(1, 32, 768),
        "pixel_attention_mask": ones(1, 32, dtype=torch.int64),
        "spatial_shapes": tensor([[4, 8]]),
    },
    "t5gemma2": lambda _: _answered(
        {"input_ids": prompt(4), "pixel_values": randn(1, 3, 224, 224)}
    ),
    "udop": lambda m: _answered(
        {"input_ids": _ids(1, 16), "bbox": torch.rand(1, 16, 4), "pixel_values": pixels(m.config)}
    ),
}


def inputs_for(model: Any, kind: str, sees: bool) -> Inputs:
    own = (_SEEING if sees else _PLAIN).get(kind)
    return own(model) if own else usual_inputs(model, sees)
