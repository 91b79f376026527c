"""float8, bfloat16, wide unsigned integers, views as another dtype, and autocast."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision
from support import assert_converts, assert_refused, convert, run, save
from torch import nn, randn

FLOAT8 = [torch.float8_e4m3fn, torch.float8_e4m3fnuz, torch.float8_e5m2, torch.float8_e5m2fnuz]
EXTREMES = [-0.0, 1.1, 247, 248, 464, 465, -500, 61439, 61440, -62000, 1e6, math.inf, math.nan]


def test_float8_overflows_as_in_pytorch():
    def model(x):
        folded = torch.tensor(EXTREMES)
        # The logarithm makes an error in a small element count as much as one in a large.
        return [y.to(dtype).float().abs().log() for dtype in FLOAT8 for y in (x, folded)]

    assert_converts(model, torch.tensor(EXTREMES))


def test_float8_crosses_the_boundary():
    def model(x):
        return x.T, torch.cat([x, x])[1:], (x.half() * 2).to(torch.float8_e5m2)

    x = randn(3, 4).to(torch.float8_e4m3fn)
    assert_converts(model, x)
    assert_refused(model, x, opset=18, mentions="needs opset 19")


def test_a_dtype_that_onnx_lacks_is_refused():
    assert_refused(lambda x: x.to(torch.float8_e8m0fnu).float(), randn(3), mentions="e8m0")


@pytest.mark.parametrize("opset", [13, 20, 23])
def test_bfloat16(opset):
    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.norm, self.mix = nn.Embedding(9, 8), nn.RMSNorm(8), nn.Linear(8, 8)

        def forward(self, ids):
            x = self.norm(self.embed(ids))[:, None]
            y = F.scaled_dot_product_attention(x, x, x, is_causal=True)
            return F.silu(self.mix(y)) + torch.full_like(y, 2), torch.zeros_like(x)

    ids, other = torch.randint(9, (2, 5)), torch.randint(9, (3, 7))
    assert_converts(Block().bfloat16(), ids, dynamic=True, other_args=(other,), opset=opset)


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32, torch.uint64])
def test_wide_unsigned_integers(dtype):
    def model(x, y):
        return x == y, x * y, torch.where(x == y, x, y), torch.cat([x, y]).double(), x.long()

    x, y = torch.tensor([[-1, 5, 40000], [-1, 7, 3]]).to(dtype)
    assert_converts(model, x, y)


def test_integers_viewed_as_other_dtypes():
    def model(x):
        floats = [torch.float64, torch.float32, torch.float16, torch.bfloat16, *FLOAT8]
        integers = [x.view(dtype) for dtype in (torch.uint64, torch.int32, torch.uint8)]
        widened = [x.view(dtype).double() for dtype in floats]
        return *integers, *widened, x.to(torch.int8).view(torch.int32)

    special = torch.tensor([math.inf, -math.inf, math.nan, 5e-324] * 2, dtype=torch.float64)
    bits = torch.cat([torch.randint(-(2**63), 2**63 - 1, (5, 8)), special.view(torch.int64)[None]])
    archive = save(model, [bits])
    results = run(convert(archive, archive.with_suffix(".onnx")), bits.numpy())
    # Any tolerance would pass a wrong mantissa, since the values span the whole range.
    for got, want in zip(results, model(bits), strict=True):
        np.testing.assert_array_equal(got, want.numpy(), strict=True)


def test_floats_viewed_as_other_dtypes():
    weight = randn(2, 4)
    assert_converts(lambda x: (x.view(torch.cfloat), weight.view(torch.int16) + 1), randn(3, 4))
    assert_refused(lambda x: x.view(torch.int32), randn(3), mentions="NaN")


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_autocast(dtype):
    class Mixed(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.norm, self.head = nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Linear(3, 3)

        def forward(self, x, target):
            with torch.autocast("cpu", dtype=dtype):
                y = self.head(self.norm(self.conv(x)).relu())
                with torch.autocast("cpu", enabled=False):
                    exact = self.head(target)
                mixed = torch.einsum("bcij,jk->bcik", y, target)
                return y, exact, mixed, y + target, F.mse_loss(y[0, 0], target).to(dtype)

    assert_converts(Mixed().eval(), randn(1, 2, 5, 5), randn(3, 3), slack=0.02)


@pytest.mark.parametrize("to", ["onnx", "pte", "portable.pte"])
def test_reductions_that_change_the_dtype(to):
    def model(x, count):
        means = x.mean(0, dtype=torch.float16), x.mean(dtype=torch.bfloat16)
        return *means, count.sum_to_size(()), torch.einsum("i->", count[None])

    x = torch.tensor([-0.4, -1.03, 2.71, -0.88, -0.87, 0.49])
    assert_converts(model, x, torch.tensor(3, dtype=torch.int32), to=to)


@pytest.mark.parametrize("to", ["onnx", "pte", "portable.pte"])
def test_float64_is_narrowed_only_on_request(to):
    def model(x):
        return torch.special.bessel_j0(x)

    x = randn(9, dtype=torch.float64) * 9
    assert_refused(model, x, to=to, mentions=["E0307", "--narrow-float64"])
    assert_converts(model, x, to=to, flags=["--narrow-float64"])
    assert_converts(model, x[:0], to=to)


def test_an_onnx_operator_without_float64_is_narrowed_only_on_request():
    def model(x, boxes):
        return torchvision.ops.roi_pool(x, boxes, 2)

    inputs = randn(1, 2, 6, 6).double(), torch.tensor([[0, 0, 1, 4, 5]]).double()
    assert_refused(model, *inputs, mentions="no float64 MaxRoiPool")
    assert_converts(model, *inputs, flags=["--narrow-float64"])
