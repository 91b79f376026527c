"""Each rule of each target is taken for some model. One that is not is dead, or is shadowed."""

from pathlib import Path

import torch
import torchvision
from generation import export_phases, small_decoder
from quantized import PerChannel, qd, qdq
from support import output_of, pt2c_program, save
from torch import nn, rand, randn
from torch.nn import functional as F

UNARY = (
    "abs acos acosh asin asinh atan atanh ceil cos cosh erf exp expm1 floor isinf isnan log log10 "
    "log1p log2 logical_not neg reciprocal relu round rsqrt sigmoid sin sinh sqrt tan tanh trunc"
)
SPECIAL = "airy_ai bessel_j0 bessel_j1 bessel_y0 bessel_y1"
ACTIVATIONS = "elu gelu hardsigmoid hardswish hardtanh leaky_relu logsigmoid silu softplus"
BINARY = (
    "add atan2 div eq floor_divide fmod le logical_and logical_or logical_xor lt maximum minimum "
    "mul pow remainder sub"
)


def pointwise(a, b):
    def on(x, y):
        results = [getattr(torch, name)(x) for name in UNARY.split()]
        return results + [getattr(torch, name)(x, y) for name in BINARY.split()]

    i, j = a.long(), b.long()
    return [
        on(a, b) + on(i, j) + on(a.half(), b.half()),
        [getattr(F, name)(a) for name in ACTIVATIONS.split()],
        [i & j, i | j, i ^ j, ~i, i.div(j, rounding_mode="trunc"), a.clamp(0, 1), a.pow(2)],
        [torch.where(a > b, a, b), torch.rand_like(a), torch.randn_like(a)],
    ]


def in_float64(a, b):
    special = [getattr(torch.special, name)(a) for name in SPECIAL.split()]
    return special, a.atan(), a.erf(), a.tan(), a.fmod(b), a.float(), a @ b.T


def only_for_onnx(x, weights, ends):
    spectrum = torch.view_as_real(torch.fft.fft(x.repeat(1, 128)))
    experts = torch.ops.transformers.grouped_mm_fallback(x, weights, ends)
    return x.to(torch.float8_e4m3fn).float(), spectrum, experts


def tensors(x, index):
    square, row = x[:, :4], index[0]
    return [
        [x.amax(0), x.amin(0), x.argmax(0), x.argmin(0), x.any(0), x.sum(0), x.mean(0), x.prod(0)],
        [x.cumsum(0), x.softmax(1), x.log_softmax(1), x.norm(dim=1), x.sort(), x.topk(2)],
        [torch.cat([x, x]), F.pad(x, (1, 2)), x[None].expand(2, -1, -1), x.flip(0), x.T, x[1]],
        [x.repeat(2, 1), x.split([2, 4], 1), x.tril(), x.triu(), x.view(-1), x.nonzero()],
        [
            x.gather(1, index),
            x[row],
            x[row, row],
            x.index_select(0, row),
            x.index_put((row,), x[0]),
        ],
        [x.scatter(1, index, x), x.scatter_add(1, index, x), x.scatter_reduce(1, index, x, "amax")],
        [x.slice_scatter(x[:, :2], 1, 1, 3), square.det(), square @ x, index @ index.T],
        [torch.addmm(x, square, x)],
    ]


def sizes(x):
    n = x.shape[0]
    return torch.arange(n), torch.full((n,), 2.0), x * n, x.nonzero().sum(0) / n


def images(x):
    ranked = {1: x[:, :, 0], 2: x, 3: x[:, :, None].expand(-1, -1, 6, -1, -1)}
    results = []
    for n, y in ranked.items():
        results += [getattr(F, f"{kind}_pool{n}d")(y, 1) for kind in ("adaptive_avg", "avg", "max")]
        results += [getattr(F, f"max_pool{n}d")(y, 2, return_indices=True)]
        results += [F.pad(y, [1] * 2 * n, mode) for mode in ("reflect", "replicate")]
        modes = {"nearest": "upsample_nearest", "nearest-exact": "_upsample_nearest_exact"}
        linear = ["linear", "bilinear", "trilinear"][n - 1]
        for mode, op in (modes | {linear: f"upsample_{linear}"}).items():
            more = () if mode in modes else (False,)
            results += [F.interpolate(y, 12, mode=mode)]
            results += [getattr(torch.ops.aten, f"{op}{n}d").default(y, [12] * n, *more)]
    for op in (
        "upsample_bicubic2d",
        *(f"_upsample_{m}2d_aa" for m in ("bilinear", "bicubic", "lanczos")),
    ):
        resize = getattr(torch.ops.aten, op)
        results += [resize.default(x, [4, 4], False), resize.vec(x, [3, 3], False, None)]
    boxes = torch.cat([x[0, 0, :, :1] * 0, x[0, 0, :, :4]], 1)
    return [
        results,
        [F.pixel_shuffle(x, 2), F.adaptive_avg_pool2d(x, 4), F.instance_norm(x)],
        [F.grid_sample(x, x[..., :2], align_corners=False)],
        [F.grid_sample(ranked[3], ranked[3][..., :3], align_corners=False)],
        [
            torchvision.ops.roi_align(x, boxes, 2, sampling_ratio=2),
            torchvision.ops.roi_pool(x, boxes, 2),
        ],
        [torchvision.ops.nms(boxes[:, 1:], boxes[:, 1], 0.5)],
        [torchvision.ops.deform_conv2d(x, x[:, :2], x[..., :1, :1])],
    ]


