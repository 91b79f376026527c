"""The architectures of transformers, timm and diffusers, shrunk, with random weights."""

from functools import partial
from typing import Any

import builders
import torch
import transformers
from subject import Subject, Suite
from torch import nn
from torch.export import Dim
from transformers.models.auto import modeling_auto as auto
from zoo_configs import small_config
from zoo_own_inputs import inputs_for
from zoo_parts import Parts, encoder_inputs

MAX_PARAMETERS = 50_000_000

TIMM = """
    cait_xxs24_224 coat_lite_tiny convit_tiny convmixer_768_32
    convnextv2_atto crossvit_tiny_240 cs3darknet_focus_s davit_tiny dla34 dpn68 eca_nfnet_l0
    edgenext_xx_small efficientformerv2_s0 efficientvit_b0 efficientvit_m0 eva02_tiny_patch14_224
    fasternet_t0 fastvit_t8 focalnet_tiny_srf gcvit_xxtiny ghostnetv2_100 gmlp_ti16_224
    halonet26t hgnetv2_b0 hiera_tiny_224 inception_next_atto lambda_resnet26t levit_128s
    mambaout_femto maxvit_pico_rw_256 mixnet_s mobilenetv4_conv_small mobilevitv2_050 nest_tiny
    pit_ti_224 poolformerv2_s12 pvt_v2_b0 repvit_m0_9 resnest14d sequencer2d_s skresnet18
    starnet_s050 tiny_vit_5m_224 volo_d1_224 xcit_nano_12_p16_224
"""
# These are also exported with a dynamic batch and sequence, and the decoders with a cache.
DECODERS = """
    bloom cohere deepseek_v3 falcon gemma2 gemma3_text glm4 gpt2 gpt_neox gpt_oss gptj granite
    llama mistral mixtral olmo2 opt phi3 qwen2_moe qwen3 qwen3_moe starcoder2
"""
ENCODERS = "albert bart bert deberta-v2 electra modernbert mpnet roformer t5 xlm-roberta"
# Whole, these need a processor's inputs, or compute sizes from values.
IN_PARTS = """
    cohere_compass cosmos3_edge cosmos3_omni deepseek_vl_hybrid dots3_note ernie4_5_vl_moe
    exaone4_5 fast_vlm glm46v glm4v glm4v_moe glm5_next glm_ocr glmga granite4_vision
    granite_docling hunyuan_vl hy_v4_vl hyperclovax_vision_v2 inkling2 inkling2_loop instructblip
    janus kimi_k25 kosmos-2 lfm2_vl lfm3_vl lighton_ocr llava_next llava_next_video llava_onevision
    llava_onevision1_5 minicpm_ocr minicpmv4_6 minicpmv4_7 minimax_m3_vl mistral3 mistral_large4
    molmo2 molmo3 muse_glimmer muse_spark nemotron_h_omni ovis2 ovis2_5 paddleocr_vl paligemma
    qwen2_5_omni_thinker qwen2_5_vl qwen2_vl qwen3_5 qwen3_5_moe qwen3_omni_moe_thinker qwen3_vl
    qwen3_vl_moe qwen4 qwen4_exp qwen4_moe unlimited_ocr video_llama_3
"""
# No automatic class builds these from their configuration, or it takes no plain input.
HEADS = {
    "causal/musicgen": "MusicgenForConditionalGeneration",
    "causal/musicgen_melody": "MusicgenMelodyForConditionalGeneration",
    "text/perceiver": "PerceiverForMaskedLM",
    "image/perceiver": "PerceiverForImageClassificationFourier",
    "image/shieldgemma2": "ShieldGemma2ForImageClassification",
    "audio/omniasr_ctc": "OmniASRForCTC",
    "audio/pop2piano": "Pop2PianoForConditionalGeneration",
    "audio/speech-encoder-decoder": "SpeechEncoderDecoderModel",
    "audio/speecht5": "SpeechT5ForSpeechToText",
    "vision_language/evolla": "EvollaForProteinText2Text",
}


