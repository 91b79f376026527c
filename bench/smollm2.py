"""SmolLM2-135M, as pt2c, ExecuTorch's recipe and GenAI's builder write it."""

import json
import sys
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
from converters import pt2c_program

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"


def eager() -> Any:
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32).eval()


def prose(length: int) -> list[int]:
    """The tokens of a text that every Python has."""
    from transformers import AutoTokenizer

    text = " ".join(topics["objects"].split())
    return list(AutoTokenizer.from_pretrained(NAME).encode(text)[:length])


def save_samples(path: Path, count: int = 33) -> None:
    """Paragraphs of other texts than `prose`."""
    words = [
        word for name, text in topics.items() if name != "objects" for word in text.split()[:150]
    ]
    path.write_text("\n\n".join(" ".join(words[i * 170 :][:170]) for i in range(count)), "utf-8")


def folder() -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(NAME, allow_patterns=["*.json", "model.safetensors", "*.txt"]))


def export_command(source: Path, out: Path, *flags: object) -> list[object]:
    package = Path(pt2c_program()).with_name("python")
    environment = f"PYTHONPATH={package}", f"PT2C_PYTHON={sys.executable}"
    return ["/usr/bin/env", *environment, pt2c_program(), "export", source, "-o", out, *flags]


def builder_command(source: Path, out: Path, precision: str) -> list[object]:
    # Isolated, as the builder has a module of the same name as one of ours.
    builder = sys.executable, "-I", "-m", "onnxruntime_genai.models.builder"
    places = "-i", source, "-o", out, "-c", out / "cache"
    return [*builder, *places, "-e", "cpu", "-p", precision, "--extra_options", "hf_token=false"]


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
