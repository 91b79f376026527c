"""Which graphs a model becomes in each format, and the options that its runtime needs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch.export import ExportedProgram
from transformers.models.auto import modeling_auto

from pt2c._pretrained import decoders, encoders
from pt2c._pretrained.inputs import IMAGE, TEXT, Preprocessing
from pt2c._pretrained.repository import Repository
from pt2c._pretrained.tracing import Graph, NotExportableError
from pt2c.errors import Error

DEFAULT_CONTEXT = 2048
# For a model that reads its whole context at each call.
SHORT_CONTEXT = 128
PREFILL_LENGTH = 64
_LIMITS = "max_target_positions", "max_position_embeddings", "n_positions", "max_seq_len"


@dataclass
class Method:
    graph: Graph
    program: ExportedProgram


@dataclass
class Plan:
    task: str
    context: int
    files: dict[str, dict[str, Method]]
    """The methods of each file, by their names. A lone one may have an empty name."""
    options: dict[str, Any] = field(default_factory=dict)
    """For `convert`, on the first file."""
    generation: dict[str, Any] = field(default_factory=dict)
    """For pt2c.json. Empty for a model that is called once."""
    notes: list[str] = field(default_factory=list)
    encoder: Graph | None = None


def own_limit(repository: Repository) -> int | None:
    config = repository.config.get_text_config(decoder=True)
    limits = [getattr(config, name, None) for name in _LIMITS]
    return next((each for each in limits if isinstance(each, int) and each > 0), None)


def default_context(repository: Repository) -> int:
    limits: list[Any] = [DEFAULT_CONTEXT, own_limit(repository) or DEFAULT_CONTEXT]
    if repository.has("sentence_bert_config.json"):
        limits.append(repository.read_json("sentence_bert_config.json").get("max_seq_length"))
    limits.append(getattr(repository.tokenizer, "model_max_length", None))
    return int(min(filter(None, limits)))


def _traced(graph: Graph) -> Method:
    return Method(graph, graph.trace())


def plan_for_one_call(
    model: Any,
    repository: Repository,
    source: Preprocessing,
    output: Path,
    context: int,
    device: str,
) -> Plan:
    module = encoders.module_for(model, repository)
    # The other formats are for phones, and plan their memory for the largest batch.
    graph = encoders.graph_of(module, source, context, device != "cpu", output.suffix == ".onnx")
    kind = {TEXT: "text", IMAGE: "images"}.get(source.kind, "sound")
    is_embedding = isinstance(module, encoders.SentenceEmbedding)
    task = "sentence embeddings" if is_embedding else f"{kind}, as {type(model).__name__}"
    return Plan(task, context, {output.name: {"": _traced(graph)}})


def _as_list(ids: Any) -> list[int]:
    return [] if ids is None else [ids] if isinstance(ids, int) else list(ids)


def _token_ids(model: Any, tokenizer: Any) -> dict[str, list[int]]:
    """A chat model may end its turn with the tokenizer's, which the configuration lacks."""
    config = model.generation_config
    ends = _as_list(config.eos_token_id) + _as_list(getattr(tokenizer, "eos_token_id", None))
    start = config.decoder_start_token_id if model.config.is_encoder_decoder else None
    return {"eos_token_ids": list(dict.fromkeys(ends)), "start_token_ids": _as_list(start)}


def _is_bidirectional(config: Any) -> bool:
    """An architecture for masked words is causal only where its configuration says so."""
    if config.is_encoder_decoder:
        return False
    is_causal = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    is_for_masks = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    return (is_for_masks and not is_causal) or getattr(config, "attn_type", "") == "bi"


def _has_equal_heads(graph: Graph) -> bool:
    return len({x.shape for x in graph.inputs.values() if x.ndim == 4}) == 1


def plan_for_generation(
    model: Any,
    repository: Repository,
    source: Preprocessing,
    output: Path,
    context: int,
    device: str,
    is_context_given: bool,
) -> Plan:
    not_causal = Error(
        f"{repository.name} attends to later tokens too, and so does not generate one by one",
        "export it with torch.export yourself, and give the archive to `pt2c convert`",
    )
    if _is_bidirectional(model.config):
        raise not_causal
    plan = Plan("text generation", context, {output.name: {}})
    methods, is_onnx = plan.files[output.name], output.suffix == ".onnx"
    has_signatures = output.suffix == ".tflite" or (output.suffix == ".aimodel" and device != "cpu")
    encoder = None
    if model.config.is_encoder_decoder:
        encoder = encoders.graph_of(decoders.Encoder(model), source, context, has_signatures, False)

    plan.encoder = encoder

    def methods_of(graph: Graph) -> dict[str, Method]:
        if not has_signatures:
            return {"decode" if encoder and not is_onnx else "": _traced(graph)}
        lengths = {"prefill": min(PREFILL_LENGTH, plan.context), "decode": 1}
        return {name: _traced(decoders.with_length(graph, n)) for name, n in lengths.items()}

    try:
        make = decoders.with_past if is_onnx else decoders.with_state
        decoder, cache = make(model, context, encoder), "inputs" if is_onnx else "state"
        methods |= methods_of(decoder)
    except NotExportableError as error:
        if encoder:
            raise
        # Without a cache it reads its padding. Only the real weights show whether that is harmless.
        is_unknown = not isinstance(error, decoders.OtherMemoryError)
        if is_unknown and not decoders.ignores_later_tokens(repository.load(with_weights=True)):
            raise not_causal from error
        plan.context = context if is_context_given else min(context, SHORT_CONTEXT)
        decoder, cache = decoders.without_cache(model, plan.context, not is_onnx), "none"
        methods |= methods_of(decoder)
        plan.notes.append(
            f"it has no cache, and reads all {plan.context} tokens of its context at each call, "
            f"since {error.message}"
        )
    plan.generation = _token_ids(model, repository.tokenizer) | {"cache": cache}
    ends = plan.generation["eos_token_ids"]

    if has_signatures:
        plan.generation["prefill_length"] = methods["prefill"].graph.inputs[TEXT].shape[1]
        plan.options["share_state"] = True
    if encoder and is_onnx:
        plan.files[f"{output.stem}.encoder.onnx"] = {"": _traced(encoder)}
    elif encoder:
        plan.files[output.name] = {"encode": _traced(encoder)} | methods
    elif cache == "inputs" and ends and _has_equal_heads(decoder):
        constants = {"eos_token_id": ends, "context_length": [context]}
        plan.options |= {"runtime": "onnxruntime", "genai": True, "constants": constants}
    elif output.suffix == ".pte":
        lengths = dict.fromkeys(("get_max_seq_len", "get_max_context_len"), plan.context)
        constants = {name: [n] for name, n in lengths.items()} | (
            {"get_eos_ids": ends} if ends else {}
        )
        plan.options |= {"runtime": "executorch-llm", "constants": constants}
    return plan
