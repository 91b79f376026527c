"""Small static models of the kinds that people put on a GPU or an NPU."""

import torch
from builders import (
    SMALL_DECODER,
    SMALL_ENCODER,
    hf_model,
    timm_model,
    tokens,
    torchvision_model,
)
from subject import Subject, Suite


def whisper_encoder() -> Subject:
    features = {"input_features": torch.randn(1, 80, 200), "decoder_input_ids": torch.tensor([[1]])}
    subject = hf_model("whisper", features, max_source_positions=100)
    subject.module.model, subject.module.names = subject.module.model.encoder, ("input_features",)
    subject.args = subject.args[:1]
    return subject


def recurrent() -> Subject:
    network = torch.nn.LSTM(16, 32, batch_first=True, bidirectional=True)
    return Subject(network.eval(), (torch.randn(1, 8, 16),))


SUITE: Suite = {
    "resnet18": lambda: torchvision_model("resnet18", 64),
    "mobilenet_v3": lambda: torchvision_model("mobilenet_v3_small", 64),
    "shufflenet_v2": lambda: torchvision_model("shufflenet_v2_x0_5", 128),
    "convnext": lambda: timm_model("convnext_atto", 64),
    "vit": lambda: timm_model("vit_tiny_patch16_224", depth=2),
    "swin": lambda: timm_model(
        "swin_tiny_patch4_window7_224", depths=(2, 2), num_heads=(2, 4), embed_dim=32
    ),
    "bert": lambda: hf_model("bert", tokens(1, 32), vocab_size=2000, **SMALL_ENCODER),
    "llama": lambda: hf_model("llama", tokens(1, 32), "AutoModelForCausalLM", **SMALL_DECODER),
    "whisper_encoder": whisper_encoder,
    "wav2vec2": lambda: hf_model(
        "wav2vec2", {"input_values": torch.randn(1, 4000)}, **SMALL_ENCODER
    ),
    "bilstm": recurrent,
}
