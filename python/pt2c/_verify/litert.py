"""The converted model in LiteRT, by the conventions of docs/litert.md."""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.export import ExportedProgram

from pt2c._signature import is_frozen, user_inputs
from pt2c._verify.comparing import as_converted
from pt2c._verify.original import Expected, Original
from pt2c._verify.runtimes import QUANTIZED, UPDATED, Mismatch, Pair
from pt2c._verify.text import first_line
from pt2c.errors import Error


class _Signature(NamedTuple):
    """Its names are in order, where the runtime sorts them."""

    inputs: list[str]
    outputs: list[str]
    subgraph: int


def _read_tables(path: Path) -> tuple[dict[str, str], dict[str, _Signature]]:
    """The metadata, and the signatures."""
    from ai_edge_litert.schema_py_generated import Model

    def names(item: Any, count: int) -> list[str]:
        return [item(i).Name().decode() for i in range(count)]

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        model = Model.GetRootAs(data)
        metadata = {
            each.Name().decode(): bytes(model.Buffers(each.Buffer()).DataAsNumpy()).decode()
            for each in map(model.Metadata, range(model.MetadataLength()))
            if each.Name().startswith(b"pt2c.")
        }
        return metadata, {
            each.SignatureKey().decode(): _Signature(
                names(each.Inputs, each.InputsLength()),
                names(each.Outputs, each.OutputsLength()),
                each.SubgraphIndex(),
            )
            for each in map(model.SignatureDefs, range(model.SignatureDefsLength()))
        }


class LiteRt:
    keeps_state = True

    def __init__(self, path: Path, program: ExportedProgram, method: str | None = None) -> None:
        self.path, self._method = path, method or "serving_default"
        try:
            self._metadata, signatures = _read_tables(path)
            if self._method in signatures:
                self.reset()
        except Exception as error:
            raise Error(f"LiteRT cannot load {path}: {first_line(error)}") from error
        if self._method not in signatures:
            raise Error(
                f"{path} has no signature {self._method}",
                f"give one of these to --method: {', '.join(sorted(signatures))}",
            )
        self._taken, self._given, self._subgraph = signatures[self._method]
        self._arguments = user_inputs(program)
        self._positions = [i for i, each in enumerate(self._arguments) if not is_frozen(each)]
        self._inputs = dict(zip(self._positions, self._taken, strict=False))
        self._channels_last = self._metadata.get("pt2c.channels_last", "").split("\n")

    def is_quantized(self) -> bool:
        return QUANTIZED in self._metadata

    def aliases(self) -> dict[str, str]:
        return {name: self._arguments[i].name for i, name in self._inputs.items()}

    def size_limits(self) -> Iterator[tuple[int, int, int, bool]]:
        details = self._runner.get_input_details()
        for position, name in self._inputs.items():
            sizes = details[name]["shape_signature"].tolist()
            if name in self._channels_last:
                sizes.insert(1, sizes.pop())
            yield from ((position, axis, n, True) for axis, n in enumerate(sizes) if n >= 0)

    def reset(self) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._model = Interpreter(str(self.path), num_threads=torch.get_num_threads())
        self._runner = self._model.get_signature_runner(self._method)

    def conversion_options(self) -> dict[str, Any]:
        return {}

    def _as_taken(self, name: str, value: Any) -> Any:
        tensor, details = as_converted(value), self._runner.get_input_details()[name]
        scale, zero = details["quantization"]
        if scale and tensor.is_floating_point():
            dtype = getattr(torch, details["dtype"].__name__)
            limits = torch.iinfo(dtype)
            tensor = ((tensor / scale).round() + zero).clamp(limits.min, limits.max).to(dtype)
        return (
            (tensor.movedim(1, -1) if name in self._channels_last else tensor).contiguous().numpy()
        )

    def _output(self, name: str) -> torch.Tensor:
        details = self._runner.get_output_details()[name]
        if not details["shape"].all():
            return torch.as_tensor(np.empty(details["shape"], details["dtype"]))
        return torch.as_tensor(self._model.get_tensor(details["index"], self._subgraph))

    def run(self, inputs: list[Any]) -> list[torch.Tensor]:
        if len(self._taken) != len(self._positions):
            raise Mismatch(
                f"it takes {len(self._taken)} inputs, and the original {len(self._positions)}"
            )
        try:
            self._runner(
                **{name: self._as_taken(name, inputs[i]) for i, name in self._inputs.items()}
            )
        except ValueError as error:
            if "Invalid tensor size" not in str(error):  # Said of an empty output, after the call.
                raise
        values = {name: self._output(name) for name in self._given}
        return [
            x.movedim(-1, 1) if name in self._channels_last else x for name, x in values.items()
        ]

    def pairs(self, inputs: list[Any], expected: Expected, original: Original) -> Iterator[Pair]:
        got = dict(zip(self._given, self.run(inputs), strict=True))
        steps = original.quantisation_steps()
        own = [pair for pair in zip(expected.outputs, steps, strict=True) if pair[0] is not None]
        if len(got) < len(own):
            raise Mismatch(f"it gives {len(got)} outputs, and the original {len(own)}")
        details = self._runner.get_output_details()
        for (name, value), (want, step) in zip(got.items(), own, strict=False):
            scale, zero = details[name]["quantization"]
            is_codes = scale and torch.as_tensor(want).is_floating_point()
            yield name, (value.float() - zero) * scale if is_codes else value, want, step
        for position, want in expected.inputs.items():
            name = self._inputs[position] + UPDATED
            if name not in got:
                raise Mismatch(f"it has no output {name}")
            yield name, got[name], want, 0.0
