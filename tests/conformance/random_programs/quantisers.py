"""The quantisations that a program's lines may call."""

import torch
import torch.ao.quantization.fx._decomposed

qd = torch.ops.quantized_decomposed
INPUT_SCALE = 0.05


def qdq(x, scale=INPUT_SCALE, zero=3, dtype=torch.int8):
    arguments = scale, zero, torch.iinfo(dtype).min, torch.iinfo(dtype).max, dtype
    return qd.dequantize_per_tensor(qd.quantize_per_tensor(x.float(), *arguments), *arguments)


def qdq_uint8(x):
    return qdq(x, zero=120, dtype=torch.uint8)


def qdq_result(x):
    """Its step is far above what rounding a bias to the scale of the products loses."""
    return qdq(x, 0.137, -5)


def qdq_dynamic(x):
    x = x.float()
    scale, zero = qd.choose_qparams.tensor(x, -128, 127, 2**-12, torch.int8)
    arguments = scale, zero, -128, 127, torch.int8
    return qd.dequantize_per_tensor.tensor(qd.quantize_per_tensor.tensor(x, *arguments), *arguments)


def per_tensor(values, scale):
    limits = torch.iinfo(values.dtype)
    return qd.dequantize_per_tensor(values, scale, 0, limits.min, limits.max, values.dtype)


def per_channel(values, scales, axis):
    return qd.dequantize_per_channel(values, scales, None, axis, -127, 127, torch.int8)


QUANTISERS = {
    each.__name__: each
    for each in (qdq, qdq_uint8, qdq_result, qdq_dynamic, per_tensor, per_channel)
}
