"""Runs PyTorch as another correct implementation might: with other rounding errors and other picks
among ties. It also stops at whatever PyTorch leaves undefined, and can take back what it wrote."""

from functools import cache
from numbers import Number
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# These move, pick or compare elements, so every implementation gives the same bits.
_EXACT = set(
    """_unsafe_index _unsafe_view abs amax amin aminmax cat ceil clamp clamp_max clamp_min clone
    constant_pad_nd copysign cummax cummin diag_embed diagonal_scatter embedding eye fill flip floor
    fmax fmin frac full full_like gather hardshrink hardtanh heaviside im2col index index_copy
    index_fill index_select kthvalue lift_fresh masked_fill masked_scatter masked_select max
    max_pool2d_with_indices maximum median min minimum mode nan_to_num neg new_full new_ones
    new_zeros ones ones_like pixel_shuffle pixel_unshuffle reflection_pad1d reflection_pad2d relu
    repeat replication_pad1d replication_pad2d roll rot90 round scalar_tensor scatter select_scatter
    sgn sign slice_scatter sort stack take threshold topk tril triu trunc upsample_nearest1d
    upsample_nearest2d where zero zeros zeros_like""".split()  # noqa: SIM905
)
# The error of these is small beside each result. That of others is small beside the largest
# operand or result, since terms may cancel.
_ROUNDED_ONCE = {"_to_copy", "copy", "div", "mul", "reciprocal", "sqrt"}
# These are exact where their operands and their result are whole numbers.
_EXACT_FOR_WHOLE_NUMBERS = {"_to_copy", "add", "bmm", "cumsum", "div", "floor_divide", "mean", "mm"}
_EXACT_FOR_WHOLE_NUMBERS |= {"mul", "pow", "remainder", "sqrt", "sub", "sum"}
# Of a step. Integer kernels round a bias to the scale of the products.
_QUANTISING_ERROR = 2**-8
_PICKS_AMONG_TIES = {"kthvalue", "median", "mode", "topk"}
# Well above the error of a good implementation.
_ERROR = {torch.bfloat16: 2**-7, torch.float16: 2**-9, torch.float32: 2**-19, torch.float64: 2**-44}

_draws = torch.rand(2**15, dtype=torch.float64, generator=torch.Generator().manual_seed(0)) - 0.5
_NOISE = _draws + _draws.sign() / 2
MOST_ELEMENTS = len(_NOISE) // 2


class Unsound(Exception):
    """The result is not one that every correct implementation must give."""


