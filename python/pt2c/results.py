"""What pt2c's functions return. Their strings may hold any text from the model."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Location:
    """The user's own line: the innermost frame of a node's stack trace outside PyTorch."""

    file: str
    line: int
    function: str
    source: str
    """The text of the line, as it was at export."""
    module: str
    """Such as `decoder.head`. Empty for the root module."""


@dataclass(frozen=True)
class Diagnostic:
    """One problem, however many nodes have it. `str` gives it as the command prints it."""

    code: str
    severity: Literal["error", "warning"]
    target: str
    message: str
    op: str
    nodes: tuple[str, ...]
    locations: tuple[Location, ...]
    notes: tuple[str, ...]
    help: str
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text.rstrip("\n")


@dataclass(frozen=True)
class Progress:
    stage: Literal["lowering", "running", "writing"]
    done: int
    """In nodes while lowering and running, and in bytes while writing."""
    total: int


@dataclass(frozen=True)
class Port:
    name: str
    type: str
    """Such as `float32[s0, 3]`, `int` or `None`."""
    updates: str
    """For an output that is the new value of a mutated input or buffer: that one's name."""


@dataclass(frozen=True)
class Dimension:
    symbol: str
    place: str
    """Such as `image:0`. Empty if no axis has this size on its own."""
    min: int
    max: int | None


@dataclass(frozen=True)
class Weights:
    """Tied weights count once."""

    tensors: int
    elements: int
    bytes: int


@dataclass(frozen=True)
class Summary:
    torch_version: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    dimensions: tuple[Dimension, ...]
    parameters: Weights
    buffers: Weights
    """Buffers and tensor constants."""
    operators: dict[str, int]
    """How many nodes call each, the most frequent first."""


@dataclass(frozen=True)
class UnsupportedOperator:
    op: str
    kind: Literal["unknown", "not_in_dialect", "no_rule", "arguments", "opset"]
    node_count: int


@dataclass(frozen=True)
class CheckResult:
    """True if the check passes."""

    target: str
    fits: bool
    """Whether the model fits the target, whatever `deny`, `warn`, `ignore` and `strict` say."""
    diagnostics: tuple[Diagnostic, ...]
    unsupported: tuple[UnsupportedOperator, ...]

    @property
    def ok(self) -> bool:
        """Whether no diagnostic is an error."""
        return all(each.severity != "error" for each in self.diagnostics)

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class WrittenFile:
    path: str
    bytes: int


@dataclass(frozen=True)
class RuntimeNeeds:
    """What an ExecuTorch program needs of its runtime."""

    kernels: tuple[str, ...]
    arena_bytes: int
    arena_lower_bound: int
    delegates: tuple[str, ...]
    """The back ends that it calls, such as `XnnpackBackend`."""


@dataclass(frozen=True)
class DelegatedShare:
    """How much of a model a delegate runs. Dynamic sizes count at their largest."""

    delegate: str
    partitions: int
    macs: int
    """Multiply-accumulates."""
    delegated_macs: int


@dataclass(frozen=True)
class WeightLoss:
    name: str
    """The path of the weight's module."""
    bits: int
    error: float
    """The root mean square of the error, as a share of that of the weight; or with samples, of
    the layer's result."""


@dataclass(frozen=True)
class FloatLayer:
    name: str
    reason: str
    bytes: int


@dataclass(frozen=True)
class OutputLoss:
    """How far an output of the quantised model is from the float model's."""

    name: str
    loss: float
    """The root mean square of the error, as a share of the output's standard deviation."""
    signal_to_noise: float
    """In decibels."""
    cosine: float
    top1_agreement: float | None
    """This and the next are for the scores of classes or tokens."""
    kl_divergence: float | None


@dataclass(frozen=True)
class Calibration:
    samples: int
    used: int
    held_out: int
    """How many samples measured `outputs`. If there are none, the used ones did."""
    outputs: tuple[OutputLoss, ...]


