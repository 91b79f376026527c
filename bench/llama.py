"""A Llama with random weights, too large for one ONNX file or for a ZIP without ZIP64."""

from pathlib import Path

import torch
from builders import hf_causal
from exporting import as_run, call
from recording import Run


def save_llama(archive: Path, layers: int) -> Run:
    """Writes 0.5 GB, and 176 MB more for each layer. Returns what eager PyTorch computes."""
    torch.manual_seed(0)
    subject = hf_causal(
        "llama",
        hidden_size=2048,
        intermediate_size=5632,
        num_hidden_layers=layers,
        num_attention_heads=32,
        num_key_value_heads=4,
        vocab_size=32000,
    )
    torch.export.save(torch.export.export(subject.module, subject.args), archive)
    return as_run(subject.args, call(subject.module, subject.args))
