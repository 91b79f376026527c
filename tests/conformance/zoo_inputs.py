"""Makes up inputs for a model of transformers, from what its `forward` accepts."""

import inspect
from typing import Any

import torch
from builders import tokens

Inputs = dict[str, torch.Tensor]
_TAKING_SEVERAL_IMAGES = ("idefics", "idefics2", "idefics3", "smolvlm")
_VIDEOS = ("timesformer", "videomae", "vivit", "videoprism_vision_model")


def pixels(config: Any) -> torch.Tensor:
    is_listed = config.model_type in _TAKING_SEVERAL_IMAGES
    config = getattr(config, "vision_config", None) or getattr(config, "encoder", config)
    size = getattr(config, "image_size", None) or 128
    sizes = (size, size) if isinstance(size, int) else size
    frames = [config.num_frames] if config.model_type in _VIDEOS else [1] * is_listed
    return torch.randn(1, *frames, getattr(config, "num_channels", 3), *sizes)


def _features(config: Any) -> torch.Tensor:
    config = getattr(config, "encoder_config", None) or config
    if config.model_type == "whisper":
        return torch.randn(1, config.num_mel_bins, 2 * config.max_source_positions)
    names = "num_mel_bins", "feature_projection_input_dim", "input_feat_per_channel"
    return torch.randn(1, 64, next((getattr(config, n) for n in names if hasattr(config, n)), 80))


def _sound(config: Any) -> torch.Tensor:
    if hasattr(config, "num_mel_bins") and hasattr(config, "max_length"):
        return torch.randn(1, config.max_length, config.num_mel_bins)
    return torch.randn(1, 4000)


def prompt(placeholders: int, token: int = 4) -> torch.Tensor:
    words = torch.randint(5, 900, (1, 5))
    return torch.cat([words, torch.full((1, placeholders), token), words], 1)


def with_image_tokens(model: Any, image: torch.Tensor, **geometry: torch.Tensor) -> Inputs:
    """A prompt with as many placeholders as the image has features."""
    features = (
        (model if hasattr(model, "get_image_features") else model.model)
        .get_image_features(pixel_values=image, **geometry)
        .pooler_output
    )
    count = sum(each.numel() for each in features) // model.config.get_text_config().hidden_size
    ids = prompt(count, model.config.image_token_id)
    return {"input_ids": ids, "pixel_values": image, **geometry}


def usual_inputs(model: Any, sees: bool) -> Inputs:
    """`sees` says whether a model of text gets an image too."""
    config, main = model.config, model.main_input_name
    if sees and hasattr(config, "image_token_id"):
        return with_image_tokens(model, pixels(config))
    if main.startswith("pixel_values"):
        inputs = {main: pixels(config)}
    elif main in ("input_features", "input_values"):
        inputs = {main: (_features if main == "input_features" else _sound)(config)}
    else:
        inputs = tokens(1 if sees else 2, 16)
        vocabulary = getattr(config, "vocab_size", None) or 900
        inputs = {main: inputs.pop("input_ids") % vocabulary, **inputs}
    if sees:
        inputs = {
            "input_ids": torch.randint(5, 900, (1, 16)),
            "pixel_values": pixels(config),
        } | inputs
    if config.is_encoder_decoder:
        inputs["decoder_input_ids"] = torch.randint(5, 900, (len(inputs[main]), 7))
    accepted = inspect.signature(model.forward).parameters
    return {name: value for name, value in inputs.items() if name in accepted}
