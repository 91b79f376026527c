"""Generates text with the prefill and decode graphs that Hugging Face's exporter gives."""

import importlib
from pathlib import Path

import torch
from runtimes import load_executorch_kernels, onnx_session
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.exporters import DynamoConfig, DynamoExporter

import pt2c

LAYERS = 2
PHASES = ("prefill", "decode")


def small_config(kind, **settings):
    sizes = {"hidden_size": 64, "intermediate_size": 96, "vocab_size": 128}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "num_hidden_layers": LAYERS}
    tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    # With the usual small weights, a model only repeats its last token.
    return AutoConfig.for_model(
        kind, **sizes | heads | tokens | {"initializer_range": 0.2} | settings
    )


def small_decoder(kind, **settings):
    return AutoModelForCausalLM.from_config(small_config(kind, **settings)).eval()


def export_phases(model, prompt):
    """The archive of each phase."""
    exported = DynamoExporter().export_for_generation(
        model, dict(prompt), DynamoConfig(dynamic=True), multi_token_decode=True
    )
    exported.save_pretrained("exported")
    return {phase: Path(f"exported/{phase}.pt2") for phase in PHASES}


def onnx_methods(archives, **options):
    def method(phase):
        pt2c.convert(archives[phase], f"{phase}.onnx", deny=["W0309"], **options)
        session = onnx_session(Path(f"{phase}.onnx"))
        names = [each.name for each in session.get_inputs()]
        return lambda values: [
            torch.from_numpy(out)
            for out in session.run(None, {n: v.numpy() for n, v in zip(names, values, strict=True)})
        ]

    return {phase: method(phase) for phase in archives}


def load_program(path):
    from executorch.runtime import Runtime

    load_executorch_kernels()
    importlib.import_module("executorch.extension.llm.custom_ops.custom_ops")
    return Runtime.get().load_program(path)


def pte_methods(archives, longest, **options):
    limits = {
        each.place: 2 if each.place.endswith(":0") else longest
        for archive in archives.values()
        for each in pt2c.inspect(archive).dimensions
        if each.place and each.max is None
    }
    pt2c.convert(archives, "model.pte", max_dims=limits, deny=["W0309"], **options)
    program = load_program("model.pte")
    return {phase: program.load_method(phase).execute for phase in archives}


def _first_inputs(model, prompt):
    if not model.config.is_encoder_decoder:
        return {**prompt, "position_ids": (prompt["attention_mask"].cumsum(1) - 1).clamp(min=0)}
    encoded = model.get_encoder()(**prompt).last_hidden_state
    start = torch.full((len(encoded), 1), model.config.decoder_start_token_id)
    return {**prompt, "encoder_outputs_last_hidden_state": encoded, "decoder_input_ids": start}


def _advance(inputs, tokens):
    if "decoder_input_ids" in inputs:
        return inputs | {"decoder_input_ids": tokens}
    return {
        "input_ids": tokens,
        "attention_mask": torch.cat([inputs["attention_mask"], torch.ones_like(tokens)], 1),
        "position_ids": inputs["position_ids"][:, -1:] + 1,
    }


@torch.no_grad()
def greedy_tokens(model, prompt, steps, next_logits):
    inputs, chosen = _first_inputs(model, prompt), []
    for _ in range(steps):
        chosen.append(next_logits(inputs)[:, -1:].argmax(-1))
        inputs = _advance(inputs, chosen[-1])
    return torch.cat(chosen, 1).tolist()


def eager_decoder(model):
    cache = None

    def next_logits(inputs):
        nonlocal cache
        inputs = {name: value for name, value in inputs.items() if name != "input_features"}
        if (encoded := inputs.pop("encoder_outputs_last_hidden_state", None)) is not None:
            inputs = {k: v for k, v in inputs.items() if k != "input_ids"}
            inputs["encoder_outputs"] = (encoded,)
        result = model(**inputs, cache=cache, use_cache=True)
        cache = result.cache
        return result.logits

    return next_logits


def converted_decoder(archives, methods, window=0):
    """Before the first call, the cache holds only the size of each sliding window."""
    names = {
        phase: [each.name for each in pt2c.inspect(archives[phase]).inputs] for phase in PHASES
    }
    cache = None

    def next_logits(inputs):
        nonlocal cache
        phase = "prefill" if cache is None else "decode"
        kept = iter(cache or ())
        values = [
            inputs[name] if name in inputs else next(kept, torch.tensor(window))
            for name in names[phase]
        ]
        logits, *cache = methods[phase]([value.contiguous() for value in values])
        return logits

    return next_logits
