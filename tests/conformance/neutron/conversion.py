"""Holds the ONNX and ExecuTorch forms of a quantised model to PyTorch's."""

import pickle
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from cache import write_atomically
from converters import convert_with_pt2c
from recording import Array
from runtimes import load_model, onnx_session

from neutron import models
from neutron.graphs import qd
from neutron.subjects import Subject

MOST_STEPS = 1
# Of the distance between PyTorch's quantised and float results.
MOST_DISTANCE = 1.5


def _cut_into_layers(module: torch.fx.GraphModule, sample: Any) -> tuple[Any, list[torch.Tensor]]:
    """Makes each quantize's result an output, and gives its users PyTorch's as an input."""
    interpreter = torch.fx.Interpreter(module, garbage_collect_values=False)
    interpreter.run(*sample)
    graph, copies, outputs, inputs = torch.fx.Graph(), {}, [], list(sample)
    cuts = module.graph.find_nodes(op="call_function", target=qd.quantize_per_tensor.default)
    for node in [*module.graph.find_nodes(op="placeholder"), *cuts]:
        copies[node] = graph.placeholder(f"given_{node.name}")
    for node in module.graph.nodes:
        if node in cuts:
            outputs.append(graph.node_copy(node, copies.__getitem__))
            inputs.append(interpreter.env[node])
        elif node.op in ("get_attr", "call_function"):
            copies[node] = graph.node_copy(node, copies.__getitem__)
    graph.output(tuple(outputs))
    return torch.fx.GraphModule(module, graph), inputs


def _record(subject: Subject) -> None:
    model, samples = models.build(subject.name)
    quantised = torch.export.load(subject.archive()).module(check_guards=False)
    with torch.no_grad():
        layers, inputs = _cut_into_layers(quantised, samples[0])
        torch.export.save(torch.export.export(layers, tuple(inputs)), subject.file(".layers.pt2"))
        recorded = {
            "samples": [x for (x,) in samples],
            "float": [model(*each) for each in samples],
            "quantised": [quantised(*each) for each in samples],
            "layer_inputs": inputs,
        }
    arrays = {key: [x.contiguous().numpy() for x in each] for key, each in recorded.items()}
    write_atomically(subject.file(".arrays"), pickle.dumps(arrays))


def _run(archive: Path, suffix: str, calls: list[list[Array]]) -> list[list[Array]]:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"model{suffix}")
        convert_with_pt2c(archive, path)
        if suffix == ".pte":
            model = load_model(path)
            return [model(inputs) for inputs in calls]
        session = onnx_session(path, integer_fusions=False)
        names = [each.name for each in session.get_inputs()]
        return [session.run(None, dict(zip(names, inputs, strict=True))) for inputs in calls]


def _distance(a: list[Array], b: list[Array]) -> float:
    return float(np.sqrt(np.mean(np.square(np.stack(a) - np.stack(b), dtype=np.float64))))


def check_model(name: str, suffix: str) -> tuple[str, list[str]]:
    """A line of figures, and the problems."""
    subject = Subject(name)
    if not subject.file(".arrays").exists():
        _record(subject)
    recorded = pickle.loads(subject.file(".arrays").read_bytes())

    inputs = recorded["layer_inputs"]
    (codes,) = _run(subject.file(".layers.pt2"), suffix, [inputs])
    steps = max(
        int(np.abs(ours.astype(np.int64) - theirs).max())
        for ours, theirs in zip(codes, inputs[1:], strict=True)
    )
    results = [y for (y,) in _run(subject.archive(), suffix, [[x] for x in recorded["samples"]])]
    ratio = _distance(results, recorded["quantised"]) / _distance(
        recorded["quantised"], recorded["float"]
    )
    problems = []
    if steps > MOST_STEPS:
        problems.append(f"a layer is off by more than {MOST_STEPS} step")
    if not ratio <= MOST_DISTANCE:
        problems.append(f"the whole model is further off than {MOST_DISTANCE}")
    return f"{len(codes)} layers within {steps} steps; whole, {ratio:.2f} of the distance", problems
