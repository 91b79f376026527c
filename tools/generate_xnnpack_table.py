"""Writes data/xnnpack_nodes.txt: for which operands XNNPACK's nodes give PyTorch's results.

Each node is run alone in the installed runtime, in float32, and gets one verdict:

    always       right for every operand, NaN and infinities included
    but-for-nan  right unless an operand is NaN, which it may lose
    never        pt2c does not delegate to it

XNNPACK has other kernels for each processor, so a verdict in the file is kept where it is worse
than this machine's. For a new runtime, delete the file, and run this on each kind of processor.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from executorch.backends.xnnpack.serialization import xnnpack_graph_schema as xnn
from executorch.backends.xnnpack.serialization.xnnpack_graph_serialize import (
    serialize_xnnpack_binary,
)
from executorch.exir import schema
from executorch.exir._serialize._program import PTEFile, serialize_pte_binary
from executorch.runtime import Runtime
from generate_kernel_table import Values
from torch import Tensor

ABSENT = 2**32 - 1
EXTERNAL_INPUT, EXTERNAL_OUTPUT = 1, 2
KEEP_DIMS = 0x40
# Approximations of functions such as tanh are held to this, both absolutely and relatively.
TOLERANCE = 1e-5
TABLE = Path(__file__).parent.parent / "data/xnnpack_nodes.txt"
WORST_FIRST = ["never", "but-for-nan", "always"]


@dataclass
class Probe:
    """A node whose values are numbered: first its operands, then its weights, then its result."""

    node: Any
    function: Callable[..., Tensor]
    layout: Callable[[Tensor], list[Tensor]]
    weights: list[Tensor] = field(default_factory=list)
    bounds: tuple[float, float] | None = None
    # The operands that pt2c's rule never gives it, or for which PyTorch has no one answer.
    is_avoided: Callable[[Tensor], Tensor] = lambda v: torch.zeros_like(v, dtype=torch.bool)


def unary(kind: Any, function: Callable[[Tensor], Tensor], *attributes: float) -> Probe:
    return Probe(kind(*attributes, 0, 1, 0), function, lambda v: [v])


def binary(kind: Any, function: Callable[[Tensor, Tensor], Tensor]) -> Probe:
    return Probe(kind(0, 1, 2, 0), function, lambda v: [v[:, None].repeat(1, len(v)), v])


def rows(values: Tensor) -> list[Tensor]:
    """Each value among small ones, in a row of its own, at a place that varies."""
    moderate = values.where(~values.isfinite() | (values.abs() < 100), 1)
    x = torch.rand(len(values), 36)
    x[torch.arange(len(values)), torch.arange(len(values)) % 36] = moderate
    return [x]


def images(values: Tensor) -> list[Tensor]:
    return [rows(values)[0].reshape(-1, 2, 2, 9)]


def channels_last(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, *weights: function(x.permute(0, 3, 1, 2), *weights).permute(0, 2, 3, 1)


def pool(kind: Any, function: Callable[[Tensor, int], Tensor]) -> Probe:
    node = kind(0, 0, 0, 0, 2, 2, 2, 2, 1, 1, 0, 1, 0)
    return Probe(node, channels_last(lambda x: function(x, 2)), images)


def convolution(kind: Any, groups: int, function: Callable[[Tensor, Tensor], Tensor]) -> Probe:
    node = kind(
        0, 0, 0, 0, 2, 2, 1, 1, 1, 1, 9 // groups, 9 // groups, groups, 0, 0, 0, 1, ABSENT, 2, 0
    )
    weight = torch.rand(9 // groups, 2, 2, 9) + 0.1
    return Probe(node, channels_last(function), images, [weight])


def clamped(probe: Probe) -> Probe:
    def function(*operands: Tensor) -> Tensor:
        return probe.function(*operands).clamp(0, 6)

    return replace(probe, function=function, bounds=(0, 6))


def avoiding(probe: Probe, is_avoided: Callable[[Tensor], Tensor]) -> Probe:
    return replace(probe, is_avoided=is_avoided)


def probes() -> dict[str, Probe]:
    layers = {
        "FullyConnected": Probe(
            xnn.XNNFullyConnected(0, 1, ABSENT, 2, 0), F.linear, rows, [torch.rand(19, 36) + 0.1]
        ),
        "Conv2d": convolution(xnn.XNNConv2d, 1, lambda x, w: F.conv2d(x, w.permute(0, 3, 1, 2))),
        "DepthwiseConv2d": convolution(
            xnn.XNNDepthwiseConv2d, 9, lambda x, w: F.conv2d(x, w.permute(3, 0, 1, 2), groups=9)
        ),
        "ConvTranspose2d": convolution(
            xnn.XNNConvTranspose2d, 1, lambda x, w: F.conv_transpose2d(x, w.permute(3, 0, 1, 2))
        ),
    }
    return {
        **layers,
        **{f"{name}+Clamp": clamped(probe) for name, probe in layers.items()},
        "Abs": unary(xnn.XNNAbs, torch.abs),
        "Add": binary(xnn.XNNAdd, torch.add),
        "ApproxGelu": unary(xnn.XNNApproxGelu, lambda x: F.gelu(x, approximate="tanh")),
        "AvgPooling2d": pool(xnn.XNNAvgPooling2d, F.avg_pool2d),
        "BatchMatrixMultiply": Probe(
            xnn.XNNBatchMatrixMultiply(0, 1, 2, 0),
            torch.matmul,
            lambda v: [*rows(v), torch.rand(36, 19) + 0.1],
        ),
        "Ceiling": unary(xnn.XNNCeiling, torch.ceil),
        "Clamp": clamped(unary(xnn.XNNClamp, torch.clone)),
        "Cos": unary(xnn.XNNCos, torch.cos),
        "Div": binary(xnn.XNNDiv, torch.div),
        "ELU": unary(xnn.XNNELU, lambda x: F.elu(x, 0.7), 0.7),
        "Exp": avoiding(unary(xnn.XNNExp, torch.exp), lambda v: (v > 88) & (v < 89)),
        "Floor": unary(xnn.XNNFloor, torch.floor),
        "Gelu": unary(xnn.XNNGelu, F.gelu),
        "GlobalAvgPooling2d": Probe(
            xnn.XNNGlobalAvgPooling2d(0, 1, KEEP_DIMS), lambda x: x.mean((1, 2), True), images
        ),
        "Hardswish": unary(xnn.XNNHardswish, F.hardswish),
        "LeakyReLU": unary(xnn.XNNLeakyReLU, lambda x: F.leaky_relu(x, 0.1), 0.1),
        "Log": unary(xnn.XNNLog, torch.log),
        "MaxPooling2d": pool(xnn.XNNMaxPooling2d, F.max_pool2d),
        "Maximum": binary(xnn.XNNMaximum, torch.maximum),
        "Minimum": binary(xnn.XNNMinimum, torch.minimum),
        "Multiply": binary(xnn.XNNMultiply, torch.mul),
        "Negate": unary(xnn.XNNNegate, torch.neg),
        "PReLU": Probe(xnn.XNNPReLU(0, 1, 2, 0), F.prelu, lambda v: [*rows(v), torch.randn(36)]),
        "ReciprocalSquareRoot": avoiding(
            unary(xnn.XNNReciprocalSquareRoot, torch.rsqrt), lambda v: (v == 0) | v.isinf()
        ),
        "Sigmoid": avoiding(unary(xnn.XNNSigmoid, torch.sigmoid), lambda v: v.abs() > 1000),
        "Sin": unary(xnn.XNNSin, torch.sin),
        "Softmax": Probe(xnn.XNNSoftmax(0, 1, 0), lambda x: x.softmax(-1), rows),
        "Square": unary(xnn.XNNSquare, torch.square),
        "SquareRoot": avoiding(unary(xnn.XNNSquareRoot, torch.sqrt), lambda v: v > 2.0**120),
        "StaticResizeBilinear2D": Probe(
            xnn.XNNStaticResizeBilinear2D(5, 3, 0, 1, 0),
            channels_last(lambda x: F.interpolate(x, (5, 3), mode="bilinear")),
            images,
            # Near an infinity, PyTorch's own kernels differ on which results are NaN instead.
            is_avoided=torch.isinf,
        ),
        "Subtract": binary(xnn.XNNSubtract, torch.sub),
        "Tanh": unary(xnn.XNNTanh, torch.tanh),
    }


def payload(probe: Probe, operands: list[Tensor], result: Tensor) -> bytes:
    values: list[xnn.XValue] = []

    def add(tensor: Tensor, constant: int, external: int, flags: int) -> None:
        dtype, sizes = xnn.XNNDatatype.xnn_datatype_fp32, list(tensor.shape)
        value = xnn.XNNTensorValue(dtype, len(sizes), sizes, constant, external, flags, len(values))
        values.append(xnn.XValue(value))

    data, places = bytearray(), [xnn.ConstantDataOffset(0, 0)]
    for i, operand in enumerate(operands):
        add(operand, 0, i, EXTERNAL_INPUT)
    for weight in probe.weights:
        add(weight, len(places), ABSENT, 0)
        places.append(xnn.ConstantDataOffset(len(data), weight.nbytes, None))
        data += weight.numpy().tobytes()
    add(result, 0, len(operands), EXTERNAL_OUTPUT)
    node = xnn.XNode(probe.node, 0, xnn.OutputMinMax(*probe.bounds) if probe.bounds else None)
    inputs, outputs = list(range(len(operands))), [len(values) - 1]
    graph = xnn.XNNGraph("0", [node], values, len(operands) + 1, inputs, outputs, places)
    return bytes(serialize_xnnpack_binary(graph, data))


def run(probe: Probe, operands: list[Tensor], like: Tensor) -> Tensor:
    values = Values()
    slots = [values.add(tensor) for tensor in (*operands, like)]
    inline = schema.BackendDelegateDataReference(schema.DataLocation.INLINE, 0)
    plan = schema.ExecutionPlan(
        name="forward",
        container_meta_type=schema.ContainerMetadata("", ""),
        values=values.all,
        inputs=slots[:-1],
        outputs=slots[-1:],
        chains=[schema.Chain([], [], [schema.Instruction(schema.DelegateCall(0, slots))], None)],
        operators=[],
        delegates=[schema.BackendDelegate("XnnpackBackend", inline, [])],
        non_const_buffer_sizes=[0, values.arena + 64],
    )
    payloads = [schema.BackendDelegateInlineData(payload(probe, operands, like))]
    program = schema.Program(
        0, [plan], [schema.Buffer(b"")], payloads, [], schema.SubsegmentOffsets(0, [])
    )
    loaded = Runtime.get().load_program(bytes(serialize_pte_binary(PTEFile(program))))
    result: Tensor = loaded.load_method("forward").execute(operands)[0].clone()
    return result


def fault(probe: Probe, values: Tensor) -> str | None:
    """An example of how the node differs from PyTorch on these values, if it does."""
    operands = [operand.contiguous() for operand in probe.layout(values[~probe.is_avoided(values)])]
    # In float64 PyTorch has no overflows of its own on the way, such as GELU's at infinity.
    want = probe.function(*(t.double() for t in (*operands, *probe.weights))).float().contiguous()
    got = run(probe, operands, want)
    wrong = ~torch.isclose(got, want, TOLERANCE, TOLERANCE, equal_nan=True)
    if not wrong.any():
        return None
    at = f" at {operands[0][wrong][0]}" if operands[0].shape == want.shape else ""
    return f"{got[wrong][0]} for {want[wrong][0]}{at}, and {int(wrong.sum()) - 1} more"


def main() -> None:
    torch.manual_seed(0)
    magnitudes = torch.cat([torch.logspace(-37, 38, 76), torch.linspace(0, 100, 201)])
    infinities = torch.tensor([torch.inf, -torch.inf, 1.0, -1.0, 0.0] * 37)
    numbers = torch.cat([magnitudes, -magnitudes, torch.randn(200) * 3, infinities])
    nans = torch.tensor([torch.nan, -torch.nan, 1.0, -1.0, 0.0] * 37)
    table = [f"# executorch {version('executorch')}; written by tools/{Path(__file__).name}"]
    rows = TABLE.read_text().splitlines()[1:] if TABLE.exists() else []
    earlier = dict(row.split() for row in rows)
    for name, probe in sorted(probes().items()):
        verdict = "always"
        if why := fault(probe, numbers):
            print(f"{name} is wrong: {why}")
            verdict = "never"
        elif why := fault(probe, nans):
            print(f"{name} loses NaN: {why}")
            verdict = "but-for-nan"
        table.append(f"{name} {min(verdict, earlier.get(name, verdict), key=WORST_FIRST.index)}")
    TABLE.write_text("\n".join(table) + "\n")


if __name__ == "__main__":
    main()
