"""The steps of `export`, in order."""

import contextlib
import json
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from logging import ERROR, getLogger
from pathlib import Path
from typing import Any

import transformers

from pt2c._export.program import TARGETS
from pt2c._pretrained import collector_paused, tracing
from pt2c._pretrained.checkpoint import Weightless
from pt2c._pretrained.inputs import TEXT, Preprocessing
from pt2c._pretrained.plan import (
    Plan,
    default_context,
    own_limit,
    plan_for_generation,
    plan_for_one_call,
)
from pt2c._pretrained.repository import Repository
from pt2c._pretrained.samples import Samples
from pt2c._pretrained.staging import staged
from pt2c._verify import require_extra
from pt2c.errors import ConversionWarning, Error
from pt2c.results import ExportResult

Convert = Callable[[Mapping[str, Path], Path, dict[str, Any]], None]
"""Writes archives as one file. The options that it gets yield to the user's."""


@dataclass(frozen=True)
class Request:
    model: str
    output: Path
    context: int | None
    verify: bool
    trust_remote_code: bool
    samples: list[Path]
    device: str
    takes_pixels: bool


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """What the libraries say while they load and trace is for their own developers."""
    logging: Any = transformers.utils.logging
    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    torch_log = getLogger("torch")
    torch_level = torch_log.level
    torch_log.setLevel(ERROR)
    logging.disable_progress_bar()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("default", ConversionWarning)
            yield
    finally:
        logging.set_verbosity(level)
        torch_log.setLevel(torch_level)
        if has_bars:
            logging.enable_progress_bar()


def _context(request: Request, repository: Repository) -> int:
    if request.context is None:
        return default_context(repository)
    limit = own_limit(repository)
    if not 16 <= request.context <= (limit or request.context):
        raise Error(
            f"--context cannot be {request.context}",
            "give at least 16" + (f", and at most the model's {limit}" if limit else ""),
        )
    return request.context


def _require_matched(repository: Repository, model: Any, plan: Plan) -> None:
    """A weight that no graph reads may be missing, as the pooler of an embedding model is."""
    weights = model.state_dict(keep_vars=True)
    unmatched = {weights[name].data_ptr(): name for name in repository.unmatched if name in weights}
    for methods in plan.files.values() if unmatched else ():
        for program in (each.program for each in methods.values()):
            for name in tracing.used_weights(program) & set(program.state_dict):
                if lacking := unmatched.get(program.state_dict[name].data_ptr()):
                    raise Error(f"the checkpoint has no tensor that fits the weight {lacking}")


def _write_preprocessing(
    repository: Repository, source: Preprocessing, model: Any, folder: Path
) -> None:
    for each in (repository.tokenizer, source.processor):
        if each is not None:
            each.save_pretrained(folder)
    if model.can_generate():
        model.generation_config.to_json_file(folder / "generation_config.json")


def _write_description(
    repository: Repository, source: Preprocessing, plan: Plan, folder: Path
) -> None:
    description = {"task": plan.task, "files": list(plan.files)} | plan.generation
    if plan.generation or source.kind == TEXT:
        description["context_length"] = plan.context
    # timm's processor writes no file of its own.
    if preprocessing := getattr(source.processor, "data_config", None):
        description["preprocessing"] = preprocessing
    if "id2label" in repository.read_json("config.json"):
        description["labels"] = repository.config.id2label
    (folder / "pt2c.json").write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")


def _convert(
    samples: Samples, plan: Plan, weights: Weightless, folder: Path, convert: Convert
) -> None:
    for number, (file, methods) in enumerate(plan.files.items()):
        with tempfile.TemporaryDirectory(prefix="pt2c-") as name:
            scratch = Path(name)
            archives = {
                key: tracing.save(each.program, weights, scratch / f"{key or 'model'}.pt2")
                for key, each in methods.items()
            }
            weights.write_index(index := scratch / "index.json")
            files = samples.files_for([each.graph for each in methods.values()], scratch)
            options = {"checkpoint": index, "calibrate": files} | ({} if number else plan.options)
            convert(archives, folder / file, options)


def export(request: Request, convert: Convert) -> ExportResult:
    output = request.output
    if output.suffix not in TARGETS:
        raise Error(
            f"cannot tell which format {output} should have",
            f"give it the extension {' or '.join(TARGETS)}",
        )
    if request.verify:
        require_extra(output)
    with _quiet(), collector_paused(), staged(output.parent) as folder:
        repository = Repository(request.model, request.trust_remote_code)
        model = repository.load(with_weights=False)
        weights = Weightless(model)
        context = _context(request, repository)
        source = Preprocessing(repository, model, context)
        common = model, repository, source, output, context, request.device
        if model.can_generate() and not repository.has("modules.json"):
            plan = plan_for_generation(*common, is_context_given=request.context is not None)
        else:
            plan = plan_for_one_call(*common)
        _require_matched(repository, model, plan)
        samples = Samples(request.samples, request.takes_pixels, repository, source, plan)
        _convert(samples, plan, weights, folder, convert)
        # The model's own folder has these already.
        if not (output.parent.exists() and output.parent.samefile(repository.folder)):
            _write_preprocessing(repository, source, model, folder)
        _write_description(repository, source, plan, folder)
        names = sorted(
            (each.name for each in folder.iterdir()), key=lambda n: (n != output.name, n)
        )
    verified = None
    if request.verify:
        from pt2c._pretrained.checking import compare_with_original

        with _quiet():
            verified = compare_with_original(repository, source, plan, output)
    else:
        plan.notes.append("the result was not compared with the real model; --verify does that")
    files = tuple(str(output.with_name(name)) for name in names)
    return ExportResult(plan.task, files, tuple(plan.notes), verified)