@dataclass(frozen=True)
class QuantizedWeights:
    bytes_before: int
    bytes_after: int
    losses: tuple[WeightLoss, ...]
    """Of each weight, the largest first."""
    left_in_float: tuple[FloatLayer, ...]
    calibration: Calibration | None


@dataclass(frozen=True)
class ConvertResult:
    files: tuple[WrittenFile, ...]
    """The model's file first."""
    diagnostics: tuple[Diagnostic, ...]
    """Warnings."""
    opset: int | None
    """For ONNX."""
    node_count: int
    """For ExecuTorch, the instructions."""
    needs: RuntimeNeeds | None
    """For ExecuTorch."""
    oldest_runtime: str
    """The first release that runs the file, such as `LiteRT 1.4`."""
    delegated: DelegatedShare | None
    """For ExecuTorch, unless `delegate` is "none"."""
    quantized: QuantizedWeights | None
    """If `quantize` was given."""


@dataclass(frozen=True)
class Partition:
    """Nodes that the NPU runs in one call."""

    id: int
    nodes: tuple[str, ...]
    input_bytes: int
    output_bytes: int
    macs: int


@dataclass(frozen=True)
class PlacedNode:
    name: str
    op: str
    partition: int | None
    """None for a node on the CPU."""
    is_qdq: bool
    no_op: bool
    requantizes: bool
    reason: str
    """Why it is on the CPU. On the NPU: why it is a no-op, or empty."""
    help: str
    macs: int
    location: Location | None


@dataclass(frozen=True)
class PartitionTotals:
    """Quantize and dequantize nodes do not count, nor do those that no output depends on."""

    nodes: int
    npu_nodes: int
    macs: int
    npu_macs: int


@dataclass(frozen=True)
class PartitionResult:
    """`str` gives it as the command prints it."""

    target: str
    is_quantized: bool
    partitions: tuple[Partition, ...]
    nodes: tuple[PlacedNode, ...]
    totals: PartitionTotals
    diagnostics: tuple[Diagnostic, ...]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text.rstrip("\n")


@dataclass(frozen=True)
class Comparison:
    """One tensor in the runtime, against the same in PyTorch."""

    name: str
    type: str
    """PyTorch's, such as `float32[2, 10]`."""
    error: float
    """The largest absolute difference."""
    allowed: float
    mismatch: str
    """How the two differ. Empty if they agree."""
    loss: float | None = None
    """For a quantised model: the root mean square of the error as a share of the standard
    deviation of PyTorch's tensor, or the share of its integers that differ."""
    signal_to_noise: float | None = None
    """That share in decibels, negated."""
    cosine: float | None = None
    top1_agreement: float | None = None
    """This and the next are for the scores of classes or tokens."""
    kl_divergence: float | None = None


@dataclass(frozen=True)
class Trial:
    """The model on one set of inputs."""

    title: str
    outputs: tuple[Comparison, ...] = ()
    failure: str = ""
    """Why the runtime gave no outputs to compare."""
    skipped: str = ""
    """Why these inputs were not tried."""

    @property
    def ok(self) -> bool:
        return not self.failure and not any(each.mismatch for each in self.outputs)


@dataclass(frozen=True)
class Divergence:
    """The first node of the archive whose result the ONNX model gets wrong."""

    node: str
    op: str
    location: Location | None
    comparison: Comparison
    notes: tuple[str, ...]


@dataclass(frozen=True)
class VerifyResult:
    """True if the converted model agrees with PyTorch."""

    trials: tuple[Trial, ...]
    divergence: Divergence | None
    placement: str = ""
    """With `on`: which operators ran on the CPU instead."""

    @property
    def ok(self) -> bool:
        return all(trial.ok for trial in self.trials)

    def __bool__(self) -> bool:
        return self.ok


@dataclass(frozen=True)
class ExportResult:
    task: str
    """Such as `text generation`."""
    files: tuple[str, ...]
    """The paths of all that was written, the model's first."""
    notes: tuple[str, ...]
    """What is slower than it could be, and what was not checked."""
    verified: VerifyResult | None
    """With `verify`."""
