"""Runs both models on each set of inputs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from pt2c import _native
from pt2c._api import inspect
from pt2c._source import Source, opened
from pt2c._verify.bisection import divergence_by_bisection
from pt2c._verify.comparing import compare
from pt2c._verify.coreai import CoreAi
from pt2c._verify.devices import (
    FLOAT16_TOLERANCE,
    LiteRtOnGpu,
    OnnxOnDevice,
    on_device,
    placement_text,
)
from pt2c._verify.inputs import flatten_given
from pt2c._verify.litert import LiteRt
from pt2c._verify.loading import load_program
from pt2c._verify.loss import (
    DEFAULT_MAX_LOSS,
    ROUNDING_LOSS,
    class_counts,
    measure_loss,
    rounds_activations,
)
from pt2c._verify.original import Original
from pt2c._verify.pixels import MARK, ImageInput
from pt2c._verify.runtimes import DEVICE, QUANTIZED, ExecuTorchRuntime, Mismatch, OnnxRuntime
from pt2c._verify.sizes import Ranges
from pt2c._verify.text import first_line
from pt2c.errors import Error
from pt2c.results import Comparison, Divergence, Trial, VerifyResult


@dataclass(frozen=True)
class _Plan:
    title: str
    inputs: list[Any]
    is_required: bool = False
    """Whether PyTorch must accept the inputs. It may refuse some sizes within a range."""
    skipped: str = ""
    instead: "_Plan | None" = None
    """What to try if PyTorch refuses these inputs."""


class Verifier:
    def __init__(
        self,
        model: Source,
        output: Path,
        program: str | None,
        method: str | None,
        tolerance: float | None,
        trust: bool,
        device: str | None = None,
        max_loss: float | None = None,
    ) -> None:
        self._model, self._output, self._name = model, output, program
        # pt2c reads it first, and so explains a file that is no archive.
        self._summary = inspect(model, program=program)
        self._original = Original(load_program(model, self._summary, program, trust))
        self._device = device
        self._runtime = self._load(output, method)
        self._is_quantized = self._runtime.mark(QUANTIZED) is not None
        self._is_for_device = self._runtime.mark(DEVICE) is not None
        self._image = ImageInput.parse(mark) if (mark := self._runtime.mark(MARK)) else None
        self._classes = class_counts(self._original.program)
        self._max_loss = max_loss
        if max_loss is None and tolerance is None:
            if self._is_quantized:
                self._max_loss = DEFAULT_MAX_LOSS
            elif rounds_activations(self._original.program):
                self._max_loss = ROUNDING_LOSS
        is_in_float16 = device or (self._is_for_device and isinstance(self._runtime, CoreAi))
        usual = max(self._original.tolerance(), FLOAT16_TOLERANCE if is_in_float16 else 0)
        self._tolerance = usual if tolerance is None else tolerance

    def _load(
        self, output: Path, method: str | None
    ) -> OnnxRuntime | ExecuTorchRuntime | LiteRt | CoreAi:
        program = self._original.program
        if self._device:
            return on_device(output, program, method, self._device)
        if output.suffix == ".onnx":
            return OnnxRuntime(output, program)
        if output.suffix == ".aimodel":
            return CoreAi(output, program, method)
        return (ExecuTorchRuntime if output.suffix == ".pte" else LiteRt)(output, program, method)

    def run(
        self, given: Sequence[Any], fix_dims: Mapping[str, int], on_trial: Callable[[Trial], object]
    ) -> VerifyResult:
        trials: list[Trial] = []
        divergence = None
        try:
            for plan in self._plans(given, fix_dims):
                trial = self._try(plan)
                if trial.skipped and plan.instead:
                    plan = plan.instead
                    if any(each.title == plan.title for each in trials):
                        continue
                    trial = self._try(plan)
                trials.append(trial)
                on_trial(trial)
                divergence = divergence or self._locate(trial, plan.inputs)
        finally:
            self._original.reset()
        placement = ""
        if self._device and isinstance(self._runtime, OnnxOnDevice | LiteRtOnGpu):
            placement = placement_text(self._runtime.placement(), self._device)
        return VerifyResult(tuple(trials), divergence, placement)

    def _ranges(self, fix_dims: Mapping[str, int]) -> Ranges:
        ranges = Ranges(self._original.program, self._summary.dimensions)
        for position, axis, size, is_only in self._runtime.size_limits():
            own = self._image.original_axis(position, axis) if self._image else axis
            ranges.limit(position, own, size, is_only)
        if fix_dims:
            inspect(self._model, fix_dims=fix_dims, program=self._name)
            ranges.fix(fix_dims)
        return ranges

    def _plans(self, given: Sequence[Any], fix_dims: Mapping[str, int]) -> Iterator[_Plan]:
        program, ranges = self._original.program, self._ranges(fix_dims)
        if not given and program.example_inputs is None:
            raise Error("the archive has no example inputs", "give some with --inputs")
        aliases = self._runtime.aliases()
        calls = [
            flatten_given(program, each, aliases) for each in given or [program.example_inputs]
        ]
        sizes = ranges.sizes_of(calls[0])
        usual = ranges.nearest(sizes)
        if given:
            for number, inputs in enumerate(calls, 1):
                yield _Plan(f"inputs {number}", inputs, is_required=True)
        elif usual == sizes:
            yield _Plan("the example inputs", calls[0], is_required=True)
        else:
            title = f"the example inputs, at {ranges.describe(usual)}"
            yield _Plan(title, ranges.resize(calls[0], usual), is_required=True)
        for title, at, skipped in ranges.ends(usual):
            if skipped:
                yield _Plan(title, [], skipped=skipped)
                continue
            joint = ranges.together(usual, at)
            moved = ranges.describe({name: n for name, n in joint.items() if n != usual[name]})
            instead = None if joint == at else _Plan(moved, ranges.resize(calls[0], joint))
            yield _Plan(title, ranges.resize(calls[0], at), instead=instead)

    def _try(self, plan: _Plan) -> Trial:
        if plan.skipped:
            return Trial(plan.title, skipped=plan.skipped)
        self._original.reset()
        inputs = self._image.rounded(plan.inputs) if self._image else plan.inputs
        try:
            calls = [self._original.call(inputs)]
            # State that is no output shows only in what the next call gives.
            if calls[0].state and self._runtime.keeps_state:
                calls.append(self._original.call(inputs))
        except Exception as error:
            if plan.is_required:
                raise Error(f"PyTorch cannot run {plan.title}: {first_line(error)}") from error
            return Trial(plan.title, skipped=f"PyTorch cannot run it: {first_line(error)}")

        outputs: list[Comparison] = []
        taken = self._image.as_pixels(inputs) if self._image else inputs
        try:
            self._runtime.reset()
            for expected, suffix in zip(calls, ("", " (second call)"), strict=False):
                for name, got, want, step in self._runtime.pairs(taken, expected, self._original):
                    outputs.append(self._compare(name + suffix, got, want, step))
        except Mismatch as error:
            return Trial(plan.title, tuple(outputs), failure=str(error))
        except MemoryError:
            raise
        except Exception as error:
            return Trial(plan.title, failure=f"the runtime fails: {first_line(error)}")
        return Trial(plan.title, tuple(outputs))

    def _compare(self, name: str, got: Any, want: Any, step: float) -> Comparison:
        if self._is_for_device and torch.as_tensor(want).dtype == torch.int64:
            got = got.long()
        strict = compare(name, got, want, self._tolerance, step)
        if self._max_loss is None or not (strict.mismatch or self._is_quantized):
            return strict
        found = measure_loss(name, got, want, self._max_loss, self._classes)
        return strict if found.mismatch and not self._is_quantized else found

    def _locate(self, trial: Trial, inputs: list[Any]) -> Divergence | None:
        wrong = {each.name for each in trial.outputs if each.mismatch}
        if not wrong or self._device or self._is_quantized or self._is_for_device or self._image:
            return None
        if isinstance(self._runtime, OnnxRuntime):
            from pt2c._verify.divergence import first_divergence

            found = first_divergence(self._output, self._original, inputs, wrong, self._tolerance)
        else:
            found = divergence_by_bisection(self._runtime, self._original, inputs, self._tolerance)
        if found is None:
            return None
        value, comparison, notes = found
        with opened(self._model) as source:
            node, op, location = _native.origin_of(*source, value, program=self._name)
        return Divergence(node, op, location, comparison, notes)
