"""Further public architectures, each in a configuration that is small and quick to export."""

from typing import Any

import torch
from builders import (
    hf_causal,
    hf_image,
    hf_model,
    hf_seq2seq,
    hf_text,
    image_model,
    timm_model,
    torchvision_model,
)
from subject import Subject, Suite
from torch import nn

ENCODER = dict(hidden_size=64, intermediate_size=128, num_hidden_layers=2, num_attention_heads=4)
TEXT = ENCODER | dict(vocab_size=1000, pad_token_id=0)
DECODER = TEXT | dict(num_key_value_heads=2)
# The default implementation loops in Python over the experts that were hit.
EXPERTS = DECODER | dict(num_experts_per_tok=2, experts_implementation="batched_mm")
STATE_SPACE = dict(hidden_size=64, num_hidden_layers=2, state_size=8, vocab_size=1000)
ENCODER_DECODER = dict(
    d_model=64,
    encoder_layers=2,
    decoder_layers=2,
    encoder_attention_heads=4,
    decoder_attention_heads=4,
    encoder_ffn_dim=128,
    decoder_ffn_dim=128,
)
WAVEFORM = ENCODER | dict(conv_dim=(32,) * 7, num_conv_pos_embeddings=16)


class DenseDetector(nn.Module):
    """A one-stage detector up to its raw boxes and scores: what follows loops in Python."""

    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        self.backbone, self.head = detector.backbone, detector.head

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(self.head(list(self.backbone(images).values())).values())


def ssdlite() -> Subject:
    from torchvision.models import detection

    model = detection.ssdlite320_mobilenet_v3_large(weights_backbone=None, num_classes=5)
    return image_model(DenseDetector(model), 320)


def pyramid_detector(kind: str) -> Subject:
    from torchvision.models import detection

    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18", weights=None, norm_layer=nn.BatchNorm2d
    )
    return image_model(DenseDetector(getattr(detection, kind)(backbone, num_classes=5)), 64)


def detr() -> Subject:
    import transformers

    backbone = transformers.ResNetConfig(
        embedding_size=16, hidden_sizes=[16, 32], depths=[1, 1], out_features=["stage2"]
    )
    config = ENCODER_DECODER | dict(backbone_config=backbone, num_queries=10)
    return hf_image("detr", 64, "AutoModelForObjectDetection", **config)


def waveform_model(kind: str, **config: Any) -> Subject:
    return hf_model(kind, {"input_values": torch.randn(1, 4000)}, **WAVEFORM | config)


def speech_to_text() -> Subject:
    inputs = {
        "input_features": torch.randn(1, 60, 80),
        "decoder_input_ids": torch.randint(5, 900, (1, 6)),
    }
    config = ENCODER_DECODER | dict(vocab_size=1000, conv_channels=64)
    return hf_model("speech_to_text", inputs, "AutoModelForSpeechSeq2Seq", **config)


def spectrogram_transformer() -> Subject:
    inputs = {"input_values": torch.randn(1, 64, 32)}
    config = ENCODER | dict(max_length=64, num_mel_bins=32)
    return hf_model("audio-spectrogram-transformer", inputs, **config)


SUITE: Suite = {
    "image/squeezenet": lambda: torchvision_model("squeezenet1_1", 96),
    "image/googlenet": lambda: torchvision_model(
        "googlenet", 96, aux_logits=False, init_weights=False
    ),
    "image/mnasnet": lambda: torchvision_model("mnasnet0_5", 96),
    "image/regnet_y": lambda: torchvision_model("regnet_y_400mf", 96, dynamic=True),
    "image/ghostnet": lambda: timm_model("ghostnet_050", 96),
    "image/resnest": lambda: timm_model("resnest14d", 64),
    "image/nfnet": lambda: timm_model("test_nfnet", 64),
    "image/convnext_v2": lambda: timm_model("convnextv2_atto", 64),
    "image/mobilevit": lambda: timm_model("mobilevit_xxs", 128),
    "image/edgenext": lambda: timm_model("edgenext_xx_small", 128),
    "image/poolformer": lambda: timm_model("poolformer_s12", 64),
    "image/mlp_mixer": lambda: timm_model("mixer_s32_224"),
    "image/xcit": lambda: timm_model("xcit_nano_12_p16_224", 64, depth=2),
    "image/eva02": lambda: timm_model("eva02_tiny_patch14_224", 56, img_size=56, depth=2),
    "image/dinov2": lambda: hf_image("dinov2", 70, image_size=56, **ENCODER),
    "segmentation/lraspp": lambda: torchvision_model(
        "lraspp_mobilenet_v3_large", 96, weights_backbone=None
    ),
    "segmentation/segformer": lambda: hf_image(
        "segformer", 64, "AutoModelForSemanticSegmentation", depths=[1, 1, 1, 1]
    ),
    "detection/ssdlite": ssdlite,
    "detection/retinanet": lambda: pyramid_detector("RetinaNet"),
    "detection/fcos": lambda: pyramid_detector("FCOS"),
    "detection/detr": detr,
    "detection/yolos": lambda: hf_image(
        "yolos", 64, "AutoModelForObjectDetection", image_size=[96, 96], **ENCODER
    ),
    "speech/hubert": lambda: waveform_model("hubert"),
    "speech/wavlm": lambda: waveform_model("wavlm"),
    "speech/conformer": lambda: waveform_model("wav2vec2-conformer", max_source_positions=100),
    "speech/speech_to_text": speech_to_text,
    "speech/spectrogram_transformer": spectrogram_transformer,
    "text/albert": lambda: hf_text("albert", **TEXT),
    "text/roberta": lambda: hf_text("roberta", dynamic=True, **TEXT),
    "text/deberta_v2": lambda: hf_text(
        "deberta-v2", relative_attention=True, pos_att_type=["p2c", "c2p"], **TEXT
    ),
    "text/modernbert": lambda: hf_text("modernbert", local_attention=8, **TEXT),
    "text/bart": lambda: hf_seq2seq("bart", vocab_size=1000, **ENCODER_DECODER),
    "decoder/mistral": lambda: hf_causal("mistral", dynamic=True, sliding_window=8, **DECODER),
    "decoder/gemma2": lambda: hf_causal("gemma2", head_dim=16, sliding_window=8, **DECODER),
    "decoder/phi3": lambda: hf_causal("phi3", **DECODER),
    "decoder/gpt_neox": lambda: hf_causal("gpt_neox", **TEXT),
    "decoder/bloom": lambda: hf_causal("bloom", hidden_size=64, n_head=4, vocab_size=1000),
    "experts/mixtral": lambda: hf_causal("mixtral", num_local_experts=4, **EXPERTS),
    "experts/qwen2_moe": lambda: hf_causal(
        "qwen2_moe",
        num_experts=4,
        moe_intermediate_size=32,
        shared_expert_intermediate_size=64,
        **EXPERTS,
    ),
    "experts/olmoe": lambda: hf_causal("olmoe", num_experts=4, **EXPERTS),
    "state_space/mamba": lambda: hf_causal("mamba", **STATE_SPACE),
    "state_space/mamba2": lambda: hf_causal(
        "mamba2", num_heads=8, head_dim=16, n_groups=2, chunk_size=8, **STATE_SPACE
    ),
    "state_space/falcon_mamba": lambda: hf_causal("falcon_mamba", **STATE_SPACE),
    "state_space/rwkv": lambda: hf_causal("rwkv", context_length=32, **TEXT),
}
