"""Small QDQ graphs, each written as one function of a Builder."""

from collections.abc import Callable
from typing import Any

import torch
import torch.ao.quantization.fx._decomposed
from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves

qd = torch.ops.quantized_decomposed
STEP = 0.0625


def _range(dtype: torch.dtype) -> tuple[int, int, torch.dtype]:
    return torch.iinfo(dtype).min, torch.iinfo(dtype).max, dtype


def q(x: Tensor, scale: float = STEP, zero: int = 0, dtype: torch.dtype = torch.int8) -> Any:
    """Quantises and dequantises."""
    codes = qd.quantize_per_tensor(x, scale, zero, *_range(dtype))
    return qd.dequantize_per_tensor(codes, scale, zero, *_range(dtype))


class Builder(nn.Module):
    """The function runs twice: to collect its inputs and buffers, and to be exported."""

    def __init__(self, function: Callable[["Builder"], Any]) -> None:
        super().__init__()
        self._function = function
        self._samples: list[Tensor] = []
        self._replay: tuple[list[Tensor], list[Tensor]] | None = None
        function(self)

    def forward(self, *inputs: Tensor) -> Any:
        self._replay = (list(inputs), list(self.buffers()))
        try:
            return self._function(self)
        finally:
            self._replay = None

    def export(self) -> ExportedProgram:
        return torch.export.export(self, tuple(self._samples))

    def input(self, sample: Tensor) -> Tensor:
        if self._replay:
            return self._replay[0].pop(0)
        self._samples.append(sample.clone())
        return sample

    def buffer(self, make: Callable[[], Tensor]) -> Tensor:
        if self._replay:
            return self._replay[1].pop(0)
        self.register_buffer(f"buffer{len(self._buffers)}", value := make())
        return value

    def real(self, *shape: int, channels_last: bool = False) -> Tensor:
        """An input that is not quantised."""
        if self._replay:
            return self._replay[0].pop(0)
        layout = torch.channels_last if channels_last else torch.contiguous_format
        return self.input(torch.randn(shape).contiguous(memory_format=layout))

    def x(self, *shape: int, channels_last: bool = False, **quantisation: Any) -> Any:
        """A quantised input, by default an image."""
        return q(self.real(*(shape or (1, 8, 8, 8)), channels_last=channels_last), **quantisation)

    def w(
        self,
        *shape: int,
        code: int = 3,
        scale: float = STEP,
        zero: int = 0,
        dtype: torch.dtype = torch.int8,
    ) -> Any:
        """A weight, quantised per tensor."""
        codes = self.buffer(lambda: torch.full(shape, code, dtype=dtype))
        return qd.dequantize_per_tensor(codes, scale, zero, *_range(dtype))

    def bias(self, *shape: int) -> Any:
        return self.w(*shape, scale=STEP * STEP, dtype=torch.int32)

    def channels(self, count: int) -> tuple[Tensor, Tensor]:
        """Scales and zero points."""
        scales = self.buffer(lambda: torch.full((count,), STEP))
        return scales, self.buffer(lambda: torch.zeros(count, dtype=torch.int64))

    def w_per_channel(self, *shape: int, code: int = 3) -> Any:
        codes = self.buffer(lambda: torch.full(shape, code, dtype=torch.int8))
        return qd.dequantize_per_channel(codes, *self.channels(shape[0]), 0, *_range(torch.int8))

    def q_per_channel(self, x: Tensor) -> Any:
        parameters = (*self.channels(x.shape[1]), 1, *_range(torch.int8))
        return qd.dequantize_per_channel(qd.quantize_per_channel(x, *parameters), *parameters)

    def q_by_tensors(self, x: Tensor) -> Any:
        parameters = (*self.channels(1), *_range(torch.int8))
        codes = qd.quantize_per_tensor.tensor(x, *parameters)
        return qd.dequantize_per_tensor.tensor(codes, *parameters)


def side_by_side(
    functions: dict[str, Callable[[Builder], Any]],
) -> tuple[ExportedProgram, dict[str, list[str]]]:
    """One program for them all, and the names of the nodes of each."""
    owners: list[str] = []

    def all_of_them(g: Builder) -> tuple[Tensor, ...]:
        outputs = [(name, y) for name, f in functions.items() for y in tree_leaves(f(g))]
        owners[:] = [name for name, _ in outputs]
        return tuple(y for _, y in outputs)

    program = Builder(all_of_them).export()
    owner_of = dict(zip(program.graph.output_node().args[0], owners, strict=True))
    nodes: dict[str, list[str]] = {name: [] for name in functions}
    for node in reversed(program.graph.nodes):
        if node in owner_of:
            nodes[owner_of[node]].append(node.name)
            owner_of |= dict.fromkeys(node.all_input_nodes, owner_of[node])
    return program, nodes
