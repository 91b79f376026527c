"""Shrinks the default configuration of any architecture of transformers."""

from functools import reduce
from operator import setitem
from typing import Any

import transformers

LAYERS, VOCABULARY = 2, 1000

# A size, and the attributes that are cut down to it.
_LIMITS = {
    1: """n_group topk_group n_groups mamba_n_groups n_shared_experts first_k_dense_replace
        num_dense_layers attn_layer_offset expert_layer_offset num_group speech_encoder_layers
        t2u_encoder_layers t2u_decoder_layers""",
    LAYERS: """num_hidden_layers num_layers n_layer n_layers encoder_layers decoder_layers depth
        num_encoder_layers num_decoder_layers attn_layer_period expert_layer_period
        num_experts_per_tok num_experts_per_token moe_topk moe_k top_k_experts num_frames
        num_self_attends_per_block""",
    4: """num_attention_heads num_heads n_head n_heads encoder_attention_heads num_experts
        decoder_attention_heads num_local_experts n_routed_experts moe_num_experts
        linear_num_key_heads linear_num_value_heads linear_num_heads mm_tokens_per_image""",
    8: """qk_rope_head_dim qk_nope_head_dim rotary_dim state_size mamba_d_state ssm_state_size
        chunk_size mamba_chunk_size sliding_window index_topk mamba_n_heads mamba_num_heads""",
    16: """head_dim d_head d_kv kv_channels v_head_dim qk_head_dim kv_lora_rank q_lora_rank
        linear_key_head_dim linear_value_head_dim linear_head_dim mamba_d_head mamba_head_dim
        index_head_dim global_head_dim hidden_size_per_layer_input num_queries num_latents""",
    # With fewer heads, scores tie at 0, and PyTorch leaves open which `topk` takes.
    32: "index_n_heads",
    64: """hidden_size d_model n_embd dim emb_dim embed_dim embedding_size embedding_dim lru_width
        word_embed_proj_dim attention_hidden_size projection_dim pooler_hidden_size d_latents
        cross_attention_hidden_size entity_emb_size output_hidden_size
        encoder_hidden_size projection_size""",
    128: """intermediate_size ffn_dim d_ff dff d_inner n_inner hidden_dim ffn_hidden_size
        encoder_ffn_dim decoder_ffn_dim moe_intermediate_size shared_expert_intermediate_size
        shared_intermediate_size expert_ffn_hidden_size intermediate_size_mlp mamba_d_ssm
        speech_encoder_intermediate_size t2u_encoder_ffn_dim t2u_decoder_ffn_dim""",
    512: "max_position_embeddings n_positions",
    VOCABULARY: """vocab_size vocab_size_per_layer_input encoder_vocab_size decoder_vocab_size
        entity_vocab_size t2u_vocab_size char_vocab_size encoder_hash_byte_group_vocab""",
}
_LIMIT = {name: size for size, names in _LIMITS.items() for name in names.split()}

_EXPERTS = {"num_experts_per_tok": 2}
_WINDOWS = {"embed_dim": 24, "depths": [2, 2], "num_heads": [2, 4], "image_size": 56}
_BERT = {"model_type": "bert"}
_EFFICIENT = {"width_coefficient": 0.25, "depth_coefficient": 0.25, "image_size": 64}
_INDEXER = {
    "indexer_head_dim": 256,
    "indexer_budget": 16,
    "indexer_n_heads": 32,
    "indexer_kv_heads": 1,
    "indexer_compress_ratio": 4,
}
_FOUR_STAGES = {"num_hidden_layers": 4, "out_indices": [1, 2, 3, 4]}
_FOUR_PATCHES = {"vision_config.image_size": 56}
_SMALL_IMAGE = {"vision_config.image_size": 128}


def _sections(*sizes: int) -> dict[str, Any]:
    """How the rotary frequencies are shared among time, height and width."""
    return {"text_config.rope_parameters.mrope_section": list(sizes)}


