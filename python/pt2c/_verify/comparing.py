"""Decides whether a runtime's tensor is PyTorch's."""

import math
from typing import Any

import torch

from pt2c.results import Comparison

# The error allowed, as a share of the largest finite magnitude in PyTorch's tensor.
DEFAULT_TOLERANCE = 1e-3
COARSE_TOLERANCE = {torch.float16: 2e-2, torch.bfloat16: 5e-2}
# Lets a result that is zero in exact arithmetic differ by rounding, at the default tolerance.
NOISE_FLOOR = 1e-6


def as_converted(value: Any) -> torch.Tensor:
    """A tensor or a Python scalar, in the form in which a converted model takes and gives it."""
    if not isinstance(value, torch.Tensor):
        value = torch.tensor(value, dtype=torch.float32 if isinstance(value, float) else None)
    tensor = value.detach().cpu().resolve_conj().resolve_neg()
    real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    return real.clone(memory_format=torch.contiguous_format)


def type_text(tensor: torch.Tensor) -> str:
    return f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"


def _largest(values: torch.Tensor) -> float:
    return float(values.max()) if values.numel() else 0.0


def compare(name: str, got: Any, want: Any, tolerance: float, slack: float = 0.0) -> Comparison:
    """Integers must be equal. `slack` is an absolute error allowed on top of rounding."""
    got, want = as_converted(got), as_converted(want)
    kind = type_text(want)
    if type_text(got) != kind:
        return Comparison(name, kind, math.inf, 0.0, f"the runtime gives {type_text(got)}")
    if want.is_floating_point():
        wide = torch.float64 if want.dtype == torch.float64 else torch.float32
        got, want = got.to(wide), want.to(wide)
        same = (got == want) | (got.isnan() & want.isnan())
        errors = (got - want).abs().nan_to_num(math.inf, math.inf).masked_fill(same, 0)
        scale = _largest(want.nan_to_num(0, 0, 0).abs())
        allowed = tolerance * scale + min(NOISE_FLOOR, tolerance) + slack
        wrong = errors > allowed
    else:
        errors, allowed, wrong = (got.double() - want.double()).abs(), 0.0, got != want
    if not wrong.any():
        return Comparison(name, kind, _largest(errors), allowed, "")
    first = wrong.flatten().to(torch.uint8).argmax()
    at = tuple(int(i) for i in torch.unravel_index(first, wrong.shape)) if wrong.ndim else ()
    mismatch = (
        f"{int(wrong.sum())} of {wrong.numel()} values differ, first at {list(at)}: "
        f"{got[at].item():.7g} where PyTorch has {want[at].item():.7g}"
    )
    return Comparison(name, kind, _largest(errors), allowed, mismatch)