def control(x):
    chosen = torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,))
    return torch.while_loop(lambda y: y.sum() < 9, lambda y: (y + 1,), (chosen,))


def attention(query, key, mask):
    return F.scaled_dot_product_attention(query, key, key * 2, mask)


class Layers(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.image = nn.Embedding(9, 64), nn.Conv2d(1, 2, 3)
        along_features = nn.Linear(64, 64), nn.LayerNorm(64), nn.RMSNorm(64), nn.PReLU()
        along_channels = nn.Conv1d(4, 4, 3), nn.GroupNorm(2, 4), nn.BatchNorm1d(4)
        recurrent = nn.LSTM(64, 8), nn.GRU(64, 8), nn.RNN(64, 8), nn.RNN(64, 8, nonlinearity="relu")
        self.layers = nn.ModuleList([*along_features, *along_channels, *recurrent])
        self.eval()

    def forward(self, ids):
        x = self.embed(ids)
        tied = F.linear(x, self.embed.weight)
        return [layer(x) for layer in self.layers], tied, self.image(x[:, None]).sigmoid()


class Quantised(nn.Module):
    def __init__(self):
        super().__init__()
        codes, scales = torch.randint(-127, 128, (4, 4), dtype=torch.int8), rand(4) / 99
        self.rows, self.columns = (PerChannel(codes.clone(), scales, axis=axis) for axis in (0, 1))
        self.filters = PerChannel(codes.view(4, 4, 1, 1).clone(), scales)
        self.depthwise = PerChannel(codes.view(4, 1, 2, 2).clone(), scales)
        self.scales, self.bias = nn.Buffer(scales), nn.Buffer(randn(4) * 1e9)
        self.zeros = nn.Buffer(torch.zeros(4, dtype=torch.int64))

    def forward(self, x):
        how = -128, 127, torch.int8
        scale, zero = qd.choose_qparams.tensor(x, -128, 127, 2**-12, torch.int8)
        once = qdq(x)
        codes = qd.quantize_per_tensor.tensor(once, scale, zero, *how)
        channels = self.scales, self.zeros, 1, *how
        image, rows = qdq(x.view(1, 4, 2, 2)), self.rows()
        return [
            [qd.dequantize_per_tensor.tensor(codes, scale, zero, *how), qdq(once, 0.02)],
            [qd.dequantize_per_channel(qd.quantize_per_channel(once, *channels), *channels)],
            [qdq(F.conv2d(image, self.filters())), qdq(F.conv2d(image, self.filters(), self.bias))],
            [qdq(F.linear(once, self.columns())), qdq(F.linear(once, rows)), qdq(once @ x)],
            [qdq(once @ self.columns() + self.bias), qdq(torch.addmm(self.bias, once, rows))],
            [qdq(F.conv2d(image, self.depthwise(), groups=4)), x[None] @ self.columns()],
            [x @ rows, torch.addmm(self.bias, x, self.columns()), qdq(x, dtype=torch.int32)],
        ]


def test_every_rule_of_every_target_fires():
    x, index = randn(4, 6), torch.randint(4, (4, 6))
    ids = torch.randint(3, 9, (2, 4))
    prompt = {"input_ids": ids, "attention_mask": torch.tensor([[0, 1, 1, 1], [1, 1, 1, 1]])}
    archives = [
        save(pointwise, (x, rand(4, 6))),
        save(in_float64, (x.double(), x.double())),
        save(tensors, (x, index)),
        save(sizes, (x,), [(0,)]),
        save(images, (randn(1, 4, 6, 6),)),
        save(control, (x,)),
        save(attention, (randn(1, 2, 3, 16), randn(1, 2, 8, 16), rand(3, 8) > 0.5)),
        save(Layers(), (ids,)),
        save(Quantised(), (randn(4, 4),)),
        save(only_for_onnx, (randn(4, 4), randn(2, 4, 4), torch.tensor([1, 4], dtype=torch.int32))),
        *export_phases(small_decoder("llama"), prompt).values(),
    ]
    program = Path(pt2c_program()).parent / "tests" / "unfired_rules"
    assert output_of(program, *archives) == ""
