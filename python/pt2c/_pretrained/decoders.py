"""Models that generate text, as functions of tensors. Each gives the last token's logits."""

import inspect
from typing import Any

import torch
from torch import nn
from torch._subclasses import FakeTensorMode
from transformers import GenerationMixin
from transformers import cache_utils as caches

from pt2c._pretrained.inputs import TEXT, Tensors
from pt2c._pretrained.tracing import Graph, NotExportableError, any_length, up_to
from pt2c._verify.comparing import DEFAULT_TOLERANCE, compare

SOURCE_MASK = "encoder_attention_mask"
_ANSWER = "decoder_input_ids"
_LONGEST_ANSWER = 64
Pairs = list[tuple[torch.Tensor, torch.Tensor]]


class OtherMemoryError(NotExportableError):
    """The model has a recurrent state, or no cache."""


class _GrowingLayer(caches.DynamicLayer):
    """Unlike its base, this does not ask whether it is empty, which would fix the answer."""

    def __init__(self, keys: torch.Tensor, values: torch.Tensor) -> None:
        super().__init__()
        self.lazy_initialization(keys, values)
        self.keys, self.values = keys, values

    def get_seq_length(self) -> int:
        length: int = self.keys.shape[-2]
        return length


def _fixed_layer(keys: torch.Tensor, values: torch.Tensor, position: torch.Tensor) -> Any:
    layer = caches.StaticLayer(keys.shape[2])
    layer.keys, layer.values, layer.cumulative_length = keys, values, position.clone()
    layer.device, layer.batch_size, layer.is_initialized = keys.device, 1, True
    return layer


def _cache_of(layers: list[Any]) -> Any:
    cache = caches.DynamicCache()
    cache.layers = layers
    return cache


def _named(prefix: str, pairs: Pairs) -> Tensors:
    return {
        f"{prefix}_{kind}_{i}": x
        for i, pair in enumerate(pairs)
        for kind, x in zip(("key", "value"), pair, strict=True)
    }


def _pairs(prefix: str, tensors: Tensors) -> Pairs:
    found = [x for name, x in tensors.items() if name.startswith(prefix)]
    return list(zip(found[::2], found[1::2], strict=True))


def _pairs_in(cache: Any) -> Pairs:
    return [(layer.keys, layer.values) for layer in cache.layers]


