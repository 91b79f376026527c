"""SmolLM2-135M in GenAI's generator, on one thread: pt2c's model against that of GenAI's builder"""

import json
from pathlib import Path
from typing import Any

import torch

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


def run(workspace: Workspace) -> None:
    source, decoders = smollm2.folder(), []

    def exported(name: str, *flags: object) -> Decoder:
        execute(smollm2.export_command(source, workspace.scratch / name / "model.onnx", *flags))
        return _loaded(f"pt2c, {name}", workspace.scratch / name)

    for precision, flags in PRECISIONS.items():
        theirs = workspace.upstream / f"genai-{precision}"
        if not (theirs / "genai_config.json").exists():
            execute(smollm2.builder_command(source, theirs, precision))
        decoders += [exported(precision, *flags), _loaded(f"GenAI, {precision}", theirs)]
    smollm2.save_samples(samples := workspace.scratch / "samples.txt")
    decoders += [
        exported(name, "--calibrate", samples, *flags) for name, flags in CALIBRATED.items()
    ]
    compare(decoders)