# What the rules get wrong, given to the constructor.
_GIVEN: dict[str, dict[str, Any]] = {
    "align": {"vision_config": _EFFICIENT | {"hidden_dim": 320}},
    "aria": {"projector_patch_to_query_dict": {49: 8}},
    "beit": _FOUR_STAGES,
    "blip-2": {"image_token_index": 4},
    "deepseek_v2": _EXPERTS,
    "dots1": _EXPERTS | {"n_routed_experts": 4, "n_shared_experts": 1},
    "donut-swin": _WINDOWS,
    "efficientnet": _EFFICIENT,
    "encoder-decoder": {
        "encoder": _BERT,
        "decoder": _BERT | {"is_decoder": True, "add_cross_attention": True},
    },
    "esm": {"vocab_size": VOCABULARY, "pad_token_id": 1, "mask_token_id": 2},
    "funnel": {"architectures": ["FunnelModel"], "block_sizes": [1, 1]},
    "gemma3n_text": {"num_kv_shared_layers": 0},
    "layoutlmv3": {"coordinate_size": 8, "shape_size": 16},
    "lfm2_moe": {"num_hidden_layers": 2, "layer_types": ["conv", "full_attention"]},
    "nemotron": {"num_key_value_heads": 2},
    "qwen4_exp": {"text_config": _INDEXER},
    "qwen4_exp_text": _INDEXER,
    "reformer": {"is_decoder": True, "axial_pos_embds": False},
    "swin": _WINDOWS,
    "swin2sr": _WINDOWS | {"num_heads": [2, 2], "image_size": 16},
    "swinv2": _WINDOWS,
    "timm_backbone": {"backbone": "resnet10t", "use_pretrained_backbone": False},
    "vipllava": {"vision_feature_layer": [-2, -1]},
    "xmod": {"default_language": "en_XX"},
}
# And set after shrinking.
_SET: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("glm46v", "glm4v", "glm_ocr", "glmga"), _sections(2, 3, 3)),
    **dict.fromkeys(("hunyuan_vl", "paddleocr_vl", "qwen2_vl", "qwen2_5_vl"), _sections(2, 3, 3)),
    **dict.fromkeys(("idefics3", "smolvlm"), _SMALL_IMAGE),
    **dict.fromkeys(("aya_vision", "lighton_ocr", "mistral3", "mistral_large4"), _FOUR_PATCHES),
    "align": {"projection_dim": 80, "vision_config.hidden_dim": 320},
    "bailing_hybrid": {"num_experts": 16},
    "beit": {"num_hidden_layers": 4},
    "data2vec-vision": {"num_hidden_layers": 4, "out_indices": [0, 1, 2, 3]},
    "dbrx": {
        "attn_config.rope_theta": 1e4,
        "attn_config.clip_qkv": 8.0,
        "ffn_config.hidden_size": 64,
    },
    "dots3_note": {"vision_config.adapter_in_dim": 64, "vision_config.adapter_out_dim": 64},
    "dpt": {"num_hidden_layers": 4, "backbone_out_indices": [0, 1, 2, 3], "image_size": 64},
    "efficientnet": {"hidden_dim": 320},
    "ernie4_5_vl_moe": _sections(3, 3, 2),
    "falcon_h1": {"mamba_d_head": 16},
    "glm4v_moe": _sections(2, 1, 1),
    "lilt": {"hidden_size": 96},
    "llama4": {
        "vision_config.image_size": 56,
        "vision_config.intermediate_size": 256,
        "vision_config.projector_input_dim": 64,
        "vision_config.projector_output_dim": 64,
        "vision_config.vision_output_dim": 64,
    },
    "mamba2": {"num_heads": 8},
    "mistral4": {"head_dim": 16},
    "molmo2": {"vision_config.num_position_embeddings": 32},
    "molmo3": {"vision_config.num_position_embeddings": 32},
    "moonshine": {"encoder_num_key_value_heads": 8, "decoder_num_key_value_heads": 8},
    "moonshine_streaming": {"num_key_value_heads": 4},
    "qwen2_5_omni_thinker": _sections(2, 3, 3),
    "step3p7": {"text_config.sliding_window": 8, "vision_config.image_size": 112},
    "zamba": {"tie_word_embeddings": False, "attention_hidden_size": 128, "attention_head_dim": 32},
    "zamba2": {
        "mamba_headdim": 16,
        "attention_hidden_size": 128,
        "attention_head_dim": 32,
        "hybrid_layer_ids": [1],
    },
}


def _shrunk_list(name: str, value: list[Any], layers: int | None) -> list[Any]:
    if name == "depths":
        return [min(depth, LAYERS) for depth in value]
    if len(value) != layers or not ("layer" in name or name.endswith("types")):
        return value
    # A hybrid keeps one layer of each of its first two kinds.
    return [value[0], next((each for each in value if each != value[0]), value[0])]


def _shrink(config: Any) -> None:
    settings = dict(vars(config))
    layers = None if "depths" in settings else getattr(config, "num_hidden_layers", None)
    for name, value in settings.items():
        if isinstance(value, transformers.PreTrainedConfig):
            _shrink(value)
        elif type(value) is int and name.endswith("key_value_heads"):
            setattr(config, name, 4 if value == settings.get("num_attention_heads") else 2)
        elif type(value) is int and name.endswith(("_token_id", "_index")):
            setattr(config, name, value if value < VOCABULARY else 4 if "image" in name else 3)
        elif type(value) is int:
            setattr(config, name, min(value, _LIMIT.get(name, value)))
        elif isinstance(value, list) and (shrunk := _shrunk_list(name, value, layers)) != value:
            setattr(config, name, shrunk)
    if "head_dim" in settings and "qk_rope_head_dim" in settings:
        config.head_dim = config.qk_rope_head_dim
    elif settings.get("head_dim", 0) is None:
        config.head_dim = _LIMIT["head_dim"]
    config.use_cache = False


def small_config(kind: str) -> Any:
    given = {
        name: dict(v) if isinstance(v, dict) else v for name, v in _GIVEN.get(kind, {}).items()
    }
    config = transformers.AutoConfig.for_model(kind, **given)
    _shrink(config)
    for path, value in _SET.get(kind, {}).items():
        *owners, name = path.split(".")
        owner = reduce(getattr, owners, config)
        (setitem if isinstance(owner, dict) else setattr)(owner, name, value)
    return config