class Generating(nn.Module):
    """Calls a decoder, or the decoder of an encoder-decoder, in one way."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.parameter_names = set(inspect.signature(model.forward).parameters)

    def logits(self, ids: torch.Tensor, cache: Any, inputs: Tensors, **more: Any) -> torch.Tensor:
        if cross := _pairs("cross", inputs):
            cache = caches.EncoderDecoderCache(cache, _cache_of([_GrowingLayer(*x) for x in cross]))
            # Only its shape is read.
            encoded = torch.zeros(1, cross[0][0].shape[2], self.model.config.hidden_size)
            more = {"decoder_input_ids": ids, "encoder_outputs": (encoded,)}
            more["attention_mask"] = inputs.get(SOURCE_MASK)
        else:
            more[TEXT] = ids
        if "logits_to_keep" in self.parameter_names:
            more["logits_to_keep"] = 1
        key = "cache" if "cache" in self.parameter_names else "past_key_values"
        return self.model(**more, **{key: cache}, use_cache=True).logits[:, -1:]


class Encoder(Generating):
    """Gives the keys and values that each layer of the decoder attends to."""

    def caches_after_one_token(self, inputs: Tensors) -> Any:
        cache = caches.EncoderDecoderCache(caches.DynamicCache(), caches.DynamicCache())
        key = "cache" if "cache" in self.parameter_names else "past_key_values"
        start = torch.zeros(1, 1, dtype=torch.int64)
        self.model(**inputs, decoder_input_ids=start, use_cache=True, **{key: cache})
        return cache

    def forward(self, **inputs: torch.Tensor) -> Tensors:
        return _named("cross", _pairs_in(self.caches_after_one_token(inputs).cross_attention_cache))


class WithPast(Generating):
    """Takes the cache, and gives a longer one."""

    def forward(self, **inputs: torch.Tensor) -> Tensors:
        ids, past = inputs[TEXT], _pairs("past", inputs)
        more = {name: inputs[name] for name in ("attention_mask", "position_ids") if name in inputs}
        for x in (x for pair in past for x in pair):
            torch._check(x.shape[2] == past[0][0].shape[2])
        for x in inputs.values():
            torch._check(x.shape[0] == ids.shape[0])
        if "attention_mask" in more:
            # As two bounds, so that the mask's length stays a size of its own.
            excess = more["attention_mask"].shape[1] - ids.shape[1] - past[0][0].shape[2]
            torch._check(excess <= 0)
            torch._check(excess >= 0)
        cache = _cache_of([_GrowingLayer(*pair) for pair in past])
        return {"logits": self.logits(ids, cache, inputs, **more)} | _named(
            "present", _pairs_in(cache)
        )


class WithState(Generating):
    """Keeps the cache in buffers, and writes to them from the position `input_pos` on."""

    def __init__(self, model: Any, shapes: Pairs, context: int) -> None:
        super().__init__(model)
        for name, x in _named("cache", shapes).items():
            self.register_buffer(name, torch.zeros(1, x.shape[1], context, x.shape[3]))

    def forward(self, **inputs: torch.Tensor) -> Tensors:
        position = inputs["input_pos"][0]
        buffers = _pairs("cache", dict(self.named_buffers(recurse=False)))
        cache = _cache_of([_fixed_layer(*pair, position) for pair in buffers])
        return {"logits": self.logits(inputs[TEXT], cache, inputs)[:, 0]}


class WithoutCache(nn.Module):
    """For any other kind of memory: keeps the tokens, and reads all of them again at each call."""

    tokens: torch.Tensor

    def __init__(self, model: Any, context: int) -> None:
        super().__init__()
        self.model = model
        self.register_buffer("tokens", torch.zeros(1, context, dtype=torch.int64))

    def forward(self, input_ids: torch.Tensor, input_pos: torch.Tensor) -> Tensors:
        places = torch.arange(input_ids.shape[1]) + input_pos
        self.tokens.index_copy_(1, places, input_ids)
        return {"logits": self.model(self.tokens, use_cache=False).logits[0, places[-1:]]}


class AllTokens(nn.Module):
    """The same for a format without state. The caller pads the tokens at their end."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, last_pos: torch.Tensor) -> Tensors:
        return {"logits": self.model(input_ids, use_cache=False).logits[0, last_pos]}


def cache_shapes(model: Any, source: Tensors) -> tuple[Pairs, Pairs]:
    """Tensors like the keys and values of its own tokens, and of those of the encoder."""
    try:
        with FakeTensorMode(allow_non_fake_inputs=True) as fake, torch.no_grad():
            if model.config.is_encoder_decoder:
                given = {name: fake.from_tensor(x) for name, x in source.items()}
                both = Encoder(model).caches_after_one_token(given)
                own, cross = both.self_attention_cache, _pairs_in(both.cross_attention_cache)
            else:
                own, cross = caches.DynamicCache(), []
                Generating(model).logits(torch.zeros(1, 2, dtype=torch.int64), own, {})
        if not own.layers or any(x is None or x.ndim != 4 for pair in _pairs_in(own) for x in pair):
            raise ValueError("it keeps no keys and values")
    except Exception as error:
        raise OtherMemoryError("its memory is not only of keys and values") from error
    return _pairs_in(own), cross


def _zeros(pairs: Pairs, batch: int, length: int | None = None) -> Pairs:
    def like(x: torch.Tensor) -> torch.Tensor:
        return torch.zeros(batch, x.shape[1], x.shape[2] if length is None else length, x.shape[3])

    return [(like(keys), like(values)) for keys, values in pairs]


def _add_source(graph: Graph, cross: Pairs, encoder: Graph | None) -> Graph:
    if encoder is None:
        return graph
    length = encoder.dynamic.get(TEXT, {}).get(1)
    inputs, dynamic = _named("cross", _zeros(cross, 1)), dict(graph.dynamic)
    if length is not None:
        dynamic |= {name: {2: length} for name in inputs}
    elif TEXT in encoder.inputs:
        inputs[SOURCE_MASK] = encoder.inputs["attention_mask"]

    def from_sample(sample: Tensors) -> Tensors:
        return graph.from_sample({TEXT: sample[_ANSWER]}) | {name: sample[name] for name in inputs}

    return Graph(graph.module, graph.inputs | inputs, dynamic, from_sample)


