"""Scaling: ten times the nodes, and ten times the weights"""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
import torch.ao.quantization.fx._decomposed  # Registers the quantize operators.
from converters import pt2c_program
from worker import Worker

from bench.table import Table
from bench.tiling import save_tiled
from bench.timing import execute, peak_bytes, race
from bench.workspace import Workspace


def _quantised(x: torch.Tensor) -> torch.Tensor:
    ops, grid = torch.ops.quantized_decomposed, (0.05, 0, -128, 127, torch.int8)
    rounded: torch.Tensor = ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *grid), *grid)
    return rounded


class _QuantisedBlock(torch.nn.Module):  # type: ignore[misc]
    """A residual block for an NPU, and an operator that cuts the partition."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weight", torch.randint(-127, 128, (8, 8, 3, 3), dtype=torch.int8))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weight = torch.ops.quantized_decomposed.dequantize_per_tensor(
            self.weight, 0.01, 0, -127, 127, torch.int8
        )
        x = _quantised(x)
        y = _quantised(torch.conv2d(x, weight, padding=1).relu())
        return _quantised(x + y).sin()


def _save_blocks(transformer: Path, quantised: Path) -> None:
    layer = torch.nn.TransformerEncoderLayer(32, 4, 64, batch_first=True).eval()
    length = ({1: torch.export.Dim("length", max=64)},)
    program = torch.export.export(layer, (torch.randn(2, 5, 32),), dynamic_shapes=length)
    torch.export.save(program, transformer)
    torch.export.save(torch.export.export(_QuantisedBlock(), (torch.randn(1, 8, 9, 9),)), quantised)


def _save_perceptron(archive: Path, width: int) -> None:
    layers = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(12)))
    torch.export.save(torch.export.export(layers, (torch.randn(1, width),)), archive)


def _command(words: Sequence[object], archive: Path) -> list[object]:
    return [pt2c_program(), words[0], archive, *words[1:]]


def _conversions(scratch: Path) -> dict[str, list[object]]:
    return {f"convert to {to}": ["convert", "-o", scratch / f"out.{to}"] for to in ("onnx", "pte")}


def _compare_lengths(table: Table, block: Path, commands: dict[str, list[object]]) -> None:
    short, long = block.with_name("short.pt2"), block.with_name("long.pt2")
    save_tiled(block, short, 10_000)
    save_tiled(block, long, 100_000)
    for name, words in commands.items():
        small, large = _command(words, short), _command(words, long)
        time, _, ratio = race(partial(execute, large), partial(execute, small), least_rounds=3)
        peak = peak_bytes(large)
        table.add(f"{block.stem}: {name}", time, ratio, peak / 1e6, peak / peak_bytes(small))


def _more_nodes(scratch: Path) -> None:
    transformer, quantised = scratch / "transformer.pt2", scratch / "quantised.pt2"
    _save_blocks(transformer, quantised)
    table = Table(
        {
            "100,000 nodes (s)": ".3f",
            "Time / that of 10,000": ".1f",
            "Peak memory (MB)": ".0f",
            "Memory / that of 10,000": ".1f",
        }
    )
    commands: dict[str, list[object]] = {"check": ["check"], **_conversions(scratch)}
    _compare_lengths(table, transformer, commands)
    _compare_lengths(table, quantised, commands | {"partition": ["partition", "--target=neutron"]})


def _more_weights(scratch: Path) -> None:
    light, heavy = scratch / "light.pt2", scratch / "heavy.pt2"
    # In another process, so that PyTorch's gigabytes do not stay with this one.
    worker = Worker(timeout=600)
    worker.call(_save_perceptron, light, 2048)
    worker.call(_save_perceptron, heavy, 6480)
    table = Table({"0.2 GB: peak memory (MB)": ".1f", "2 GB: peak memory (MB)": ".1f"})
    for name, words in _conversions(scratch).items():
        table.add(name, *(peak_bytes(_command(words, each)) / 1e6 for each in (light, heavy)))


def run(workspace: Workspace) -> None:
    with tempfile.TemporaryDirectory(dir=workspace.scratch) as folder:
        _more_nodes(Path(folder))
        print()
        _more_weights(Path(folder))
