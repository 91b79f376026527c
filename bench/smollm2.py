"""SmolLM2-135M as archives, and as ExecuTorch's recipe and GenAI's builder write it."""

import json
import sys
from functools import partial
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import torch

from bench.timing import execute

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def eager() -> Any:
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).eval()


def prose(length: int) -> list[int]:
    """The tokens of a text that every Python has."""
    from transformers import AutoTokenizer

    text = " ".join(topics["objects"].split())
    return list(AutoTokenizer.from_pretrained(NAME).encode(text)[:length])


def save_samples(path: Path, count: int = 33, length: int = 256) -> None:
    """Tokens of other texts than `prose`."""
    from transformers import AutoTokenizer

    texts = [" ".join(text.split()[:150]) for name, text in topics.items() if name != "objects"]
    ids = AutoTokenizer.from_pretrained(NAME).encode(" ".join(texts))[: count * length]
    np.savez(path, input_ids=np.reshape(ids, (count, length)))


def save_decoder(archive: Path, context: int) -> None:
    from transformers.integrations.executorch import TorchExportableModuleForDecoderOnlyLM

    model = eager()
    model.forward = partial(model.forward, logits_to_keep=1)
    cache = {"batch_size": 1, "max_cache_len": context}
    model.generation_config.update(
        use_cache=True, cache_implementation="static", cache_config=cache
    )
    length = torch.export.Dim("length", max=context - 1)
    program = TorchExportableModuleForDecoderOnlyLM(model, 1, context).export(
        input_ids=torch.tensor([[1, 2, 3]]),
        cache_position=torch.arange(3),
        dynamic_shapes={"input_ids": {1: length}, "cache_position": {0: length}},
        strict=False,
    )
    torch.export.save(program, archive)


def save_phases(folder: Path) -> None:
    """Padding in the example keeps the attention mask in the graph."""
    from transformers.exporters import DynamoConfig, DynamoExporter

    mask = torch.tensor([[1, 1, 1, 1, 1], [0, 0, 1, 1, 1]])
    example = {"input_ids": torch.tensor([prose(5)]) * mask, "attention_mask": mask}
    DynamoExporter().export_for_generation(
        eager(), example, DynamoConfig(dynamic=True), multi_token_decode=True
    ).save_pretrained(folder)


def run_builder(folder: Path, precision: str) -> None:
    from huggingface_hub import snapshot_download

    source = snapshot_download(NAME, allow_patterns=["*.json", "model.safetensors", "*.txt"])
    # Isolated, as the builder has a module of the same name as one of ours.
    builder = sys.executable, "-I", "-m", "onnxruntime_genai.models.builder"
    places = "-i", source, "-o", folder, "-c", folder / "cache"
    execute([*builder, *places, "-e", "cpu", "-p", precision, "--extra_options", "hf_token=false"])


def _recipe_weights(model: Any) -> dict[str, torch.Tensor]:
    """Under the names of ExecuTorch's Llama."""
    renames = {
        "model.": "",
        "embed_tokens": "tok_embeddings",
        "lm_head": "output",
        "input_layernorm": "attention_norm",
        "post_attention_layernorm": "ffn_norm",
        "mlp.gate_proj": "feed_forward.w1",
        "mlp.down_proj": "feed_forward.w2",
        "mlp.up_proj": "feed_forward.w3",
    } | {f"self_attn.{letter}_proj": f"attention.w{letter}" for letter in "qkvo"}
    weights = {}
    for name, weight in model.state_dict().items():
        for old, new in renames.items():
            name = name.replace(old, new)
        weights[name] = weight.clone()
    return weights


def run_recipe(out: Path, context: int) -> None:
    """XNNPACK, 8-bit activations with 4-bit weights in groups of 32, and the attention kernel."""
    from executorch.examples.models.llama.export_llama_lib import build_args_parser, export_llama

    model = eager()
    config, checkpoint, params = model.config, out.with_suffix(".pth"), out.with_suffix(".json")
    torch.save(_recipe_weights(model), checkpoint)
    sizes = {
        "dim": config.hidden_size,
        "hidden_dim": config.intermediate_size,
        "n_layers": config.num_hidden_layers,
        "n_heads": config.num_attention_heads,
        "n_kv_heads": config.num_key_value_heads,
        "vocab_size": config.vocab_size,
        "norm_eps": config.rms_norm_eps,
        "rope_theta": config.rope_parameters["rope_theta"],
        "use_hf_rope": True,
    }
    params.write_text(json.dumps(sizes))
    arguments = f"""--model smollm2 --checkpoint {checkpoint} --params {params} --output_name {out}
        --max_seq_length {context} --max_context_length {context} --use_kv_cache
        --use_sdpa_with_kv_cache --xnnpack --xnnpack-extended-ops --quantization_mode 8da4w
        --group_size 32 --embedding-quantize 4,32"""
    export_llama(build_args_parser().parse_args(arguments.split()))
    checkpoint.unlink()
