"""Random quantised nodes, and whether eager PyTorch finds each a no-op on every input code."""

import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from cache import folder, write_atomically
from torch import Tensor

from neutron.agreement import partition
from neutron.graphs import Builder, qd

BATCHES = 20
NODES_IN_BATCH = 100
INF = float("inf")

# Takes the dynamic operand, and a function that makes a tensor a buffer.
Operator = Callable[[Tensor, Callable[[Tensor], Tensor]], Tensor]


def _same(x: Tensor) -> Tensor:
    return x


@dataclass(frozen=True)
class Grid:
    """A quantisation. With an axis it is per channel."""

    scales: list[float]
    zeros: list[int]
    axis: int | None
    codes: tuple[int, int, torch.dtype]

    @cached_property
    def _tensors(self) -> tuple[Tensor, Tensor]:
        return torch.tensor(self.scales), torch.tensor(self.zeros)

    def _apply(self, name: str, x: Tensor, keep: Callable[[Tensor], Tensor]) -> Any:
        if self.axis is None:
            return getattr(qd, f"{name}_per_tensor")(x, self.scales[0], self.zeros[0], *self.codes)
        parameters = (*map(keep, self._tensors), self.axis)
        return getattr(qd, f"{name}_per_channel")(x, *parameters, *self.codes)

    def quantize(self, x: Tensor, keep: Callable[[Tensor], Tensor] = _same) -> Any:
        return self._apply("quantize", x, keep)

    def dequantize(self, codes: Tensor, keep: Callable[[Tensor], Tensor] = _same) -> Any:
        return self._apply("dequantize", codes, keep)


