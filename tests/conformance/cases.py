"""Small modules, each on one point of PyTorch's semantics that converters have got wrong."""

import torch
import torch.nn.functional as F
from subject import Subject, Suite, dynamic_fn, fn
from torch import nn, randn, tensor

NAN, INF = float("nan"), float("inf")


def write_through_view(x):
    y = x.clone()
    y.view(2, 6)[1, 1::2].mul_(-3)
    return y


def view_sees_later_write(x):
    y = x + 1
    column = y.t()[1]
    y.relu_()
    return column * 2


def reshape_that_copies(x):
    y = x * 1
    y.t().reshape(-1).zero_()
    return y


def assign_through_mask(x, values):
    y = x.clone()
    y[x > 0] = values
    return y


def under_no_grad(x):
    with torch.no_grad():
        return x.cos() + 1


def count_down(n, x):
    return torch.while_loop(lambda i, a: i > 0, lambda i, a: (i - 1, a * 1.5), (n, x))[1]


class Cache(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("rows", torch.full((6, 4), 2.0))

    def forward(self, at, row):
        self.rows.index_copy_(0, at, row)
        return self.rows.sum(0)


class StridedConstants(nn.Module):
    def __init__(self):
        super().__init__()
        table = randn(6, 8)
        self.weight = nn.Parameter(randn(4, 5).t())
        self.window = table[1:6, 2:6]
        self.register_buffer("bias", randn(4), persistent=False)

    def forward(self, x):
        return x @ (self.weight + self.window) + self.bias


def empty_attention_row() -> Subject:
    mask = torch.ones(5, 5, dtype=torch.bool).tril()
    mask[2] = False
    q, k, v = (randn(1, 2, 5, 8) for _ in range(3))
    return fn(F.scaled_dot_product_attention, q, k, v, mask)


def module(m: nn.Module, *args: torch.Tensor) -> Subject:
    return Subject(m.eval(), args)


def scatter_mean(x, index, source):
    return x.scatter_reduce(0, index, source, "mean", include_self=False)


def spectrogram(x):
    window = torch.hann_window(32)
    return torch.stft(x, 32, 8, window=window, return_complex=True).abs()


def rotary(x, angle):
    pairs = torch.view_as_complex(x.reshape(3, 4, 2))
    return torch.view_as_real(pairs * torch.polar(torch.ones_like(angle), angle)).flatten(1)


SUITE: Suite = {
    "mutation/write_through_view": lambda: fn(write_through_view, randn(3, 4)),
    "mutation/view_sees_later_write": lambda: fn(view_sees_later_write, randn(3, 4) * 3),
    "mutation/reshape_that_copies": lambda: fn(reshape_that_copies, randn(3, 4)),
    "mutation/assign_through_mask": lambda: fn(
        assign_through_mask, tensor([1.0, -2, -3, 4, 5]), tensor([7.0, 8, 9])
    ),
    "mutation/buffer_keeps_initial_value": lambda: module(Cache(), tensor([3]), randn(1, 4)),
    "weights/strided_constants": lambda: module(StridedConstants(), randn(2, 5)),
    "weights/channels_last_depthwise": lambda: module(
        nn.Conv2d(6, 6, 3, groups=6).to(memory_format=torch.channels_last), randn(1, 6, 7, 7)
    ),
    "integer/floor_divide_large": lambda: fn(
        lambda a, b: torch.div(a, b, rounding_mode="floor"),
        tensor([-7, 7, 2**40 + 1, -(2**40) - 1]),
        tensor([2, -2, 3, 3]),
    ),
    "integer/remainder_signs": lambda: fn(
        lambda a, b: (a % b, torch.fmod(a, b)), tensor([-9, 9, -9]), tensor([4, -4, -4])
    ),
    "integer/shift_negative": lambda: fn(lambda a: a >> 2, tensor([-9, -1, 9], dtype=torch.int32)),
    "integer/times_python_float": lambda: fn(lambda a: a * 0.25, tensor([1, 2, 7])),
    "integer/linspace": lambda: fn(
        lambda a: a + torch.linspace(0, 13, 5, dtype=torch.int64), tensor([1])
    ),
    "promotion/zero_rank_double": lambda: fn(torch.add, randn(3), tensor(2.0, dtype=torch.float64)),
    "promotion/mean_in_double": lambda: fn(
        lambda a: a.mean(dtype=torch.float64), tensor([3e8, 2.0, -3e8])
    ),
    "special/tiny_epsilon_stays": lambda: fn(lambda a: (a + 1e-9).log(), tensor([0.0, 1.0])),
    "special/atan2_origin": lambda: fn(
        torch.atan2, tensor([0.0, 0, 1, -1]), tensor([0.0, -1, 0, -1])
    ),
    "special/isclose_nan": lambda: fn(
        lambda a: torch.isclose(a, a + 0, equal_nan=True), tensor([NAN, 1.0, INF])
    ),
    "special/empty_attention_row": empty_attention_row,
    "pool/divisor_override": lambda: fn(
        lambda a: F.avg_pool2d(a, 2, divisor_override=3), randn(1, 2, 4, 4)
    ),
    "pool/ceil_mode_overhang": lambda: fn(
        lambda a: F.avg_pool2d(a, 3, 2, 1, ceil_mode=True), randn(1, 1, 6, 6) + 3
    ),
    "pool/adaptive_uneven": lambda: fn(
        lambda a: (F.adaptive_avg_pool2d(a, (3, 4)), F.adaptive_max_pool2d(a, (3, 4))),
        randn(1, 2, 7, 10),
    ),
    "resize/antialias": lambda: fn(
        lambda a: F.interpolate(a, (5, 4), mode="bicubic", antialias=True), randn(1, 2, 12, 11)
    ),
    "pad/negative_then_conv": lambda: module(
        nn.Sequential(nn.ZeroPad2d((-1, 2, 0, -2)), nn.Conv2d(2, 3, 3)), randn(1, 2, 8, 8)
    ),
    "index/put_accumulates": lambda: fn(
        lambda a, i, v: a.index_put((i,), v, accumulate=True),
        randn(4, 2),
        tensor([3, 1, 3, -1]),
        randn(4, 2),
    ),
    "index/masked_scatter_broadcast": lambda: fn(
        torch.masked_scatter, randn(4, 3), tensor([[True], [False], [True], [False]]), randn(2, 3)
    ),
    "index/scatter_mean": lambda: fn(scatter_mean, randn(4), tensor([0, 2, 2, 0, 0]), randn(5)),
    "index/roll_wraps": lambda: fn(lambda a: a.roll(9, -1), randn(2, 4)),
    "index/searchsorted": lambda: fn(
        torch.searchsorted, tensor([1.0, 3, 3, 8]), tensor([0.0, 3, 9])
    ),
    "scan/cumprod_cummax": lambda: fn(lambda a: (a.cumprod(1), *a.cummax(1)), randn(2, 6)),
    "rnn/gru": lambda: module(nn.GRU(3, 5), randn(6, 2, 3)),
    "signal/spectrogram": lambda: fn(spectrogram, randn(2, 128)),
    "signal/rotary_complex": lambda: fn(rotary, randn(3, 8), randn(3, 4)),
    "flow/no_grad_region": lambda: fn(under_no_grad, randn(3)),
    "flow/cond": lambda: fn(
        lambda a: torch.cond(a.sum() > 0, lambda b: b.sin(), lambda b: b * 2, (a,)), randn(4)
    ),
    "flow/while_loop": lambda: fn(count_down, tensor(3), randn(2)),
    "shape/data_dependent": lambda: fn(lambda a: a[a > 0].sum() + a.nonzero().sum(), randn(9)),
    "shape/arithmetic": lambda: dynamic_fn(
        lambda a: F.pad(a, (0, 3))[:, ::2].flatten() / a.shape[1] + torch.arange(a.shape[0]).sum(),
        (randn(4, 10),),
        ((0, 1),),
        (randn(7, 15),),
    ),
    "shape/resize_dynamic": lambda: dynamic_fn(
        lambda a: F.interpolate(a, scale_factor=2.0, mode="bilinear"),
        (randn(1, 2, 6, 8),),
        ((2, 3),),
        (randn(1, 2, 9, 5),),
    ),
}
