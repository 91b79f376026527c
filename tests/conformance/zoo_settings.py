"""The settings of those architectures that the rules of `zoo_configs.py` do not fit."""

from typing import Any

VOCABULARY = 1000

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
_TWO_STAGES = {"num_hidden_layers": 2, "out_indices": [1, 2]}
_ROTARY = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}
_COMPASS = {"rope_parameters": {"full_attention": _ROTARY}}
_CODEC = {"num_filters": 4, "downsampling_ratios": [2, 4], "depths": [1, 1, 1]}
_CODEBOOK = {"base_channels": 32, "channel_multiplier": [1, 2], "num_res_blocks": 1}
_SAM = {"image_size": 128, "window_size": 4, "global_attn_indexes": [1], "mlp_dim": 128}
_BORROWS_CACHE = {"text_config.num_kv_shared_layers": 2, "backbone_hidden_size": 64}
_IMAGE_CODES = {f"IMGIMG{chr(65 + i)}Z": 900 + i for i in range(8)}
_VISUAL_CODES = {f"<|visual token {i:06}|>": 900 + i for i in range(8)}
_PYRAMID = {
    "backbone_config": {
        "model_type": "pp_lcnet_v4",
        "out_indices": [1, 2, 3, 4],
        "block_configs": [[[3, 96, 96, stride, True]] for stride in (1, 2, 2, 2)],
    }
}
_KERNELS = {
    f"{shape}_{role}": [kernel, 1, [size // 2 for size in kernel]]
    for role, long in {"longratio": 7, "midratio": 5, "shortratio": 3}.items()
    for shape, kernel in {
        "vertical_long_to_small_conv": [long, 1],
        "horizontal_small_to_long_conv": [1, long],
        "symmetric_conv_long": [long, long],
    }.items()
} | {"reduce_channel": [1, 1, 0], "return_channel": [1, 1, 0]}
_TEXT_DETECTOR = {
    "scale_factor_list": [1, 2, 4, 8],
    "kernel_list": [3, 2, 2],
    "intraclass_block_config": _KERNELS,
}
_MERGER = {"vision_config.text_hidden_size": 64, "vision_config.projection_hidden_dim": 128}


def _sections(*sizes: int) -> dict[str, Any]:
    """How the rotary frequencies are shared among time, height and width."""
    return {"text_config.rope_parameters.mrope_section": list(sizes)}


# What the rules get wrong, given to the constructor.
GIVEN: dict[str, dict[str, Any]] = {
    "align": {"vision_config": _EFFICIENT | {"hidden_dim": 320}},
    "apertus1p5": {
        "vision_config": _CODEBOOK | {"codebook_size": 8},
        "audio_config": {"codebook_size": 8},
        "image_token_offset": 900,
        "audio_token_offset": 908,
    },
    "aria": {"projector_patch_to_query_dict": {49: 8}},
    "beit": _FOUR_STAGES,
    "blip-2": {"image_token_index": 4},
    "chameleon": {
        "vocabulary_map": {"<image>": 4} | _IMAGE_CODES,
        "vq_config": _CODEBOOK | {"num_embeddings": 8, "resolution": 16},
    },
    "cohere_compass": {"text_config": _COMPASS, "vision_config": {"out_hidden_size": 64}},
    "cohere_compass_text": _COMPASS,
    "deepseek_ocr2": {
        "text_config": _EXPERTS | {"num_hidden_layers": 2, "mlp_layer_types": ["dense", "sparse"]},
        "vision_config": {"sam_config": _SAM | {"downsample_channels": [32, 64]}},
    },
    "deepseek_v2": _EXPERTS,
    "depth_pro": {
        "patch_size": 32,
        "intermediate_hook_ids": [1, 0],
        "fusion_hidden_size": 16,
        "intermediate_feature_dims": [16, 16],
        "scaled_images_feature_dims": [32, 32, 16],
        **{
            f"{part}_model_config": {"model_type": "dinov2", "patch_size": 8}
            for part in ("image", "patch", "fov")
        },
    },
    "diffusion_gemma": {
        "text_config": {"num_experts": 4, "top_k_experts": 2, "moe_intermediate_size": 32},
        "canvas_length": 7,
    },
    "donut-swin": _WINDOWS,
    "dots1": _EXPERTS | {"n_routed_experts": 4, "n_shared_experts": 1},
    "efficientnet": _EFFICIENT,
    "emu3": {
        "vocabulary_map": {"<image>": 4, "<|extra_200|>": 3} | _VISUAL_CODES,
        "vq_config": _CODEBOOK | {"codebook_size": 8},
    },
    "encoder-decoder": {
        "encoder": _BERT,
        "decoder": _BERT | {"is_decoder": True, "add_cross_attention": True},
    },
    "esm": {"vocab_size": VOCABULARY, "pad_token_id": 1, "mask_token_id": 2},
    "florence2": {"vision_config": {"embed_dim": [16, 32, 64, 128], "depths": [1, 1, 1, 1]}},
    "funnel": {"architectures": ["FunnelModel"], "block_sizes": [1, 1]},
    "gemma3n": {"text_config": {"num_kv_shared_layers": 0}},
    "gemma3n_text": {"num_kv_shared_layers": 0},
    "gemma4": {"vision_config": {}},
    "gemma4_assistant": {
        "text_config": {"hidden_size_per_layer_input": 0, "vocab_size_per_layer_input": 0}
    },
    "gemma4_unified": {"vision_config": {"mm_embed_dim": 64, "output_proj_dims": 64}},
    "granite4_vision": {
        "vision_config": {"model_type": "clip_vision_model", "patch_size": 28},
        "downsample_rate": "2/4",
        "deepstack_layer_map": [[-1, 0]],
        "spatial_target_layers": [1],
        "image_grid_pinpoints": [[224, 448]],
    },
    "layoutlmv3": {"coordinate_size": 8, "shape_size": 16},
    "lfm2_moe": {"num_hidden_layers": 2, "layer_types": ["conv", "full_attention"]},
    "lw_detr": {
        "backbone_config": _TWO_STAGES | {"model_type": "lw_detr_vit", "image_size": 256},
        "projector_scale_factors": [1.0],
        "d_model": 64,
    },
    "nemotron": {"num_key_value_heads": 2},
    "perception_lm": {
        "vision_config": {
            "architecture": "vit_pe_core_large_patch14_336",
            "model_args": {
                "embed_dim": 64,
                "depth": 2,
                "img_size": [56, 56],
                "global_pool": "",
                "ref_feat_shape": [4, 4],
            },
        }
    },
    "pp_doclayout_v2": {"class_thresholds": [0.5] * 2, "class_order": [0, 1]},
    "pp_formulanet": {"vision_config": _SAM | {"decoder_hidden_size": 64}},
    "pp_ocrv5_server_det": _TEXT_DETECTOR,
    "pp_ocrv6_medium_det": _TEXT_DETECTOR | _PYRAMID,
    "pp_ocrv6_small_det": _PYRAMID | {"layer_list_out_channels": [96] * 4},
    "qwen4_exp": {"text_config": _INDEXER},
    "qwen4_exp_text": _INDEXER,
    "reformer": {"is_decoder": True, "axial_pos_embds": False},
    "rf_detr": {
        "backbone_config": _TWO_STAGES
        | {"model_type": "rf_detr_dinov2", "image_size": 128, "patch_size": 16}
    },
    "sapiens2": {"head_config": {"upsample_out_channels": [32, 16], "conv_out_channels": [16]}},
    "speecht5": {"vocab_size": VOCABULARY},
    "swin": _WINDOWS,
    "swin2sr": _WINDOWS | {"num_heads": [2, 2], "image_size": 16},
    "swinv2": _WINDOWS,
    "timm_backbone": {"backbone": "resnet10t", "use_pretrained_backbone": False},
    "tipsv2_dpt": {
        "backbone_config": _FOUR_STAGES
        | {"model_type": "tipsv2_vision_model", "image_size": 112, "reshape_hidden_states": False}
    },
    "unlimited_ocr": {"vision_config": {"sam_config": _SAM | {"downsample_channels": [32, 64]}}},
    "vibevoice": {"audio_config": _CODEC, "semantic_model_config": _CODEC},
    "vibevoice_asr": {
        f"{part}_tokenizer_encoder_config": _CODEC for part in ("acoustic", "semantic")
    },
    "vipllava": {"vision_feature_layer": [-2, -1]},
    "xmod": {"default_language": "en_XX"},
}
# And set after shrinking.
SET: dict[str, dict[str, Any]] = {
    **dict.fromkeys(("glm46v", "glm4v", "glm_ocr", "glmga"), _sections(2, 3, 3)),
    **dict.fromkeys(("hunyuan_vl", "paddleocr_vl", "qwen2_vl", "qwen2_5_vl"), _sections(2, 3, 3)),
    **dict.fromkeys(("idefics3", "smolvlm"), _SMALL_IMAGE),
    **dict.fromkeys(("aya_vision", "lighton_ocr", "mistral3", "mistral_large4"), _FOUR_PATCHES),
    **dict.fromkeys(("gemma4_assistant", "gemma4_unified_assistant"), _BORROWS_CACHE),
    **dict.fromkeys(("inkling2", "inkling2_loop"), _MERGER),
    "align": {"projection_dim": 80, "vision_config.hidden_dim": 320},
    "bailing_hybrid": {"num_experts": 16},
    "beit": {"num_hidden_layers": 4},
    "blt": {
        "encoder_config.hidden_size_global": 64,
        "decoder_config.hidden_size_global": 64,
        "global_config.encoder_cross_output_size": 128,
    },
    "data2vec-vision": {"num_hidden_layers": 4, "out_indices": [0, 1, 2, 3]},
    "dbrx": {
        "attn_config.rope_theta": 1e4,
        "attn_config.clip_qkv": 8.0,
        "ffn_config.hidden_size": 64,
    },
    "dia": {"decoder_config.cross_hidden_size": 64},
    "dots3_note": {"vision_config.adapter_in_dim": 64, "vision_config.adapter_out_dim": 64},
    "dpt": {"num_hidden_layers": 4, "backbone_out_indices": [0, 1, 2, 3], "image_size": 64},
    "efficientnet": {"hidden_dim": 320},
    "ernie4_5_vl_moe": _sections(3, 3, 2),
    "falcon_h1": {"mamba_d_head": 16},
    "gemma3n": {
        "text_config.intermediate_size": [128, 128],
        "vision_config.model_args": {"channel_multiplier": 0.125},
        "vision_config.hidden_size": 2048,
        "vision_config.vocab_offset": 900,
        "vision_config.vocab_size": 8,
        "audio_config.vocab_offset": 908,
        "audio_config.vocab_size": 8,
        "audio_config.conf_num_hidden_layers": 1,
    },
    "glm4v_moe": _sections(2, 1, 1),
    "inkling_mm_model": {"vision_config.text_hidden_size": 64, "audio_config.text_hidden_size": 64},
    "instructblipvideo": {"video_token_index": 4},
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
    "mllama": {
        "text_config.cross_attention_layers": [1],
        "vision_config.image_size": 56,
        "vision_config.intermediate_layers_indices": [0],
        "vision_config.num_global_layers": 1,
        "vision_config.vision_output_dim": 128,
    },
    "molmo2": {"vision_config.num_position_embeddings": 32},
    "molmo3": {"vision_config.num_position_embeddings": 32},
    "moonshine": {"encoder_num_key_value_heads": 8, "decoder_num_key_value_heads": 8},
    "moonshine_streaming": {"num_key_value_heads": 4},
    "perceiver": {"num_cross_attention_heads": 1},
    "qwen2_5_omni_thinker": _sections(2, 3, 3),
    "sapiens2": {"num_key_value_heads_per_layer": [4, 2]},
    "shieldgemma2": {"vision_config.image_size": 64, "yes_token_index": 8, "no_token_index": 9},
    "step3p7": {"text_config.sliding_window": 8, "vision_config.image_size": 112},
    "tipsv2_dpt": {"backbone_config.num_hidden_layers": 4},
    "zamba": {"tie_word_embeddings": False, "attention_hidden_size": 128, "attention_head_dim": 32},
    "zamba2": {
        "mamba_headdim": 16,
        "attention_hidden_size": 128,
        "attention_head_dim": 32,
        "hybrid_layer_ids": [1],
    },
}