def _built(kind: str, factory: str, limit: int = MAX_PARAMETERS) -> Any:
    maker = getattr(transformers, factory)
    make = partial(getattr(maker, "from_config", None) or maker._from_config, small_config(kind))
    try:
        with torch.device("meta"):
            count = sum(each.numel() for each in make().parameters())
    except ImportError as error:
        raise ValueError(f"it needs another package: {error}") from error
    if count > limit:
        raise ValueError(f"it stays too large: {count:,} parameters")
    return make().float().eval()


@torch.no_grad()
def hf(kind: str, factory: str = "AutoModel", sees: bool = False) -> Subject:
    model = _built(kind, factory)
    inputs = inputs_for(model, kind, sees)
    module = builders.Tensors(model, tuple(inputs))
    for norm in module.modules():
        # Some start with tiny gains: the image fades, and rounding decides which boxes score best.
        if isinstance(norm, nn.BatchNorm2d):
            norm.reset_parameters()
    subject = builders.as_if_trained(Subject(module, tuple(inputs.values())))
    for name, buffer in module.named_buffers():
        if name.endswith("running_var"):
            buffer.clamp_(min=0.01)  # A channel that hardly varied would blow up rounding errors.
    return subject


@torch.no_grad()
def in_parts(kind: str) -> Subject:
    model = _built(kind, "AutoModelForImageTextToText", 4 * MAX_PARAMETERS)
    encoder = model.get_encoder(modality="image")
    inputs = encoder_inputs(encoder)
    module = Parts(encoder, model.get_decoder(), inputs)
    args = builders.tokens(2, 16)["input_ids"], *(inputs[name] for name in module.names)
    return builders.as_if_trained(Subject(module, args))


def dynamic(kind: str, factory: str) -> Subject:
    subject = hf(kind, factory)
    axes = {0: Dim.DYNAMIC(max=4), 1: Dim.DYNAMIC(max=64)}
    subject.dynamic_shapes = ((axes,) * len(subject.args),)
    other = builders.tokens(3, 29) | {"decoder_input_ids": torch.randint(5, 900, (3, 4))}
    subject.other_args = tuple(other[name] for name in subject.module.names)
    return subject


class Cached(nn.Module):
    """A decoder that takes and gives the keys and values of each layer."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, *past: torch.Tensor) -> Any:
        cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        out = self.model(ids, attention_mask=mask, past_key_values=cache, use_cache=True)
        return out.logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))


@torch.no_grad()
def cached(kind: str) -> Subject:
    module = Cached(hf(kind, "AutoModelForCausalLM").module.model)

    def call(batch: int, seen: int, length: int) -> tuple[torch.Tensor, ...]:
        ids = torch.randint(5, 900, (batch, seen + length))
        mask = torch.ones_like(ids)
        mask[0, :2] = 0
        return ids[:, seen:].clone(), mask, *module(ids[:, :seen], mask[:, :seen])[1:]

    args, batch, length = call(2, 11, 3), Dim.DYNAMIC(max=4), Dim.DYNAMIC(max=64)
    past = ({0: batch, 2: length},) * (len(args) - 2)
    shapes = {0: batch, 1: length}, {0: batch, 1: Dim.DYNAMIC(max=128)}, past
    return Subject(module, args, shapes, call(3, 17, 2))


class Assistant(nn.Module):
    """A draft model, which reads the keys and values of the model that it assists."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, state: torch.Tensor, *past: torch.Tensor) -> Any:
        shared = dict.fromkeys(("sliding_attention", "full_attention"), past)
        return self.model(inputs_embeds=state, shared_kv_states=shared).logits


def assistant(kind: str) -> Subject:
    args = torch.randn(1, 1, 128), *torch.randn(2, 1, 2, 11, 16)
    return builders.as_if_trained(Subject(Assistant(_built(kind, "AutoModelForCausalLM")), args))


