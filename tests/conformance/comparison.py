"""Decides whether a runtime's results are those of eager PyTorch."""

import numpy as np
from recording import Array, Run, as_pairs

# Largest error allowed, as a share of the largest finite expected magnitude in the output.
TOLERANCE = {"float16": 2e-2, "bfloat16": 5e-2}
DEFAULT_TOLERANCE = 1e-3
DOUBLE_TOLERANCE = 1e-9
# Lets an output that is zero in exact arithmetic differ by rounding.
NOISE_FLOOR = 1e-6
DOUBLE_NOISE_FLOOR = 1e-12
# The errors that make up a spread may happen to cancel.
SPREADS_ALLOWED = 16


def _is_floating(array: Array) -> bool:
    return "float" in array.dtype.name


def is_in_double(run: Run) -> bool:
    """Whether float64 results come from float64 inputs, and not from a cast of narrower ones."""
    floats = {a.dtype.name for a in map(as_pairs, run.inputs) if _is_floating(a)}
    return floats == {"float64"} or not run.inputs


def difference(
    got: Array, want: Array, slack: float = 0.0, double: bool = False, spread: Array | None = None
) -> str | None:
    """How the two differ, or None where they agree. `double` holds float64 to its precision.

    With the `spread` that other roundings give each element, a small element must be right in its
    own digits, and not only beside the largest.
    """
    got, want = as_pairs(got), as_pairs(want)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype}{list(got.shape)}, expected {want.dtype}{list(want.shape)}"
    if not _is_floating(want):
        wrong = got != want
        return f"{wrong.sum()} values differ; {_first(wrong, got, want)}" if wrong.any() else None

    share, floor = TOLERANCE.get(want.dtype.name, DEFAULT_TOLERANCE), NOISE_FLOOR
    if double and want.dtype == np.float64:
        share, floor = DOUBLE_TOLERANCE, DOUBLE_NOISE_FLOOR
    with np.errstate(all="ignore"):
        got, want = got.astype(np.float64), want.astype(np.float64)
        scale = np.abs(want[np.isfinite(want)]).max(initial=0.0)
        error = np.abs(got - want)
        allowed = share * scale
        # PyTorch's own kernels for halves round between their steps, which no spread shows.
        if spread is not None and share <= DEFAULT_TOLERANCE:
            allowed = np.fmin(allowed, share * np.abs(want) + SPREADS_ALLOWED * spread)
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    wrong = ~(same | (error <= allowed + floor + slack))
    if not wrong.any():
        return None
    return (
        f"{wrong.sum()} values differ, by up to {error[wrong].max():.3g} at scale {scale:.3g}; "
        + _first(wrong, got, want)
    )


def _first(wrong: Array, got: Array, want: Array) -> str:
    at = tuple(int(i) for i in np.unravel_index(np.argmax(wrong), wrong.shape))
    return f"at {list(at)} got {got[at].item():.10g}, expected {want[at].item():.10g}"


def with_dtypes_of(wanted: list[Array], got: list[Array]) -> list[Array]:
    """Undoes what stands in for int64 and bfloat16 in Core AI."""
    stand_ins = {("int32", "int64"), ("float32", "bfloat16")}
    return [
        a.astype(b.dtype) if (a.dtype.name, b.dtype.name) in stand_ins else a
        for a, b in zip(got, wanted, strict=False)
    ] + got[len(wanted) :]


def first_difference(got: list[Array], run: Run, narrowed: bool = False) -> str | None:
    """`narrowed` says that the converter warned of computing float64 in float32."""
    count = len(run.outputs)
    if len(got) < count:
        return f"{len(got)} outputs, expected {count}"
    double = is_in_double(run) and not narrowed

    def compare(part: list[Array]) -> str | None:
        for i, (a, b) in enumerate(zip(part, run.outputs, strict=True)):
            if why := difference(a, b, run.slack, double, run.spreads[i] if run.spreads else None):
                return f"output {i}: {why}"
        return None

    why = compare(got[:count])
    # Written-back state may stand before or after the module's own outputs.
    if why and len(got) > count and not compare(got[len(got) - count :]):
        return None
    return why


def state_difference(
    updates: list[Array], state: list[tuple[Array, bool]], slack: float = 0.0, to: str = ""
) -> str | None:
    """`updates` must be the values in `state`, in order. Unchanged ones may be left out."""
    if not state:
        return "an output is no result and no new state" if updates else None
    (value, is_changed), rest = state[0], state[1:]
    first = with_dtypes_of([value], updates[:1]) if to == "aimodel" else updates
    why = difference(first[0], value, slack) if updates else "no output holds it"
    why = f"new state: {why}" if why else state_difference(updates[1:], rest, slack, to)
    return state_difference(updates, rest, slack, to) if why and not is_changed else why


def run_difference(got: list[Array], run: Run, to: str) -> str | None:
    """Also holds the outputs beyond the model's own to the state, if the run records that."""
    count = len(run.outputs)
    if to == "aimodel":
        got = with_dtypes_of(run.outputs, got)
    if not (run.final_buffers or run.final_inputs) or len(got) < count:
        return first_difference(got, run)
    if to in ("onnx", "run"):
        own, updates, state = got[:count], got[count:], run.final_buffers + run.final_inputs
    elif to in ("tflite", "aimodel"):
        own, updates, state = got[:count], got[count:], run.final_inputs
    else:
        own, updates, state = got[len(got) - count :], got[: len(got) - count], run.final_inputs
    return first_difference(own, run) or state_difference(updates, state, run.slack, to)
