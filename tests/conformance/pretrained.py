"""Pretrained models on real input. They are downloaded, so only `make conformance` runs this."""

import numpy as np
import pytest
import timm
import torch
import transformers
from converters import convert_with_pt2c
from PIL import Image
from runtimes import load_model
from sklearn.datasets import load_sample_image
from torch import nn
from torch.export import Dim

NEW_TOKENS = 30


@pytest.fixture
def converted(tmp_path):
    """Exports a module, converts it, and gives it back as a function of NumPy arrays."""

    def convert(module, args, dynamic_shapes=None):
        archive, out = tmp_path / "model.pt2", tmp_path / "model.onnx"
        program = torch.export.export(module.eval(), args, dynamic_shapes=dynamic_shapes)
        torch.export.save(program, archive)
        convert_with_pt2c(archive, out)
        return load_model(out)

    with torch.no_grad():
        yield convert


class SentenceEncoder(nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, mask):
        states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        weights = mask.unsqueeze(-1).float()
        return nn.functional.normalize((states * weights).sum(1) / weights.sum(1))


class DecodingStep(nn.Module):
    """Takes one token and the cache as [layer, key or value, ...], and returns both anew."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, token, past):
        cache = transformers.DynamicCache(config=self.model.config)
        for layer, (keys, values) in enumerate(past):
            cache.update(keys, values, layer)
        out = self.model(input_ids=token, past_key_values=cache, use_cache=True)
        return out.logits[:, -1], stack_cache(out.past_key_values)


def stack_cache(cache):
    return torch.stack([torch.stack([layer.keys, layer.values]) for layer in cache.layers])


def test_resnet_gives_the_same_top_five(converted):
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    photograph = transform(Image.fromarray(load_sample_image("china.jpg")))[None]

    (logits,) = converted(model, (photograph,))([photograph.numpy()])
    assert np.argsort(-logits[0])[:5].tolist() == model(photograph)[0].topk(5).indices.tolist()


def test_sentence_encoder_gives_the_same_embeddings(converted):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    encoder = SentenceEncoder(transformers.AutoModel.from_pretrained(name))

    def encode(*sentences):
        batch = tokenizer(list(sentences), padding=True, return_tensors="pt")
        return batch.input_ids, batch.attention_mask

    axes = {0: Dim.DYNAMIC(max=32), 1: Dim.DYNAMIC(max=256)}
    model = converted(encoder, encode("An example.", "Another, longer example."), (axes, axes))
    inputs = encode(
        "The ferry leaves at dawn.", "Why?", "A boat departs early in the morning, too."
    )
    (embeddings,) = model([tensor.numpy() for tensor in inputs])
    np.testing.assert_allclose(embeddings, encoder(*inputs).numpy(), rtol=0, atol=1e-5)


def test_gpt2_with_a_cache_gives_the_same_greedy_tokens(converted):
    name = "openai-community/gpt2"
    gpt2 = transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    prompt = tokenizer("The lighthouse keeper looked out and", return_tensors="pt").input_ids
    expected = gpt2.generate(prompt, max_new_tokens=NEW_TOKENS, do_sample=False)

    token, past = prompt[:, -1:].clone(), stack_cache(gpt2(prompt[:, :-1]).past_key_values)
    step = converted(DecodingStep(gpt2), (token, past), (None, {4: Dim.DYNAMIC(max=512)}))
    token, past, tokens = token.numpy(), past.numpy(), []
    for _ in range(NEW_TOKENS):
        logits, past = step([token, past])
        token = logits.argmax(-1, keepdims=True)
        tokens.append(token.item())
    assert tokens == expected[0, prompt.shape[1] :].tolist()
