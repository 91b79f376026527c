"""A Llama with random weights, too large for one ONNX file or for a ZIP without ZIP64."""

from pathlib import Path
from typing import Any

import torch
import transformers
from builders import hf_causal
from exporting import as_run, call
from recording import Run

from bench import smollm2

SIZES: dict[str, Any] = {
    "hidden_size": 2048,
    "intermediate_size": 5632,
    "num_attention_heads": 32,
    "num_key_value_heads": 4,
    "vocab_size": 32000,
}


def save_checkpoint(folder: Path, layers: int) -> None:
    """With SmolLM2's tokenizer, since GenAI's builder needs one."""
    config = transformers.AutoConfig.for_model("llama", num_hidden_layers=layers, **SIZES)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(smollm2.NAME).save_pretrained(folder)


def save_llama(archive: Path, layers: int) -> Run:
    """Writes 0.5 GB, and 176 MB more for each layer. Returns what eager PyTorch computes."""
    torch.manual_seed(0)
    subject = hf_causal("llama", num_hidden_layers=layers, **SIZES)
    torch.export.save(torch.export.export(subject.module, subject.args), archive)
    return as_run(subject.args, call(subject.module, subject.args))