def with_answer(model: Any, source: Tensors, context: int) -> Tensors:
    """Adds what the decoder takes while it answers `source`. For a model that has its weights."""
    # Whisper's own `generate` leaves out the tokens that start its answer.
    answer = GenerationMixin.generate(
        model, **source, max_new_tokens=min(context - 1, _LONGEST_ANSWER), do_sample=False
    )
    mask = {SOURCE_MASK: source["attention_mask"]} if "attention_mask" in source else {}
    return source | mask | Encoder(model).forward(**source) | {_ANSWER: answer}


def _counts_from_padding(model: Any) -> bool:
    """Its positions start after its padding token, as RoBERTa's do, and not at 0."""
    return any(
        "position" in name and getattr(module, "padding_idx", None) is not None
        for name, module in model.named_modules()
    )


def with_past(model: Any, context: int, encoder: Graph | None) -> Graph:
    own, cross = cache_shapes(model, encoder.inputs if encoder else {})
    module = WithPast(model)
    has_batch = encoder is None and not _counts_from_padding(model)

    def inputs_for(ids: torch.Tensor, past: int) -> Tensors:
        batch, length = ids.shape
        inputs = {TEXT: ids}
        if encoder is None:
            inputs["attention_mask"] = torch.ones(batch, past + length, dtype=torch.int64)
        if has_batch and "position_ids" in module.parameter_names:
            inputs["position_ids"] = torch.arange(past, past + length).repeat(batch, 1)
        return inputs | _named("past", _zeros(own, batch, past))

    inputs = inputs_for(torch.zeros(2 if has_batch else 1, 3, dtype=torch.int64), past=5)
    batch = {0: up_to(64)} if has_batch else {}
    dynamic = {
        name: batch | ({2: any_length(context, 0)} if x.ndim == 4 else {1: any_length(context)})
        for name, x in inputs.items()
    }
    graph = Graph(module, inputs, dynamic, lambda sample: inputs_for(sample[TEXT], past=0))
    return _add_source(graph, cross, encoder)


def _at_a_position(module: nn.Module, context: int) -> Graph:
    def inputs_for(sample: Tensors) -> Tensors:
        return {TEXT: sample[TEXT], "input_pos": torch.zeros(1, dtype=torch.int64)}

    inputs = inputs_for({TEXT: torch.zeros(1, 3, dtype=torch.int64)})
    return Graph(module, inputs, {TEXT: {1: any_length(context)}}, inputs_for)


def with_length(graph: Graph, length: int) -> Graph:
    tokens = {TEXT: torch.zeros(1, length, dtype=torch.int64)}

    def from_sample(sample: Tensors) -> Tensors:
        inputs = graph.from_sample(sample)
        # The text is repeated, since padding would be no real input.
        return inputs | {TEXT: inputs[TEXT].repeat(1, length)[:, :length]}

    return Graph(graph.module, graph.inputs | tokens, from_sample=from_sample)


def with_state(model: Any, context: int, encoder: Graph | None) -> Graph:
    own, cross = cache_shapes(model, encoder.inputs if encoder else {})
    return _add_source(_at_a_position(WithState(model, own, context), context), cross, encoder)


def ignores_later_tokens(model: Any) -> bool:
    """For a model that has its weights."""
    ids = torch.arange(5, 13)[None]
    with torch.no_grad():
        short, long = (model(ids[:, :n], use_cache=False).logits[0, 3] for n in (4, 8))
    return not compare("logits", long, short, DEFAULT_TOLERANCE).mismatch


def without_cache(model: Any, context: int, has_state: bool) -> Graph:
    if has_state:
        return _at_a_position(WithoutCache(model, context), context)

    def inputs_for(sample: Tensors) -> Tensors:
        count = sample[TEXT].shape[1]
        ids = nn.functional.pad(sample[TEXT], (0, context - count))
        return {TEXT: ids, "last_pos": torch.tensor([count - 1])}

    example = inputs_for({TEXT: torch.zeros(1, 1, dtype=torch.int64)})
    return Graph(AllTokens(model), example, from_sample=inputs_for)
