"""Quantize/dequantize (QDQ) graphs in the form that PT2E quantisation leaves behind."""

import torch
import torch.ao.quantization.fx._decomposed
import torch.nn.functional as F
from subject import Subject, Suite, fn
from torch import nn, randn

qd = torch.ops.quantized_decomposed
STEP = 0.05


def qdq(x, scale=STEP, zero=0, low=-128, high=127, dtype=torch.int8):
    q = qd.quantize_per_tensor(x, scale, zero, low, high, dtype)
    return qd.dequantize_per_tensor(q, scale, zero, low, high, dtype)


class PerChannel(nn.Module):
    """A static tensor behind a per-channel dequantize."""

    def __init__(self, codes, scales, zeros=None, axis=0):
        super().__init__()
        zeros = torch.zeros(len(scales), dtype=torch.int64) if zeros is None else zeros
        self.register_buffer("codes", codes)
        self.register_buffer("scales", scales)
        self.register_buffer("zeros", zeros)
        self.axis = axis

    def forward(self):
        info = torch.iinfo(self.codes.dtype)
        return qd.dequantize_per_channel(
            self.codes, self.scales, self.zeros, self.axis, info.min, info.max, self.codes.dtype
        )


class Layer(nn.Module):
    """A convolution or a linear layer with int8 weights and an int32 bias."""

    def __init__(self, op, *shape):
        super().__init__()
        scales = torch.rand(shape[0]) * 0.002 + 0.001
        self.op = op
        self.weight = PerChannel(torch.randint(-127, 128, shape, dtype=torch.int8), scales)
        bias = torch.randint(-999, 999, shape[:1], dtype=torch.int32)
        self.bias = PerChannel(bias, scales * STEP)

    def forward(self, x):
        return self.op(x, self.weight(), self.bias())


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.head = Layer(F.conv2d, 8, 3, 3, 3), Layer(F.linear, 5, 72)

    def forward(self, x):
        x = qdq(F.relu(self.conv(qdq(x))))
        x = qdq(F.max_pool2d(x, 2))
        return qdq(self.head(qdq(x.view(1, 72))))


def dynamically_quantized(x):
    scale, zero = qd.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8)
    q = qd.quantize_per_tensor.tensor(x, scale, zero, -128, 127, torch.int8)
    return qd.dequantize_per_tensor.tensor(q, scale, zero, -128, 127, torch.int8)


SUITE: Suite = {
    "classifier": lambda: Subject(Classifier(), (randn(1, 3, 8, 8),), slack=2 * STEP),
    "narrow_range": lambda: fn(lambda x: qdq(x, low=-7, high=7), randn(40)),
    "uint8": lambda: fn(lambda x: qdq(x, 0.02, 131, 0, 255, torch.uint8), randn(40) * 2),
    "int16": lambda: fn(lambda x: qdq(x, 1e-2, 0, -32768, 32767, torch.int16), randn(40) * 2),
    "dynamic": lambda: fn(dynamically_quantized, randn(4, 10)),
}
