"""Sets decoders of SmolLM2-135M side by side: their size, speed and loss."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

import torch

from bench import smollm2
from bench.table import Table
from bench.timing import seconds

PROMPT, STEPS, ROUNDS = 448, 64, 9
LENGTH = PROMPT + STEPS

# Takes tokens and the position of the first, and gives the logits of the last.
Feed = Callable[[list[int], int], torch.Tensor]


@dataclass(frozen=True)
class Decoder:
    name: str
    size: int
    feed: Feed


def _round(decoders: list[Decoder], ids: list[int]) -> list[tuple[float, float]]:
    """Tokens per second in prefill and in decode. The decoders take turns at each token."""
    prefill = [PROMPT / seconds(each.feed, ids[:PROMPT], 0) for each in decoders]
    steps = [
        [seconds(each.feed, [ids[at]], at) for each in decoders] for at in range(PROMPT, LENGTH)
    ]
    decode = [STEPS / sum(own) for own in zip(*steps, strict=True)]
    return list(zip(prefill, decode, strict=True))


def _divergence(feed: Feed, ids: list[int], exact: torch.Tensor) -> float:
    got = torch.stack([feed([ids[at]], at) for at in range(LENGTH)]).log_softmax(-1)
    return float((exact.exp() * (exact - got)).sum(-1).mean())


def compare(decoders: list[Decoder]) -> None:
    ids = smollm2.prose(LENGTH)
    with torch.no_grad():
        exact = smollm2.eager()(torch.tensor([ids])).logits[0].log_softmax(-1)
    rounds = [_round(decoders, ids) for _ in range(ROUNDS)]
    table = Table(
        {"Size (MB)": ".0f", "Prefill (tokens/s)": ".0f", "Decode (tokens/s)": ".1f", "Loss": ".3f"}
    )
    for decoder, own in zip(decoders, zip(*rounds, strict=True), strict=True):
        speeds = map(statistics.median, zip(*own, strict=True))
        table.add(decoder.name, decoder.size / 1e6, *speeds, _divergence(decoder.feed, ids, exact))
