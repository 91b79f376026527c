"""SmolLM2-135M in GenAI's generator, on one thread: pt2c's model against that of GenAI's builder"""

import json
from pathlib import Path
from typing import Any

import torch
from converters import pt2c_program
from worker import Worker

from bench import smollm2
from bench.generation import LENGTH, Decoder, compare
from bench.timing import execute
from bench.workspace import Workspace

PRECISIONS = {"int4": ["--quantize", "int4"], "fp32": []}
CALIBRATED = {"int4 from samples": ["--quantize", "int4"], "within 92 MB": ["--max-size", "92MB"]}


def _loaded(name: str, folder: Path) -> Decoder:
    import onnxruntime_genai as og

    config, session = og.Config(str(folder)), {"intra_op_num_threads": 1}
    config.overlay(json.dumps({"model": {"decoder": {"session_options": session}}}))
    model = og.Model(config)
    options = og.GeneratorParams(model)
    options.set_search_options(max_length=LENGTH + 1)
    generator: Any = None

    def feed(ids: list[int], start: int) -> torch.Tensor:
        nonlocal generator
        if start == 0:
            generator = og.Generator(model, options)
        generator.append_tokens(ids)
        return torch.tensor(generator.get_logits()).flatten()

    return Decoder(name, sum(each.stat().st_size for each in folder.glob("model.onnx*")), feed)


def _convert(archive: Path, folder: Path, *flags: object) -> None:
    folder.mkdir()
    options = "--runtime", "onnxruntime", "--genai", "--constant", "eos_token_id=2", *flags
    execute([pt2c_program(), "convert", archive, "-o", folder / "model.onnx", *options])


def run(workspace: Workspace) -> None:
    archive, decoders = workspace.upstream / "smollm2/decode.pt2", []
    if not archive.exists():
        Worker(timeout=3600).call(smollm2.save_phases, archive.parent)
    for precision, flags in PRECISIONS.items():
        ours, theirs = workspace.scratch / precision, workspace.upstream / f"genai-{precision}"
        if not (theirs / "genai_config.json").exists():
            smollm2.run_builder(theirs, precision)
        _convert(archive, ours, *flags)
        decoders += [_loaded(f"pt2c, {precision}", ours), _loaded(f"GenAI, {precision}", theirs)]
    smollm2.save_samples(samples := workspace.scratch / "samples.npz")
    for name, flags in CALIBRATED.items():
        _convert(archive, workspace.scratch / name, "--calibrate", samples, *flags)
        decoders.append(_loaded(f"pt2c, {name}", workspace.scratch / name))
    compare(decoders)
