"""Pretrained models on LiteRT's GPU in float16, as a phone computes. They are downloaded."""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from places import run_at
from sklearn.datasets import load_sample_image
from support import convert, save
from torch import nn

pytestmark = pytest.mark.devices
TEXT = "The quick brown fox jumps over the lazy dog, and then it runs back home to sleep."


class Output(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, *args):
        return self.model(*args)[0]


class CachedDecoder(nn.Module):
    """Takes a cache of a fixed length, and gives it back with the new tokens at `positions`."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, positions, *stored):
        updated = []

        class Cache(transformers.DynamicCache):
            def update(self, keys, values, layer, *_, **__):
                for old, new in zip(stored[2 * layer :], (keys, values), strict=False):
                    updated.append(old.index_copy(2, positions, new))
                return updated[-2], updated[-1]

        mask = (torch.arange(stored[0].shape[2]) <= positions[:, None])[None, None]
        cache = Cache(config=self.model.config)
        out = self.model(ids, mask, positions[None], past_key_values=cache, use_cache=True)
        return out.logits, *updated


def encoder():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenize = transformers.AutoTokenizer.from_pretrained(name)
    batch = tokenize([TEXT, "Short."], padding=True, return_tensors="pt")
    return (
        Output(transformers.AutoModel.from_pretrained(name)),
        batch.input_ids,
        batch.attention_mask,
    )


def classifier():
    name = "google/vit-base-patch16-224"
    prepare = transformers.AutoImageProcessor.from_pretrained(name)
    pixels = prepare(Image.fromarray(load_sample_image("china.jpg")), return_tensors="pt")
    model = transformers.AutoModelForImageClassification.from_pretrained(name)
    return Output(model), pixels.pixel_values


def listener():
    name, seconds = "openai/whisper-tiny", np.arange(48_000) / 16_000
    chirp = np.sin(2 * np.pi * 300 * seconds * (1 + seconds)) * np.sin(9 * seconds)
    prepare = transformers.AutoFeatureExtractor.from_pretrained(name)
    features = prepare(chirp, sampling_rate=16_000, return_tensors="pt").input_features
    return Output(transformers.AutoModel.from_pretrained(name).encoder), features


def decoder():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    shape = (1, model.config.num_key_value_heads, 32, model.config.head_dim)
    step = CachedDecoder(model).eval()
    empty = [torch.zeros(shape) for _ in range(2 * model.config.num_hidden_layers)]
    _, *cache = step(ids[:, :8], torch.arange(8), *empty)
    return step, ids[:, 8:16], torch.arange(8, 16), *cache


@pytest.mark.parametrize("make", [encoder, classifier, listener, decoder])
@torch.no_grad()
def test_float16_keeps_a_cosine_of_0_999(make):
    model, *args = make()
    archive = save(model.eval(), args)
    out = convert(archive, Path("model.tflite"), "--device", "gpu", "--deny", "W0701")
    (got,), on_cpu, _ = run_at("litert-gpu", out, [each.numpy() for each in args], float16=True)
    wanted = torch.utils._pytree.tree_leaves(model(*args))[0].double().flatten()
    cosine = torch.cosine_similarity(torch.as_tensor(got[0]).double().flatten(), wanted, 0)
    print(f"{make.__name__}: cosine {cosine:.6f}")
    assert (on_cpu, cosine.item() >= 0.999) == (0, True), cosine
