"""A graph at each side of each of Neutron's constraints.

pt2c must put all operators of a graph in ON_NPU there, and leave some of one in ON_CPU behind.
Lowering a graph takes seconds however small it is, so the cases of a family, which is the first
part of a name, lie side by side in one. Those whose neighbours matter have a graph each.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F

from neutron.graphs import Builder, q

Case = Callable[[Builder], Any]
aten = torch.ops.aten
INF = float("inf")
ON_NPU: dict[str, Case] = {}
ON_CPU: dict[str, Case] = {}


def sides(name: str, graph: Callable[..., Any], inside: Any, *outside: Any) -> None:
    """`graph` takes a Builder and the value that the constraint is about."""
    ON_NPU[name] = lambda g: graph(g, inside)
    for i, value in enumerate(outside):
        ON_CPU[f"{name}/past{i or ''}"] = lambda g, value=value: graph(g, value)


def conv(g: Builder, x: Any = None, kernel: Any = (1, 1), **options: Any) -> Any:
    x = g.x() if x is None else x
    weight = g.w_per_channel(8, x.shape[-3] // options.get("groups", 1), *kernel)
    return F.conv2d(x, weight, g.bias(8), **options)


def deconv(g: Builder, kernel: Any = (3, 3), channels: int = 8, **options: Any) -> Any:
    weight = g.w(channels, 2, *kernel)
    return q(F.conv_transpose2d(g.x(1, channels, 4, 4), weight, None, **options))


def linear(g: Builder, x: Any) -> Any:
    return F.linear(x, g.w(4, x.shape[-1]), g.bias(4))


def busy(x: Any) -> Any:
    """Gives the partition some work."""
    return q(torch.tanh(q(x)))


# Each operator: with 8-bit codes, and with 16-bit ones.
SHARE_QUANTISATION: dict[str, Callable[..., Any]] = {
    "adaptive_avg_pool": lambda x, y: F.adaptive_avg_pool2d(x, 2),
    "amax": lambda x, y: x.amax(1),
    "amin": lambda x, y: x.amin((2, 3), keepdim=True),
    "avg_pool": lambda x, y: F.avg_pool2d(x, 2, 2),
    "cat": lambda x, y: torch.cat([x, y()], 1),
    "clamp": lambda x, y: x.clamp(-2, 3),
    "constant_pad": lambda x, y: F.pad(x, (1, 2)),
    "hardtanh": lambda x, y: F.hardtanh(x, -2, 3),
    "max_pool": lambda x, y: F.max_pool2d(x, 2),
    "maximum": lambda x, y: torch.maximum(x, y()),
    "mean": lambda x, y: x.mean((2, 3)),
    "minimum": lambda x, y: torch.minimum(x, y()),
    "permute": lambda x, y: x.permute(0, 2, 3, 1),
    "sum": lambda x, y: x.sum(2),
}
MAY_REQUANTISE: dict[str, Callable[..., Any]] = {
    "abs": lambda x, y: x.abs(),
    "add": lambda x, y: x + y(),
    "bilinear": lambda x, y: F.interpolate(x, scale_factor=2, mode="bilinear"),
    "clamp_as_relu": lambda x, y: x.clamp(0, 1),
    "exp": lambda x, y: x.exp(),
    "hardswish": lambda x, y: F.hardswish(x),
    "leaky_relu": lambda x, y: F.leaky_relu(x),
    "log": lambda x, y: x.log(),
    "mul": lambda x, y: x * y(),
    "nearest": lambda x, y: F.interpolate(x, scale_factor=2),
    "neg": lambda x, y: -x,
    "reflection_pad": lambda x, y: F.pad(x, (1, 1, 2, 2), "reflect"),
    "relu": lambda x, y: x.relu(),
    "relu6": lambda x, y: F.relu6(x),
    "rsqrt": lambda x, y: x.rsqrt(),
    "sigmoid": lambda x, y: x.sigmoid(),
    "slice": lambda x, y: x[:, 1:5],
    "sub": lambda x, y: x - y(),
    "tanh": lambda x, y: x.tanh(),
}


def _around(op: Callable[..., Any], dtype: torch.dtype, scale: float) -> Case:
    return lambda g: q(op(g.x(dtype=dtype), lambda: g.x(dtype=dtype)), scale, dtype=dtype)


for _name, _op in (SHARE_QUANTISATION | MAY_REQUANTISE).items():
    ON_NPU[f"int8/{_name}"] = _around(_op, torch.int8, 0.5 if _name in MAY_REQUANTISE else 0.0625)
    ON_CPU[f"int16/{_name}"] = _around(_op, torch.int16, 0.0625)
    if _name in SHARE_QUANTISATION:
        ON_CPU[f"requantising/{_name}"] = _around(_op, torch.int8, 0.5)

# Quantisation.
ON_NPU["qdq/uint8"] = _around(MAY_REQUANTISE["add"], torch.uint8, 0.5)
ON_CPU["qdq/float_input"] = lambda g: q(g.real(4).tanh())
ON_CPU["qdq/float_result"] = lambda g: g.x().tanh()
ON_CPU["qdq/two_quantisations"] = lambda g: (q(y := g.x().tanh()), q(y, 0.5))
ON_CPU["qdq/no_such_operator"] = lambda g: q(F.gelu(g.x()))
ON_CPU["qdq/scalar_operand"] = lambda g: q(g.x() + 2)
ON_NPU["qdq/per_channel_activation"] = lambda g: q(g.q_per_channel(g.real(1, 4, 2)).tanh())
ON_CPU["qdq/per_channel_neg"] = lambda g: q(-g.q_per_channel(g.real(1, 4, 2)))
ON_NPU["qdq/tensor_overloads"] = lambda g: g.q_by_tensors(g.q_by_tensors(g.real(4)).tanh())
ON_CPU["qdq/other_dtype"] = lambda g: q(g.x(4, 2).t(), dtype=torch.uint8)

# Arithmetic.
sides("arithmetic/add_alpha", lambda g, a: q(torch.add(g.x(), g.w(8), alpha=a)), 1, 2)
sides("arithmetic/sub_alpha", lambda g, a: q(torch.sub(g.x(), g.w(8), alpha=a)), 1, 2)
for _name in ("add", "sub", "mul", "maximum", "minimum"):
    sides(
        f"arithmetic/{_name}_broadcast",
        lambda g, rows, op=_name: q(getattr(torch, op)(g.x(rows, 4), g.x(3, 1))),
        3,
        1,
    )
ON_NPU["arithmetic/add_itself"] = lambda g: q((x := g.x()) + x)
sides("arithmetic/clamp_unbounded", lambda g, top: busy(g.x().clamp(-INF, top)), 2.0, INF)
sides(
    "arithmetic/prelu",
    lambda g, dtype: q(F.prelu(g.x(), g.w(8, dtype=dtype))),
    torch.int8,
    torch.int16,
)

# Convolution.
sides("conv/input", lambda g, dtype: q(conv(g, g.x(dtype=dtype), (3, 3))), torch.int8, torch.int16)
sides("conv/result", lambda g, dtype: q(conv(g), dtype=dtype), torch.uint8, torch.int16)
sides(
    "conv/weight",
    lambda g, weight: q(F.conv2d(g.x(), weight(g))),
    lambda g: g.w(4, 8, 1, 1),
    lambda g: g.w(4, 8, 1, 1, dtype=torch.uint8),
    lambda g: g.x(4, 8, 1, 1),
    lambda g: g.buffer(lambda: torch.ones(4, 8, 1, 1)),
)
sides(
    "conv/bias",
    lambda g, bias: q(F.conv2d(g.x(), g.w(4, 8, 1, 1), bias(g))),
    lambda g: g.bias(4),
    lambda g: g.w(4),
    lambda g: g.x(4, dtype=torch.int32),
    lambda g: g.buffer(lambda: torch.ones(4)),
)
ON_NPU["conv/unfolded_weight"] = lambda g: q(
    F.conv2d(g.x(), q(g.buffer(lambda: torch.ones(4, 8, 1, 1))))
)
sides("conv/kernel", lambda g, k: q(conv(g, g.x(1, 1, 1, 4100), (1, k))), 4096, 4097)
sides("conv/stride", lambda g, s: q(conv(g, stride=(s, 1))), 4096, 4097)
sides("conv/dilation", lambda g, d: q(conv(g, dilation=(1, d))), 4096, 4097)
sides("conv/volume", lambda g, c: q(conv(g, g.x(1, c, 3, 3), (3, 3))), 7280, 7281)
sides("conv/same", lambda g, k: q(conv(g, kernel=(k, k), padding="same")), 3, 2)
ON_NPU["conv/depthwise"] = lambda g: q(conv(g, groups=8))
ON_NPU["conv/grouped"] = lambda g: q(conv(g, groups=2))
ON_NPU["unbatched_conv"] = lambda g: q(conv(g, g.x(8, 4, 4)))
ON_CPU["conv1d"] = lambda g: q(F.conv1d(g.x(1, 8, 8), g.w(4, 8, 3)))
sides("deconv/groups", lambda g, n: deconv(g, groups=n), 1, 2)
sides("deconv/one_channel", lambda g, c: deconv(g, channels=c), 2, 1)
sides("deconv/dilation", lambda g, d: deconv(g, dilation=d), 1, 2)
sides("deconv/stride", lambda g, s: deconv(g, stride=s), 2, 3)
sides("deconv/stride_in_kernel", lambda g, k: deconv(g, (k, 2), stride=2), 2, 1)
sides("deconv/padding", lambda g, p: deconv(g, stride=2, padding=p), 2, 3)
sides("deconv/kernel", lambda g, k: deconv(g, (1, k)), 4096, 4097)
sides("deconv/volume", lambda g, c: deconv(g, channels=c), 7280, 7281)

# Matrix products.
sides("linear", lambda g, dtype: q(linear(g, g.x(2, 8, dtype=dtype))), torch.int8, torch.int16)
sides(
    "linear/weight",
    lambda g, weight: q(F.linear(g.x(2, 8), weight(g))),
    lambda g: g.w(4, 8),
    lambda g: g.w(4, 8, dtype=torch.uint8),
    lambda g: g.x(4, 8),
    lambda g: g.w_per_channel(4, 8),
)
sides(
    "linear/bias",
    lambda g, bias: q(F.linear(g.x(2, 8), g.w(4, 8), bias(g))),
    lambda g: g.bias(4),
    lambda g: g.w(4),
    lambda g: g.x(4, dtype=torch.int32),
)
ON_NPU["linear/batched"] = lambda g: q(linear(g, g.x(2, 3, 8)))
ON_NPU["linear/vector"] = lambda g: q(linear(g, g.x(8)))
ON_CPU["linear/transposed_input"] = lambda g: q(linear(g, q(g.x(2, 8, 3).transpose(1, 2))))
sides("product/addmm_bias", lambda g, n: q(torch.addmm(g.bias(n, 4), g.x(2, 8), g.w(8, 4))), 1, 2)
for _name in ("alpha", "beta"):
    sides(
        f"product/addmm_{_name}",
        lambda g, n, key=_name: q(torch.addmm(g.bias(4), g.x(2, 8), g.w(8, 4), **{key: n})),
        1,
        2,
    )
sides("product/mm", lambda g, other: q(torch.mm(g.x(2, 8), other(g, 8, 4))), Builder.w, Builder.x)
sides("product/bmm", lambda g, zero: q(torch.bmm(g.x(2, 3, 4), g.x(2, 4, 3, zero=zero))), 0, 1)
ON_NPU["product/bmm_itself"] = lambda g: q(torch.bmm(x := g.x(2, 3, 3), x))
sides("product/matmul", lambda g, shape: q(g.x(2, 3, 8) @ g.w(*shape)), (8, 4), (2, 8, 4))

# Pools.
sides("avg_pool/ceil", lambda g, on: q(F.avg_pool2d(g.x(), 3, 2, ceil_mode=on)), False, True)
sides("avg_pool/divisor", lambda g, n: q(F.avg_pool2d(g.x(), 2, 2, divisor_override=n)), None, 3)
sides("avg_pool/padding", lambda g, p: q(F.avg_pool2d(g.x(), 2, 2, p, False, False)), 0, 1)
sides("avg_pool/kernel", lambda g, k: q(F.avg_pool2d(g.x(1, 1, 1, 4100), (1, k), 1)), 4096, 4097)
sides("avg_pool/stride", lambda g, s: q(F.avg_pool2d(g.x(), 2, s)), 4096, 4097)
ON_NPU["avg_pool/counted_padding"] = lambda g: q(F.avg_pool2d(g.x(), 2, 2, 1))
ON_NPU["default_stride"] = lambda g: q(F.avg_pool2d(g.x(), 2))
ON_CPU["avg_pool/unbatched"] = lambda g: q(F.avg_pool2d(g.x(8, 4, 4), 2, 2))
sides("max_pool/ceil", lambda g, on: q(F.max_pool2d(g.x(), 3, 2, ceil_mode=on)), False, True)
sides("max_pool/dilation", lambda g, d: q(F.max_pool2d(g.x(), 2, dilation=d)), 1, 2)
sides("max_pool/stride", lambda g, s: q(F.max_pool2d(g.x(), 2, s)), 4096, 4097)
ON_CPU["max_pool/unbatched"] = lambda g: q(F.max_pool2d(g.x(8, 4, 4), 2))
ON_CPU["max_pool/indices"] = lambda g: (
    q((both := aten.max_pool2d_with_indices(g.x(), [2, 2]))[0]),
    both[1],
)
sides("adaptive/divides", lambda g, n: q(F.adaptive_avg_pool2d(g.x(), n)), 4, 3)
sides(
    "adaptive/kernel",
    lambda g, k: q(F.adaptive_avg_pool2d(g.x(1, 1, 1, 2 * k), (1, 2))),
    4096,
    4097,
)
ON_NPU["adaptive/global"] = lambda g: q(F.adaptive_avg_pool2d(g.x(1, 1, 1, 5000), 1))
ON_CPU["adaptive/unbatched"] = lambda g: q(F.adaptive_avg_pool2d(g.x(8, 4, 4), 2))
ON_NPU["pool1d/avg_pool"] = lambda g: q(F.avg_pool1d(g.x(1, 8, 8), 2, 2))
ON_NPU["pool1d/max_pool"] = lambda g: q(F.max_pool1d(g.x(1, 8, 8), 2))
sides("pool1d/adaptive", lambda g, n: q(F.adaptive_avg_pool1d(g.x(1, 8, 8), n)), 2, 3)
ON_NPU["whole/sum"] = lambda g: q(g.x().sum())
ON_CPU["whole/mean"] = lambda g: q(g.x().mean())

# Softmax runs along the last axis, or along the channels of an image.
sides("softmax/axis", lambda g, dim: q(g.x().softmax(dim)), 3, 1)
sides("image/after_conv", lambda g, dim: q(q(q(conv(g)).tanh()).softmax(dim)), 1, 3)
sides("image/before_conv", lambda g, dim: q(conv(g, q(g.x().softmax(dim)))), 1, 3)
sides("image/until_view", lambda g, dim: q(q(q(conv(g)).flatten(2)).softmax(dim)), 2, 1)
sides("image/channels_last", lambda g, dim: q(g.x(channels_last=True).softmax(dim)), 1, 3)
sides("softmax/dtype", lambda g, d: q(g.x(dtype=d).softmax(-1)), torch.int8, torch.int16)
sides("softmax/channels", lambda g, n: q(g.x(1, n).softmax(1)), 2040, 2041)
sides("softmax/positions", lambda g, n: q(g.x(n, 2).softmax(1)), 4096, 4097)
sides("softmax/elements", lambda g, n: q(g.x(n, 512).softmax(1)), 1024, 1025)

# Resizing, padding and moving.
sides(
    "resize/nearest_scale", lambda g, s: q(F.interpolate(g.x(), scale_factor=(1, s))), 8, 3, 16, 0.5
)
sides("resize/bilinear_scale", lambda g, n: q(F.interpolate(g.x(), n, mode="bilinear")), 32, 24)
sides(
    "resize/bilinear_corners",
    lambda g, sizes: q(
        F.interpolate(g.x(1, 2, sizes[0], 8), (sizes[1], 15), mode="bilinear", align_corners=True)
    ),
    (8, 15),
    (8, 16),
    (1, 1),
)
ON_CPU["move/replication_pad"] = lambda g: q(F.pad(g.x(), (1, 1, 1, 1), "replicate"))
sides("move/slice_step", lambda g, step: q(g.x()[:, 1:7:step]), 1, 2)
sides("move/slice_empty", lambda g, end: q(g.x()[:, 2:end]), 3, 2)
ON_NPU["open_slices"] = lambda g: q(q(g.x()[:, :5])[:, :, 2:])
ON_NPU["move/narrow"] = lambda g: q(g.x().narrow(1, 2, 3))
ON_NPU["move/transpose"] = lambda g: q(g.x().transpose(1, 2))
sides("view/rank", lambda g, rank: busy(g.x(4).view(*[1] * (rank - 1), 4)), 7, 8)
ON_NPU["view/chain"] = lambda g: busy(g.x().flatten(1).unsqueeze(0).squeeze(1))
ON_NPU["view/of_copy"] = lambda g: busy(q(g.x().transpose(1, 2)).contiguous().view(-1))
ON_CPU["alone/view_to_float"] = lambda g: busy(g.x()).view(-1)
ON_CPU["view/after_float_activation"] = lambda g: busy(g.x().relu().view(-1))
sides(
    "view/clone",
    lambda g, layout: busy(g.x().clone(memory_format=layout)),
    torch.contiguous_format,
    torch.channels_last,
)
ON_NPU["view/dropout"] = lambda g: busy(F.dropout(g.x(), training=False))

# Operators with no quantisation between them.
for _name, _op in {"relu": F.relu_, "relu6": F.relu6, "sigmoid": F.sigmoid, "tanh": F.tanh}.items():
    ON_NPU[f"fused/{_name}"] = lambda g, op=_op: q(op(conv(g)), zero=-128)
ON_CPU["fused/leaky_relu"] = lambda g: q(F.leaky_relu(conv(g)))
ON_CPU["fused/after_add"] = lambda g: q((g.x() + g.x()).relu())
ON_CPU["alone/after_refusal"] = lambda g: busy(q(conv(g, stride=5000).relu()).neg())
sides("fused/linear", lambda g, shape: q(linear(g, g.x(*shape)).relu()), (2, 8), (2, 3, 8))
ON_NPU["fused/views"] = lambda g: q(conv(g, g.x(512).view(1, 8, 8, 8)).flatten())
ON_NPU["fused/pool_and_view"] = lambda g: q(F.max_pool2d(g.x(), 2).flatten(1))

# Partitions that do nothing.
for _name, _op in {
    "view": lambda x: x.view(-1),
    "clone": torch.clone,
    "cat": lambda x: torch.cat([x]),
    "permute": lambda x: x.permute(0, 1, 2, 3),
    "mean": lambda x: x.mean(0, keepdim=True),
    "sum": lambda x: x.sum(0, keepdim=True),
    "nearest": lambda x: F.interpolate(x, scale_factor=1),
    "bilinear": lambda x: F.interpolate(x, scale_factor=1, mode="bilinear"),
    "clamp": lambda x: x.clamp(-9, 9),
    "pad": lambda x: F.pad(x, (0, 0)),
}.items():
    sides(f"alone/{_name}", lambda g, then, op=_op: then(op(g.x())), busy, q)
sides("alone/add", lambda g, code: q(g.x() + g.w(8, code=code)), 1, 0)
sides("alone/sub", lambda g, order: q(torch.sub(*(g.x(), g.w(8, code=0))[::order])), -1, 1)
sides("alone/mul", lambda g, code: q(g.x() * g.w(8, code=code)), 17, 16)
sides("alone/relu", lambda g, z: q(g.x(zero=z).relu(), zero=z), -127, -128, 127)
sides("alone/relu6", lambda g, s: q(F.relu6(g.x(scale=s, zero=-128)), s, -128), 0.024, 0.02355)
sides("alone/static_permute", lambda g, then: (then(g.w(4, 8).t()), g.real(1)), busy, q)
ON_CPU["alone/views"] = lambda g: q(q(g.x().view(-1)).view(2, -1))
ON_NPU["alone/requantising_view"] = lambda g: q(g.x().view(-1), 0.5)
ON_NPU["alone/requantising_relu"] = lambda g: q(g.x(zero=-128).relu(), 0.5)
ON_NPU["alone/reordering_clone"] = lambda g: q(g.x(channels_last=True).contiguous())
ON_CPU["alone/mul_by_wrapping_one"] = lambda g: q(g.x() * g.w(8, code=0, scale=2**-7, zero=-128))
ON_NPU["alone/mul_by_wrapping_many"] = lambda g: q(g.x() * g.w(8, code=-128, scale=1.0, zero=127))
ON_CPU["alone/add_per_channel"] = lambda g: q(g.x() + g.w_per_channel(8, code=0))
ON_NPU["alone/add_tiny"] = lambda g: q(g.x(4) + g.w(4, code=1, scale=1e-9))

# Merging.
ON_CPU["split/chain"] = lambda g: busy(F.gelu(busy(g.real(4))))
ON_CPU["split/residual"] = lambda g: q((x := busy(g.real(4))) + q(F.gelu(q(x))))
ON_CPU["split/side_by_side"] = lambda g: F.gelu(busy(g.real(4))) / q(g.x(4).view(1, 4))
ON_NPU["split/repeated_quantisation"] = lambda g: busy(q(busy(g.real(4))))
ON_NPU["split/requantisation"] = lambda g: busy(q(busy(g.real(4)), 0.5))

CASES = ON_NPU | ON_CPU
assert len(CASES) == len(ON_NPU) + len(ON_CPU)


def graph_of(case: str) -> str:
    family = case.partition("/")[0]
    return case if family in ("alone", "image", "split") else family
