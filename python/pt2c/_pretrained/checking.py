"""`export --verify`: the real model in PyTorch against the exported files in their runtime."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch

from pt2c._pretrained import encoders
from pt2c._pretrained.inputs import TEXT, Preprocessing, Tensors
from pt2c._pretrained.plan import Plan
from pt2c._pretrained.repository import Repository
from pt2c._pretrained.running import Generator, Methods
from pt2c._verify.comparing import DEFAULT_TOLERANCE, compare
from pt2c._verify.coreai import with_dtype_of
from pt2c._verify.loss import DEFAULT_MAX_LOSS, measure_loss
from pt2c._verify.pixels import MARK, ImageInput
from pt2c._verify.text import first_line
from pt2c.results import Comparison, Trial, VerifyResult

_STEPS = 4


def _compare(methods: Methods, name: str, got: torch.Tensor, want: torch.Tensor) -> Comparison:
    got = with_dtype_of(want, got)
    if methods.is_lossy():
        return measure_loss(
            name, got, want, DEFAULT_MAX_LOSS, {want.shape[-1]} if name == "logits" else set()
        )
    return compare(name, got, want, DEFAULT_TOLERANCE)


def _trial(title: str, comparisons: Callable[[], Iterator[Comparison]]) -> Trial:
    try:
        return Trial(title, tuple(comparisons()))
    except MemoryError:
        raise
    except Exception as error:
        return Trial(title, failure=f"the runtime fails: {first_line(error)}")


def _generate(
    model: Any, generator: Generator, source: Tensors, turns: list[list[int]]
) -> Iterator[Comparison]:
    """After each turn, both get the real model's next tokens."""
    generator.start(source)
    tokens: list[int] = []
    got, wanted = [], []
    for fed in turns:
        for _ in range(_STEPS):
            tokens += fed
            ids = {"decoder_input_ids" if source else TEXT: torch.tensor([tokens])}
            wanted.append(model(**source, **ids, use_cache=False).logits[0, -1])
            got.append(generator.feed(fed))
            fed = [int(wanted[-1].argmax())]
    yield _compare(generator.methods, "logits", torch.stack(got), torch.stack(wanted))


def _generation_trials(model: Any, source: Preprocessing, path: Path) -> Iterator[Trial]:
    generator = Generator(path)
    if start := generator.description["start_token_ids"]:
        for seed in (0, 1):
            call = partial(_generate, model, generator, source.example(1, seed), [start])
            yield _trial(f"example {seed + 1}", call)
        return
    prompt = source.example(1)[TEXT][0].tolist()[:6]
    yield _trial(
        "a prompt, and a second turn", lambda: _generate(model, generator, {}, [prompt, prompt[:3]])
    )
    yield _trial("a prompt of one token", lambda: _generate(model, generator, {}, [prompt[:1]]))


def _call(module: Any, source: Preprocessing, plan: Plan, path: Path) -> Iterator[Comparison]:
    methods, graph = Methods(path), plan.files[path.name][""].graph
    run = methods.open()
    inputs = graph.from_sample(source.example(1, seed=1 if graph.dynamic else 0))
    taken = list(inputs.values())
    if MARK in methods.marks and isinstance(methods.marks, dict):
        image = ImageInput.parse(methods.marks[MARK])
        inputs = dict(zip(inputs, image.rounded(taken), strict=True))
        taken = image.as_pixels(list(inputs.values()))
    got = run(dict(zip(inputs, taken, strict=True)))
    for (name, want), value in zip(module(**inputs).items(), got, strict=True):
        yield _compare(methods, name, value, want)


def compare_with_original(
    repository: Repository, source: Preprocessing, plan: Plan, path: Path
) -> VerifyResult:
    model = repository.load(with_weights=True).requires_grad_(False)
    if plan.generation:
        return VerifyResult(tuple(_generation_trials(model, source, path)), None)
    module = encoders.module_for(model, repository)
    return VerifyResult((_trial("an example", lambda: _call(module, source, plan, path)),), None)
