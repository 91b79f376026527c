"""Calls a converted file with the arguments of the model, and gives its kind of output."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.fx._pytree import tree_flatten_spec
from transformers.exporters.metadata import load_treespec
from transformers.exporters.runners.base import ModelRunner

from pt2c._verify.coreai import Function
from pt2c._verify.litert import Signature
from pt2c._verify.runtimes import load_pte, run_session
from pt2c.errors import Error


@dataclass(frozen=True)
class ConvertedFile:
    path: Path
    owner: object = None
    """What keeps a temporary file alive."""


def _tensors(leaves: list[Any]) -> list[torch.Tensor]:
    return [each for each in leaves if isinstance(each, torch.Tensor)]


class _Runner(ModelRunner):
    device = torch.device("cpu")

    def __init__(self, file: ConvertedFile, metadata: Any) -> None:
        super().__init__(metadata)
        self._in_spec = load_treespec(metadata.in_spec)
        self._load(file.path)

    @classmethod
    def from_program(cls, program: ConvertedFile, metadata: Any, device: Any = None) -> _Runner:
        if torch.device(device or "cpu").type != "cpu":
            raise Error(f"pt2c's runners do not run on {device}", "load the file in its runtime")
        return cls(program, metadata)

    def __call__(
        self, share_inputs: bool = True, share_outputs: bool = False, **kwargs: Any
    ) -> Any:
        call = (), self.metadata.in_constants | kwargs
        values = iter(self._run(tree_flatten_spec(call, self._in_spec)))
        # No format keeps a None as an output here, and each keeps every other constant.
        given = {
            i: next(values)
            for i in range(self.out_spec.num_leaves)
            if self.out_constants.get(i, True) is not None
        }
        return self.unflatten([value for i, value in given.items() if i not in self.out_constants])

    def _load(self, path: Path) -> None:
        raise NotImplementedError

    def _run(self, leaves: list[Any]) -> list[Any]:
        """The model's own outputs come first."""
        raise NotImplementedError


class OnnxRunner(_Runner):
    def _load(self, path: Path) -> None:
        import onnxruntime

        self._session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])

    def _run(self, leaves: list[Any]) -> list[Any]:
        names = (each.name for each in self._session.get_inputs())
        return list(
            run_session(self._session, dict(zip(names, _tensors(leaves), strict=True))).values()
        )


class ExecutorchRunner(_Runner):
    def _load(self, path: Path) -> None:
        self._program = load_pte(path)
        self._method = self._program.load_method("forward")

    def _run(self, leaves: list[Any]) -> list[Any]:
        feed = [each.contiguous() if isinstance(each, torch.Tensor) else each for each in leaves]
        own = self._method.execute(feed)[-self.out_spec.num_leaves :]
        return [each for each in own if each is not None]


class LiteRtRunner(_Runner):
    def _load(self, path: Path) -> None:
        self._signature = Signature(path, "serving_default")

    def _run(self, leaves: list[Any]) -> list[Any]:
        feed = dict(zip(self._signature.inputs, _tensors(leaves), strict=True))
        return list(self._signature.run(feed).values())


class CoreAiRunner(_Runner):
    def _load(self, path: Path) -> None:
        self._function = Function(path, "main")

    def _run(self, leaves: list[Any]) -> list[Any]:
        feed = dict(zip(self._function.inputs, _tensors(leaves), strict=True))
        results = self._function.run(feed).values()
        return [each.long() if each.dtype == torch.int32 else each for each in results]
