"""The converted model in Apple's Core AI runtime, by the conventions of docs/coreai.md."""

import asyncio
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.export import ExportedProgram

from pt2c._signature import is_frozen, user_inputs
from pt2c._verify.comparing import as_converted
from pt2c._verify.original import Expected, Original
from pt2c._verify.runtimes import Mismatch, Pair, named_pairs
from pt2c._verify.text import first_line
from pt2c.errors import Error


class Function:
    """One function of a model, loaded. Functions that get the same `state` share it."""

    def __init__(self, path: Path, name: str, state: dict[str, Any] | None = None) -> None:
        from coreai.authoring import AIModelAsset
        from coreai.runtime import NDArray

        self._wrap = NDArray
        self._loaded = AIModelAsset.load(path).executable()
        self._loop = asyncio.new_event_loop()
        model = self._loop.run_until_complete(self._loaded.__aenter__())
        if name not in model.function_names:
            raise Error(
                f"{path} has no function {name}",
                f"give one of these to --method: {', '.join(sorted(model.function_names))}",
            )
        self._function = model.load_function(name)
        self.description = self._function.desc
        self.inputs: list[str] = list(self.description.input_names)
        self._state = {} if state is None else state
        for each in self.description.state_names:
            slot = self.description.state_descriptor(each)
            self._state.setdefault(each, NDArray(np.zeros(slot.shape, str(slot.dtype))))

    def _as_taken(self, name: str, value: Any) -> Any:
        given = as_converted(value).detach()
        taken = given.to(getattr(torch, str(self.description.input_descriptor(name).dtype)))
        if given.dtype == torch.int64 and not torch.equal(taken.long(), given):
            raise Mismatch(f"it takes {name} as int32, which these values do not fit")
        return self._wrap(taken.numpy().copy())

    def run(self, inputs: dict[str, Any]) -> dict[str, torch.Tensor]:
        feed = {name: self._as_taken(name, value) for name, value in inputs.items()}
        state = {name: self._state[name] for name in self.description.state_names}
        results = self._loop.run_until_complete(self._function(feed, state))
        return {name: torch.tensor(results[name].numpy()) for name in self.description.output_names}


def marks_of(path: Path) -> dict[str, str]:
    """What the model says of the options that it was converted with."""
    metadata = json.loads((path / "metadata.json").read_text(encoding="utf-8"))
    return dict(metadata.get("creatorDefinedMetadata", {}))


def with_dtype_of(want: Any, got: torch.Tensor) -> torch.Tensor:
    """Undoes the dtypes that stand in for int64 and bfloat16."""
    dtype = torch.as_tensor(want).dtype
    is_stand_in = (got.dtype, dtype) in {
        (torch.int32, torch.int64),
        (torch.float32, torch.bfloat16),
    }
    return got.to(dtype) if is_stand_in else got


class CoreAi:
    keeps_state = True

    def __init__(self, path: Path, program: ExportedProgram, method: str | None = None) -> None:
        self.path, self._method = path, method or "main"
        try:
            self.reset()
            self._metadata = marks_of(path)
        except Error:
            raise
        except Exception as error:
            raise Error(f"Core AI cannot load {path}: {first_line(error)}") from error
        self._arguments = user_inputs(program)
        self._positions = [i for i, each in enumerate(self._arguments) if not is_frozen(each)]
        self._inputs = dict(zip(self._positions, self._function.inputs, strict=False))

    def mark(self, name: str) -> str | None:
        return self._metadata.get(name)

    def aliases(self) -> dict[str, str]:
        return {name: self._arguments[i].name for i, name in self._inputs.items()}

    def size_limits(self) -> Iterator[tuple[int, int, int, bool]]:
        for position, name in self._inputs.items():
            sizes = self._function.description.input_descriptor(name).shape
            yield from ((position, axis, n, True) for axis, n in enumerate(sizes) if n >= 0)

    def reset(self) -> None:
        self._function = Function(self.path, self._method)

    def conversion_options(self) -> dict[str, Any]:
        return {}

    def _call(self, inputs: list[Any]) -> dict[str, torch.Tensor]:
        if (count := len(self._function.inputs)) != len(self._positions):
            raise Mismatch(f"it takes {count} inputs, and the original {len(self._positions)}")
        return self._function.run({name: inputs[i] for i, name in self._inputs.items()})

    def run(self, inputs: list[Any]) -> list[torch.Tensor]:
        return list(self._call(inputs).values())

    def pairs(self, inputs: list[Any], expected: Expected, original: Original) -> Iterator[Pair]:
        for name, got, want, step in named_pairs(
            self._call(inputs), self._inputs, expected, original
        ):
            yield name, with_dtype_of(want, got), want, step