class RandomNode:
    """Its arguments lean towards those that make a no-op, or only just fail to."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        pick = self._random.choice
        self.shape = tuple(pick([1, 1, 2, 3]) for _ in range(4))
        self.layout = pick([torch.contiguous_format] * 3 + [torch.channels_last])
        self.grid = self._grid()
        self._sample = self._codes(1, 0)
        self.operator: Operator = pick([self._arithmetic, self._clamp, self._structure])()
        # Per channel, the result's axes may have moved.
        keeps = self.grid.axis is None and pick([True, False])
        self.result_grid = self.grid if keeps else Grid([0.37], [5], None, (0, 255, torch.uint8))

    def _grid(self) -> Grid:
        pick = self._random.choice
        low, high, _ = codes = pick(
            [(-128, 127, torch.int8), (0, 255, torch.uint8), (-32, 31, torch.int8)]
        )
        axis = pick([None, None, None, 1, 3])
        count = 1 if axis is None else self.shape[axis]
        # A zero point below the range leaves 0 out, and with it what a tiny addend changes.
        zeros = pick([[low], [low], [low, high], [low - 9], [low, low + 1], [0, 3, high]])
        scales = pick([[1.0], [1 / 255], [0.02, 6 / 255], [0.1, 2.0]])
        return Grid(
            [pick(scales) for _ in range(count)], [pick(zeros) for _ in range(count)], axis, codes
        )

    def _constant(self, likely: float, *others: float) -> Callable[[Any], Any]:
        """Makes a tensor in one of the static forms."""
        pick = self._random.choice
        shape = pick([(), self.shape[3:], (self.shape[1], 1, 1), self.shape, (2, *self.shape)])
        pool = pick([[likely], [likely], [likely] * 5 + [pick(others)], [pick(others)]])
        values = torch.tensor([pick(pool) for _ in range(torch.Size(shape).numel())]).view(shape)
        axis = pick([None, 0]) if shape else None
        count = 1 if axis is None else shape[0]
        # With the first two, 1 and -255 lie further from the zero point than int8 reaches.
        grids = [pick([(1 / 255, -128), (1.0, 127), (0.5, 0), (0.25, -3)]) for _ in range(count)]
        grid = Grid([s for s, _ in grids], [z for _, z in grids], axis, (-128, 127, torch.int8))
        codes = grid.quantize(values)
        return pick(
            [
                lambda keep: keep(values),
                lambda keep: grid.dequantize(keep(codes), keep),
                lambda keep: grid.dequantize(grid.quantize(keep(values), keep), keep),
            ]
        )

    def _arithmetic(self) -> Operator:
        pick = self._random.choice
        op = pick([torch.add, torch.sub, torch.rsub, torch.mul, torch.div])
        is_additive = op not in (torch.mul, torch.div)
        values = (
            (0.0, 1e-9, -1e-12, 5.0, 1.0) if is_additive else (1.0, 1 + 1e-9, 1.0000002, -255.0)
        )
        options = {"alpha": pick([1, 1, 1, 0, 2, -1])} if is_additive else {}
        number, constant = pick(values), self._constant(*values)
        return pick(
            [
                lambda x, keep: op(x, number, **options),
                lambda x, keep: op(x, constant(keep), **options),
                lambda x, keep: op(x, constant(keep), **options),
                lambda x, keep: op(constant(keep), x, **options),
                lambda x, keep: op(x, x, **options),
            ]
        )

    def _clamp(self) -> Operator:
        pick = self._random.choice
        least = float(self.grid.dequantize(self._codes(0, 0)).min())
        most = float(self.grid.dequantize(self._codes(0, -1)).max())
        low = pick([least, least, least + 1e-3, -INF, 0.0])
        high = max(low, pick([most, most, most - 1e-3, INF, 6.0]))
        floor, ceiling = self._constant(least, least + 1, -1e3), self._constant(most, most - 1, 1e3)
        slopes = torch.tensor([pick([1.0, 1.0, 0.25]) for _ in range(pick([1, self.shape[1]]))])
        unary = pick([F.relu, F.relu6, torch.abs, torch.neg, torch.floor, torch.ceil, F.leaky_relu])
        return pick(
            [
                lambda x, keep: x.clamp(low, high),
                lambda x, keep: x.clamp(max=high),
                lambda x, keep: x.clamp_min(low),
                lambda x, keep: F.hardtanh(x, low, high),
                lambda x, keep: torch.maximum(x, floor(keep)),
                lambda x, keep: torch.minimum(ceiling(keep), x),
                lambda x, keep: x.clamp(min=floor(keep)),
                lambda x, keep: F.prelu(x, keep(slopes)),
                lambda x, keep: unary(x),
                lambda x, keep: unary(x),
            ]
        )

    def _structure(self) -> Operator:
        pick = self._random.choice
        order = self._random.sample(range(4), 4)
        axis, other = pick(range(-4, 4)), pick(range(4))
        pads = pick([(0, 0), (0, 0, 0, 0), (1, -1), (0, 1)])
        kernel, stride = pick([1, 1, 3]), pick([1, 1, 2])
        window = (kernel, stride, kernel // 2)
        flag, divisor = pick([True, False]), pick([None, None, 1, 2])
        size = (pick([self.shape[2], 2]), self.shape[3])
        end, step = pick([None, 2, 3]), pick([1, 1, 2])
        layout = pick([torch.preserve_format, torch.contiguous_format, torch.channels_last])
        reduce = pick([torch.sum, torch.mean, torch.amax, torch.amin])
        mode = pick(["nearest", "bilinear"])
        op = pick(
            [
                lambda x: x.reshape(-1),
                lambda x: x.unsqueeze(axis),
                lambda x: x.clone(memory_format=layout),
                lambda x: torch.cat([x] * stride, axis),
                lambda x: x.permute(order),
                lambda x: x.transpose(axis, other),
                lambda x: x.movedim(axis, other),
                lambda x: torch.ops.aten.slice_copy(x, axis, 0, end, step),
                lambda x: F.pad(x, pads),
                lambda x: F.max_pool2d(x, *window),
                lambda x: F.avg_pool2d(x, *window, False, flag, divisor),
                lambda x: F.adaptive_avg_pool2d(x, size),
                lambda x: F.interpolate(x, size, mode=mode),
                lambda x: reduce(x, axis, keepdim=flag),
            ]
        )
        return lambda x, keep: op(x)

    def _codes(self, spread: int, shift: int) -> Tensor:
        """Neighbours are `spread` codes apart, and each shift gives each element another code."""
        low, high, dtype = self.grid.codes
        steps = torch.arange(torch.Size(self.shape).numel()) * spread + shift
        codes = (steps % (high - low + 1) + low).to(dtype).view(self.shape)
        return codes.contiguous(memory_format=self.layout)

    def build(self, g: Builder) -> Any:
        def keep(constant: Tensor) -> Tensor:
            return g.buffer(constant.clone)

        x = self.grid.dequantize(g.input(self._sample), keep)
        return self.result_grid.quantize(self.operator(x, keep), keep)

    def truth(self) -> dict[str, bool]:
        low, high, _ = self.grid.codes
        no_op, requantizes = True, False
        for shift in range(high - low + 1):
            codes = self._codes(37, shift)
            x = self.grid.dequantize(codes)
            again = self.result_grid.quantize(x)
            requantizes = requantizes or again.dtype != codes.dtype or not again.equal(codes)
            no_op = no_op and _is_same_in_memory(x, self.operator(x, _same))
            if requantizes and not no_op:
                break
        return {"no_op": no_op, "requantizes": requantizes}


def _is_same_in_memory(x: Tensor, y: Tensor) -> bool:
    def offsets(t: Tensor) -> Tensor:
        return torch.arange(t.numel()).as_strided(t.shape, t.stride()).flatten()

    return (
        x.numel() == y.numel() and x.flatten().equal(y.flatten()) and offsets(x).equal(offsets(y))
    )


def check_batch(batch: int, count: int = NODES_IN_BATCH) -> tuple[int, list[str]]:
    """How many of its nodes are no-ops, and the verdicts of pt2c's that are wrong."""
    archive = folder("neutron") / f"no_ops-{batch}-{count}.pt2"
    record = archive.with_suffix(".json")
    if not record.exists():
        seeds = range(batch * count, (batch + 1) * count)
        nodes = [RandomNode(seed) for seed in seeds]
        program = Builder(lambda g: tuple(node.build(g) for node in nodes)).export()
        torch.export.save(program, archive)
        names = [quantize.args[0].name for quantize in program.graph.output_node().args[0]]
        truths = {name: node.truth() for name, node in zip(names, nodes, strict=True)}
        write_atomically(record, json.dumps(truths).encode())
    truths = json.loads(record.read_bytes())
    ours = {node["name"]: node for node in partition(archive)["nodes"]}
    wrong = [
        f"{archive.name}, {name}: {key} should be {value}"
        for name, truth in truths.items()
        for key, value in truth.items()
        if ours[name][key] != value
    ]
    if len(truths) != count:
        wrong.append(f"{archive.name} has {len(truths)} nodes")
    return sum(truth["no_op"] for truth in truths.values()), wrong
