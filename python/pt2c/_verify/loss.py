"""How far a quantised model is from PyTorch's, in the measures that `convert` reports."""

import math
from dataclasses import replace
from typing import Any

import torch
from torch.export import ExportedProgram

from pt2c._verify.comparing import DEFAULT_TOLERANCE, NOISE_FLOOR, as_converted, compare
from pt2c._verify.original import all_nodes, traced_tensors
from pt2c.results import Comparison

# Good int4 decoders lose about 0.3, and a model whose best class is a toss-up about 1.
DEFAULT_MAX_LOSS = 0.5
# For a model that PyTorch runs quantised too, where only the rounding of single steps differs.
ROUNDING_LOSS = 0.15

_FEWEST_CLASSES = 10
_LAYERS = {"linear", "addmm", "mm", "matmul", "conv2d", "convolution"}
_PASSING = {"view", "reshape", "flatten", "squeeze", "to", "_to_copy", "select", "slice", "clone"}


def _name_of(node: torch.fx.Node) -> str:
    return str(getattr(node.target, "__name__", "")).partition(".")[0]


def class_counts(program: ExportedProgram) -> set[int]:
    """The last sizes of the outputs that look like scores, to which a constant may be added."""
    counts = set()
    for output in program.graph.output_node().all_input_nodes:
        node = output
        while _name_of(node) in _PASSING or "quantize_per_tensor" in _name_of(node):
            node = node.all_input_nodes[0]
        for tensor in traced_tensors(output):
            is_rows = tensor.ndim == 2 or (tensor.ndim > 0 and "conv" not in _name_of(node))
            if _name_of(node) in _LAYERS and is_rows and isinstance(tensor.shape[-1], int):
                counts.add(tensor.shape[-1])
    return {count for count in counts if count >= _FEWEST_CLASSES}


def rounds_activations(program: ExportedProgram) -> bool:
    return any(_name_of(node).startswith("quantize_") for node in all_nodes(program))


def _of_floats(
    found: Comparison, got: torch.Tensor, want: torch.Tensor, scores: bool
) -> Comparison:
    lengths = float(got.norm() * want.norm())
    cosine = float((got * want).sum()) / lengths if lengths else float(torch.equal(got, want))
    error, signal = got - want, want - want.mean()
    if scores:
        error, signal = (x - x.mean(-1, keepdim=True) for x in (error, want))
        exact = want.log_softmax(-1)
        found = replace(
            found,
            top1_agreement=float((got.argmax(-1) == want.argmax(-1)).double().mean()),
            kl_divergence=float((exact.exp() * (exact - got.log_softmax(-1))).sum(-1).mean()),
        )
    # A few values say nothing of how far the output varies.
    if want.numel() < _FEWEST_CLASSES or signal.norm() < 3e-5 * want.norm():
        signal = want
    loss = float(error.norm() / signal.norm().clamp(min=NOISE_FLOOR))
    decibels = -20 * math.log10(loss) if loss else math.inf
    return replace(found, loss=loss, signal_to_noise=decibels, cosine=cosine)


def measure_loss(name: str, got: Any, want: Any, max_loss: float, classes: set[int]) -> Comparison:
    found = compare(name, got, want, DEFAULT_TOLERANCE)
    got, want = as_converted(got), as_converted(want)
    if found.error == math.inf or not want.numel():
        return found
    if want.is_floating_point():
        scores = want.ndim > 0 and want.shape[-1] in classes
        got, want = (each.double().nan_to_num(0, 0, 0) for each in (got, want))
        found = _of_floats(found, got, want, scores)
    else:
        found = replace(found, loss=float((got != want).double().mean()))
    is_lost = (found.loss or 0) > max_loss
    return replace(found, mismatch=f"its loss is above {max_loss:.3g}" if is_lost else "")