def timm_family(name: str) -> Subject:
    import timm

    size = timm.get_pretrained_cfg(name).input_size[-1]
    return builders.timm_model(name, size)


def diffusion(kind: str, inputs: dict[str, tuple[int, ...]], **config: Any) -> Subject:
    import diffusers

    args = [
        torch.randint(9, size) if name in ("timestep", "class_labels") else torch.randn(size)
        for name, size in inputs.items()
    ]
    module = builders.Tensors(getattr(diffusers, kind)(**config), tuple(inputs))
    return builders.as_if_trained(Subject(module, tuple(args)))


def _kinds(*tasks: str) -> set[str]:
    return {kind for task in tasks for kind in getattr(auto, f"MODEL_FOR_{task}_MAPPING_NAMES")}


def _group(name: str, kinds: Any, *options: Any, make: Any = hf) -> Suite:
    return {f"{name}/{kind}": partial(make, kind, *options) for kind in sorted(kinds)}


CAUSAL = _kinds("CAUSAL_LM")
TEXT = _kinds("MASKED_LM", "SEQUENCE_CLASSIFICATION", "SEQ_TO_SEQ_CAUSAL_LM") - CAUSAL
MATCHING = _kinds("ZERO_SHOT_IMAGE_CLASSIFICATION")
WHOLE = _kinds("IMAGE_TEXT_TO_TEXT") - set(IN_PARTS.split())
LATENTS, LEVELS = (1, 4, 16, 16), {"block_out_channels": (32, 64), "layers_per_block": 1}

SUITE: Suite = {
    **_group("causal", CAUSAL, "AutoModelForCausalLM"),
    **_group("causal", (kind for kind in CAUSAL if kind.endswith("_assistant")), make=assistant),
    **_group("text", TEXT),
    **_group("text", ["encoder-decoder"], "AutoModelForSeq2SeqLM"),
    **_group("image", _kinds("IMAGE", "IMAGE_CLASSIFICATION") - MATCHING),
    **_group("image", ["pp_lcnet"], "AutoModelForImageClassification"),
    **_group("timm", TIMM.split(), make=timm_family),
    **_group("audio", _kinds("AUDIO_CLASSIFICATION", "CTC", "SPEECH_SEQ_2_SEQ") - TEXT),
    **_group("detection", _kinds("OBJECT_DETECTION"), "AutoModelForObjectDetection"),
    **_group("segmentation", _kinds("SEMANTIC_SEGMENTATION"), "AutoModelForSemanticSegmentation"),
    **_group("vision_language", MATCHING, "AutoModel", True),
    **_group("vision_language", WHOLE, "AutoModelForImageTextToText", True),
    **{name: partial(hf, name.split("/")[1], head) for name, head in HEADS.items()},
    **_group("in_parts", IN_PARTS.split(), make=in_parts),
    **_group("dynamic", DECODERS.split(), "AutoModelForCausalLM", make=dynamic),
    **_group("dynamic", ENCODERS.split(), "AutoModel", make=dynamic),
    **_group("cached", DECODERS.split(), make=cached),
    "diffusion/unet": lambda: diffusion(
        "UNet2DConditionModel",
        {"sample": LATENTS, "timestep": (1,), "encoder_hidden_states": (1, 7, 32)},
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
        cross_attention_dim=32,
        **LEVELS,
    ),
    "diffusion/vae": lambda: diffusion(
        "AutoencoderKL",
        {"sample": (1, 3, 32, 32)},
        down_block_types=("DownEncoderBlock2D",) * 2,
        up_block_types=("UpDecoderBlock2D",) * 2,
        **LEVELS,
    ),
    "diffusion/dit": lambda: diffusion(
        "DiTTransformer2DModel",
        {"hidden_states": LATENTS, "timestep": (1,), "class_labels": (1,)},
        num_attention_heads=4,
        attention_head_dim=16,
        num_layers=2,
        sample_size=16,
    ),
}