def memory_of(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _places(tensor: torch.Tensor) -> list[int]:
    """Where each element starts, in bytes."""
    everywhere = torch.arange(0, tensor.untyped_storage().nbytes(), tensor.itemsize)
    shown = everywhere.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    return shown.flatten().tolist()


def _check_overlap(written: torch.Tensor, read: list[torch.Tensor], is_pointwise: bool) -> None:
    shared = [tensor for tensor in read if memory_of(tensor) == memory_of(written)]
    if written.is_contiguous() and not shared:
        return
    places = _places(written)
    if len(set(places)) < len(places):
        raise Unsound("a write to elements that overlap")
    for tensor in shared:
        is_in_step = is_pointwise and tensor.shape == written.shape and _places(tensor) == places
        if not is_in_step and set(places).intersection(_places(tensor)):
            raise Unsound("a write to what is being read")


def _check_cast(source: torch.Tensor, dtype: torch.dtype) -> None:
    if source.is_floating_point() and not (dtype.is_floating_point or dtype.is_complex):
        limits = torch.iinfo(torch.int64 if dtype == torch.bool else dtype)
        if not ((source >= limits.min) & (source < limits.max)).all():
            raise Unsound("a cast of a number that the dtype cannot hold")
        if dtype == torch.bool and ((source != 0) & (source.abs() < 1e-5)).any():
            raise Unsound("a test for zero of what may be a rounding error")


def _tensors_in(values: Any) -> list[torch.Tensor]:
    if isinstance(values, tuple | list):
        return [tensor for value in values for tensor in _tensors_in(value)]
    return [values] if isinstance(values, torch.Tensor) else []


def _magnitude(tensors: list[torch.Tensor]) -> float:
    sizes = (t.abs() for t in tensors if t.numel() and (t.is_floating_point() or t.is_complex()))
    return max((size.nan_to_num(0, 0).max().item() for size in sizes), default=0.0)


def _is_exact_where_whole(name: str, args: tuple, kwargs: dict) -> bool:
    if name not in _EXACT_FOR_WHOLE_NUMBERS or (name == "pow" and not isinstance(args[1], Number)):
        return False
    if name == "pow" and args[1] not in (0.5, 2):
        return False
    values = [*args[: 1 if name == "pow" else None], *kwargs.values()]
    tensors = [torch.as_tensor(v) for v in values if isinstance(v, torch.Tensor | float)]
    return not any(t.is_complex() or (t.is_floating_point() and t.frac().any()) for t in tensors)


@cache
def _facts(operator: Any) -> tuple[str, str | None]:
    """Its name without the mark of writing in place, and the parameter that it writes to."""
    written = [a.name for a in operator._schema.arguments if a.alias_info and a.alias_info.is_write]
    return operator._opname.removesuffix("_"), written[0] if written else None


class OtherRounding(TorchDispatchMode):
    """Two modes with one `seed` and opposite `direction`s err in opposite ways, so one of them
    crosses any edge that a value is close to. With a direction of 0, results are PyTorch's own."""

    def __init__(self, direction: int, seed: int, read_only: set[int]) -> None:
        super().__init__()
        self._direction = direction
        self._cursor = seed
        self._read_only = read_only
        self._undo: list[Any] = []
        self.written: list[torch.Tensor] = []

    def take_back(self) -> None:
        for restore, *arguments in reversed(self._undo):
            restore(*arguments)

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operator.is_view:
            return operator(*args, **kwargs)
        if torch.Tag.inplace_view in operator.tags:
            x = args[0]
            self._undo.append((x.as_strided_, x.shape, x.stride(), x.storage_offset()))
            return operator(*args, **kwargs)

        name, written = _facts(operator)
        operands = _tensors_in([*args, *kwargs.values()])
        if written:
            is_pointwise = torch.Tag.pointwise in operator.tags or name == "copy"
            targets = _tensors_in(kwargs[written] if written in kwargs else args[0])
            for target in targets:
                self._before_write(target, operands, is_pointwise)
        is_exact = name in _EXACT and not kwargs.get("decimals") and "reduce" not in kwargs
        if name in ("_to_copy", "copy"):
            dtype = kwargs.get("dtype") or args[0].dtype
            _check_cast(operands[-1], dtype)
            is_exact = torch.promote_types(operands[-1].dtype, dtype) == dtype
        is_noisy = self._direction and not is_exact
        scale = _magnitude(operands) if is_noisy and name not in _ROUNDED_ONCE else None

        keeps_whole = is_noisy and _is_exact_where_whole(name, args, kwargs)
        if name == "quantize_per_tensor":
            args = (args[0] + self._direction * _QUANTISING_ERROR * float(args[1]), *args[1:])
        if name == "choose_qparams":  # Its zero point is rounded too.
            step = _magnitude(operands) / 128
            args = (args[0] + self._direction * _QUANTISING_ERROR * step, *args[1:])
        result = operator(*args, **kwargs)
        if is_noisy:
            for tensor in targets if written else _tensors_in(result):
                self._disturb(tensor, scale, keeps_whole)
        picks = name in _PICKS_AMONG_TIES and isinstance(result, tuple)
        if picks and args[0].unique().numel() < args[0].numel():
            result[1].add_(self._direction)
        return result

    def _before_write(self, target: torch.Tensor, operands: list, is_pointwise: bool) -> None:
        if memory_of(target) in self._read_only:
            raise Unsound("a write to a weight")
        others = list(operands)
        del others[next(i for i, operand in enumerate(others) if operand is target)]
        _check_overlap(target, others, is_pointwise)
        self._undo.append((target.copy_, target.clone()))
        self.written.append(target)

    def _disturb(self, tensor: torch.Tensor, scale: float | None, keeps_whole: bool) -> None:
        tensor = torch.view_as_real(tensor) if tensor.is_complex() else tensor
        if not tensor.is_floating_point():
            return
        if tensor.numel() > MOST_ELEMENTS:
            raise Unsound("too large a tensor")
        start = self._cursor % MOST_ELEMENTS
        self._cursor += tensor.numel()
        error = tensor.double().abs().nan_to_num_(0, 0).mul_(_ERROR[tensor.dtype])
        if scale is not None:  # Halves are computed in float32.
            share = min(_ERROR[tensor.dtype], _ERROR[torch.float32])
            error += share * max(scale, _magnitude([tensor]))
        if keeps_whole:  # Up to 256, even bfloat16 holds every whole number.
            limit = 256 if tensor.itemsize == 2 else 2**24
            error *= (tensor.frac() != 0) | (tensor.abs() >= limit)
        noise = _NOISE[start : start + tensor.numel()].view(tensor.shape)
        tensor.add_(error.mul_(noise), alpha=self._direction)
