"""The converted model in LiteRT, by the conventions of docs/litert.md."""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.export import ExportedProgram

from pt2c._signature import is_frozen, user_inputs
from pt2c._verify.comparing import as_converted
from pt2c._verify.original import Expected, Original
from pt2c._verify.runtimes import Mismatch, Pair, named_pairs, narrowed
from pt2c._verify.text import first_line
from pt2c.errors import Error


class Signature:
    """One signature of a file, loaded. It takes and gives tensors as the file has them."""

    def __init__(self, path: Path, key: str, beside: "Signature | None" = None) -> None:
        """It shares its state with `beside`."""
        from ai_edge_litert.interpreter import Interpreter

        self._read_tables(path, key)
        self._model: Any = (
            beside._model if beside else Interpreter(str(path), num_threads=torch.get_num_threads())
        )
        self.runner = self._model.get_signature_runner(key)

    def _read_tables(self, path: Path, key: str) -> None:
        """For the metadata, and for the order of the names, which the runtime sorts."""
        from ai_edge_litert.schema_py_generated import Model

        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            model = Model.GetRootAs(data)
            self.metadata = {
                each.Name().decode(): bytes(model.Buffers(each.Buffer()).DataAsNumpy()).decode()
                for each in map(model.Metadata, range(model.MetadataLength()))
                if each.Name().startswith(b"pt2c.")
            }
            tables = map(model.SignatureDefs, range(model.SignatureDefsLength()))
            known = {each.SignatureKey().decode(): each for each in tables}
            if (table := known.get(key)) is None:
                raise Error(
                    f"{path} has no signature {key}",
                    f"give one of these to --method: {', '.join(sorted(known))}",
                )
            self.inputs = [table.Inputs(i).Name().decode() for i in range(table.InputsLength())]
            self.outputs = [table.Outputs(i).Name().decode() for i in range(table.OutputsLength())]
            self._subgraph, self.index = table.SubgraphIndex(), list(known).index(key)

    def run(self, inputs: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        try:
            self.runner(**{name: x.detach().contiguous().numpy() for name, x in inputs.items()})
        except ValueError as error:
            if "Invalid tensor size" not in str(error):  # Said of an empty output, after the call.
                raise
        details = self.runner.get_output_details()
        return {name: torch.as_tensor(self._read(details[name])) for name in self.outputs}

    def _read(self, details: dict[str, Any]) -> Any:
        if not details["shape"].all():
            return np.empty(details["shape"], details["dtype"])
        return self._model.get_tensor(details["index"], self._subgraph)


class LiteRt:
    keeps_state = True

    def __init__(self, path: Path, program: ExportedProgram, method: str | None = None) -> None:
        self.path, self._method = path, method or "serving_default"
        try:
            self.reset()
        except Error:
            raise
        except Exception as error:
            raise Error(f"LiteRT cannot load {path}: {first_line(error)}") from error
        self._metadata = self._signature.metadata
        self._taken, self._given = self._signature.inputs, self._signature.outputs
        self._arguments = user_inputs(program)
        self._positions = [i for i, each in enumerate(self._arguments) if not is_frozen(each)]
        self._inputs = dict(zip(self._positions, self._taken, strict=False))
        self._channels_last = self._metadata.get("pt2c.channels_last", "").split("\n")

    def mark(self, name: str) -> str | None:
        return self._metadata.get(name)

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
        self._signature = Signature(self.path, self._method)
        self._runner = self._signature.runner

    def conversion_options(self) -> dict[str, Any]:
        return {}

    def _as_taken(self, name: str, value: Any) -> torch.Tensor:
        tensor, details = as_converted(value), self._runner.get_input_details()[name]
        scale, zero = details["quantization"]
        if scale and tensor.is_floating_point():
            dtype = getattr(torch, details["dtype"].__name__)
            limits = torch.iinfo(dtype)
            tensor = ((tensor / scale).round() + zero).clamp(limits.min, limits.max).to(dtype)
        if details["dtype"] == np.int32:
            tensor = narrowed(tensor)
        return tensor.movedim(1, -1) if name in self._channels_last else tensor

    def _call(self, feed: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return self._signature.run(feed)

    def run(self, inputs: list[Any]) -> list[torch.Tensor]:
        if len(self._taken) != len(self._positions):
            raise Mismatch(
                f"it takes {len(self._taken)} inputs, and the original {len(self._positions)}"
            )
        feed = {name: self._as_taken(name, inputs[i]) for i, name in self._inputs.items()}
        values = self._call(feed)
        return [
            x.movedim(-1, 1) if name in self._channels_last else x for name, x in values.items()
        ]

    def pairs(self, inputs: list[Any], expected: Expected, original: Original) -> Iterator[Pair]:
        got = dict(zip(self._given, self.run(inputs), strict=True))
        details = self._runner.get_output_details()
        for name, value, want, step in named_pairs(got, self._inputs, expected, original):
            scale, zero = details[name]["quantization"]
            is_codes = scale and torch.as_tensor(want).is_floating_point()
            yield name, (value.float() - zero) * scale if is_codes else value, want, step
