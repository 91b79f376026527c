"""Shrinks the default configuration of any architecture of transformers."""

from copy import deepcopy
from functools import reduce
from operator import setitem
from typing import Any

import transformers
from zoo_settings import GIVEN, SET, VOCABULARY

LAYERS = 2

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
    config = transformers.AutoConfig.for_model(kind, **deepcopy(GIVEN.get(kind, {})))
    _shrink(config)
    for path, value in SET.get(kind, {}).items():
        *owners, name = path.split(".")
        owner = reduce(getattr, owners, config)
        (setitem if isinstance(owner, dict) else setattr)(owner, name, deepcopy(value))
    return config
