"""Quantised graphs, and what ONNX Runtime makes of them."""

from pathlib import Path

import onnx
import onnxruntime as ort
import pytest
import torch
from quantized import STEP, Classifier, Layer, PerChannel, qd, qdq
from support import assert_converts, op_types
from torch import nn, randn


def stored_dtypes(path, elements):
    tensors = map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer)
    return {tensor.dtype.name for tensor in tensors if tensor.size == elements}


def test_onnx_runtime_fuses_the_patterns():
    class Net(Classifier):
        def forward(self, x):
            return qdq(self.head(qdq(qdq(self.conv(qdq(x)), low=-99).view(1, 72))))

    path = assert_converts(Net(), randn(1, 3, 5, 5), slack=2 * STEP)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "fused.onnx"
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    ort.InferenceSession(path, options)
    assert {"QLinearConv", "QGemm"} <= set(op_types(Path("fused.onnx")))


def test_activations_that_are_not_quantised_stay_exact():
    path = assert_converts(Layer(nn.functional.linear, 16, 64), randn(2, 3, 64))
    assert stored_dtypes(path, 16 * 64) == {"int8"}


class Scaled(nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.weight = weight

    def forward(self, x):
        return x * self.weight()


@pytest.mark.parametrize(("dtype", "opset"), [("int8", 13), ("int16", 20), ("int16", 21)])
def test_small_weights_stay_integers(dtype, opset):
    codes = torch.randint(-99, 99, (5, 3), dtype=getattr(torch, dtype))
    weight = PerChannel(codes, torch.rand(3).double(), torch.tensor([-3, 0, 7]), axis=1)
    path = assert_converts(nn.Sequential(Scaled(weight)), randn(5, 3), opset=opset)
    assert stored_dtypes(path, 15) == {dtype}


def test_zero_points_outside_the_dtype():
    def model(x, scale, zero):
        codes = qd.quantize_per_tensor.tensor(x, scale, zero, -128, 127, torch.int8)
        return codes, qdq(x, zero=140), qdq(x, zero=5, dtype=torch.int32)

    assert_converts(model, randn(40) * 5, torch.tensor(0.05), torch.tensor(200))


def test_parameters_chosen_at_run_time():
    def model(x):
        scale, zero = qd.choose_qparams.tensor(x, 0, 127, 1e-7, torch.uint8)
        codes = qd.quantize_per_tensor.tensor(x, scale, zero, 0, 127, torch.uint8)
        scales, zeros = qd.choose_qparams_per_token_asymmetric(x, torch.int8)
        tokens = qd.quantize_per_token(x, scales, zeros, -128, 127, torch.int8)
        values = qd.dequantize_per_token(tokens, scales, zeros, -128, 127, torch.int8, x.dtype)
        return codes, values, *qd.choose_qparams_symmetric.tensor(x, 0, 255, 1e-7, torch.uint8)

    path = assert_converts(model, randn(4, 10), other_args=(torch.zeros(4, 10),))
    assert "QuantizeLinear" in op_types(path)


def test_groups():
    def model(x, scales, zeros):
        codes = qd.quantize_per_channel_group(x, scales, zeros, -8, 7, torch.int8, 4)
        return qd.dequantize_per_channel_group(codes, scales, zeros, -8, 7, torch.int8, 4, x.dtype)

    assert_converts(model, randn(3, 8), torch.rand(3, 2) + 0.1, torch.randint(-2, 2, (3, 2)))


def test_fake_quantisation():
    scales, zeros = torch.rand(4) / 9 + 0.01, torch.tensor([0, 3, -5, 9], dtype=torch.int32)

    def model(x, scale, zero):
        return (
            torch.fake_quantize_per_tensor_affine(x, 0.1, 3, 0, 15),
            torch.fake_quantize_per_tensor_affine(x, 1e-3, 0, -2048, 2047),
            torch.fake_quantize_per_tensor_affine(x, scale, zero, 0, 255),
            torch.fake_quantize_per_channel_affine(x, scales, zeros, 1, -128, 127),
        )

    assert_converts(model, randn(5, 4), torch.tensor([0.02]), torch.tensor([99], dtype=torch.int32))
