"""Values that a runtime's own kernels and fusions would get wrong, in every format."""

import numpy as np
import pytest
import torch
from quantized import STEP, PerChannel, qd, qdq
from support import assert_computes, assert_converts, assert_refused, convert, run, run_pt2c, save
from torch import nn, rand, randn
from torch.nn import functional

pytestmark = pytest.mark.parametrize("to", ["onnx", "pte", "tflite"])


class Holding(nn.Module):
    """Computes `function(self, *inputs)`, with `parts` as its modules and buffers."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            setattr(self, name, part if isinstance(part, nn.Module) else nn.Buffer(part))

    def forward(self, *inputs):
        return self.function(self, *inputs)


def int8_weight(*shape, axis=0, scales=None):
    scales = rand(shape[axis]) / 100 + 0.002 if scales is None else scales
    return PerChannel(torch.randint(-127, 128, shape, dtype=torch.int8), scales, axis=axis)


def dynamically_quantised(x):
    scale, zero = qd.choose_qparams.tensor(x, -128, 127, 2**-12, torch.int8)
    how = scale, zero, -128, 127, torch.int8
    return qd.dequantize_per_tensor.tensor(qd.quantize_per_tensor.tensor(x, *how), *how)


def unchanged(x):
    return x


@pytest.mark.parametrize("before", [unchanged, qdq, dynamically_quantised])
@pytest.mark.parametrize("after", [unchanged, qdq])
def test_the_bias_of_an_int8_layer_in_every_mix_of_operands(to, before, after):
    def layer(m, x):
        return after(functional.linear(before(x), m.weight(), m.bias))

    model = Holding(layer, weight=int8_weight(5, 12), bias=randn(5) + 2)
    assert_converts(model, randn(3, 12), to=to, slack=1.01 * STEP if after is qdq else 0.01)


def test_a_quiet_input_keeps_the_least_scale_of_its_quantiser(to):
    def layer(m, x):
        return functional.linear(dynamically_quantised(x), m.weight())

    assert_converts(Holding(layer, weight=int8_weight(4, 8)), randn(3, 8) / 2000, to=to)


def test_scales_along_the_input_channels(to):
    model = Holding(lambda m, x: qdq(qdq(x) @ m.weight().T), weight=int8_weight(6, 6, axis=1))
    assert_converts(model, randn(4, 6), to=to, slack=1.01 * STEP)


def test_a_large_bias_beside_a_tiny_scale(to):
    def layer(m, x):
        return qdq(functional.conv2d(qdq(x), m.weight(), m.bias))

    weight = int8_weight(2, 3, 1, 1, scales=torch.tensor([1e-8, 0.01]))
    model = Holding(layer, weight=weight, bias=torch.tensor([5.0, 0.0]))
    assert_converts(model, randn(1, 3, 4, 4), to=to, slack=1.01 * STEP)


def test_an_int8_layer_on_a_constant_is_rounded_once(to):
    def layer(m, x):
        return x + functional.linear(qdq(m.query * 2), m.weight())

    assert_converts(Holding(layer, query=randn(24), weight=int8_weight(6, 24)), randn(6), to=to)


def test_whole_numbers_survive_a_cast(to):
    mask = (torch.arange(50) < torch.arange(1, 51)[:, None]).float()
    assert_converts(lambda m: (m.sum(-1).long(), m.sum(0) >= 7, m.T.sum(0).floor()), mask, to=to)
    assert_converts(lambda x: x.sqrt().long(), torch.arange(300.0).square(), to=to)


def test_one_tensor_as_both_factors(to):
    assert_converts(lambda x: (y := x.permute(1, 0, 3, 2)) @ y, randn(2, 3, 5, 5), to=to)


def test_one_operator_reads_a_buffer_twice(to):
    def step(m, x):
        y = m.kept * m.kept + x
        m.kept.copy_(x)
        return y

    assert_converts(Holding(step, kept=randn(2, 5)), randn(2, 5), to=to)


@pytest.mark.parametrize("activation", [torch.sigmoid, torch.tanh, functional.silu])
def test_an_activation_of_a_masked_layer(to, activation):
    model = Holding(lambda m, x, mask: activation(m.layer(x) + mask), layer=nn.Linear(4, 4))
    assert_converts(model, randn(3, 4), torch.tensor([0, -1e30, 0, -1e30]), to=to)


@pytest.mark.parametrize("align_corners", [False, True])
def test_quantised_resizing_is_within_a_step(to, align_corners):
    def resize(x):
        y = functional.interpolate(qdq(x), (7, 500), mode="bilinear", align_corners=align_corners)
        return qdq(y)

    x = rand(1, 2, 3, 61) * 8 - 4
    assert_converts(resize, x, dynamic=[(3,)], other_args=(x[..., :37],), to=to, slack=1.01 * STEP)


@pytest.mark.parametrize("rank", [6, 7, 9])
def test_many_axes(to, rank):
    def step(m, x):
        m.total.add_(x)
        y = m.layer(x).sigmoid() * x[..., :1, :, :] + m.total
        return y.transpose(0, -2), y.softmax(1), y.amax((0, 3)), torch.cat([y, x], 2)

    shape = [2] * rank
    assert_converts(Holding(step, layer=nn.Linear(2, 2), total=randn(shape)), randn(shape), to=to)


def test_a_view_does_not_overwrite_what_is_read_later(to):
    def model(x):
        y = (x * 3 + 1).view(4, 6)
        return (y.view(3, 8) * 5).sum(0), y.amax(1)

    assert_converts(model, torch.arange(24), to=to)


def test_long_sums_do_not_drift(to):
    steps = torch.full((1, 60000), 0.0573)
    assert_converts(lambda x: x.cumsum(-1).sin(), steps, to=to)
    assert_converts(lambda x: (x.sum() - 3438, x.mean(-1) * 1e4 - 573), steps, to=to, slack=0.02)
    blank = torch.full((1, 2, 400, 400), 0.83)
    assert_converts(functional.instance_norm, blank, to=to, slack=1e-3)


def test_a_fourth_power_is_no_variance(to):
    def norm(m, x):
        centred = x - x.mean(-1, keepdim=True)
        return centred / (centred.pow(4).mean(-1, keepdim=True) + 1e-6).sqrt() * m.gain + m.shift

    assert_converts(Holding(norm, gain=randn(6), shift=randn(6)), randn(2, 6), to=to)


def test_float16_overflows_where_pytorch_does(to):
    x = torch.tensor([-90, 0.5, 90]).half()
    assert_converts(lambda x: (x * 1000).nan_to_num(), x, to=to)


def test_a_transposed_convolution_that_its_padding_empties(to):
    model, wide, flat = nn.ConvTranspose2d(2, 3, 2, padding=1), randn(2, 2, 4, 5), randn(2, 2, 1, 5)
    assert_converts(model, wide, dynamic=[(2,)], other_args=(flat,), to=to)


def test_ordinary_models_are_not_refused(to):
    def halve(x):
        return functional.interpolate(x, scale_factor=0.5, mode="bilinear")

    def to_square(tokens):
        side = torch.sym_int(tokens.shape[0] ** 0.5)
        return functional.interpolate(tokens[None, None, :3], (side, side), mode="bicubic")

    def shrink(image):
        return functional.interpolate(image, (4, 7), mode="bicubic", antialias=True)

    other = (randn(1, 2, 9, 13),)
    assert_converts(halve, randn(1, 2, 8, 10), dynamic=[(2, 3)], other_args=other, to=to)
    assert_converts(to_square, randn(9, 3), dynamic=[(0,)], other_args=(randn(36, 3),), to=to)
    assert_converts(shrink, torch.randint(256, (1, 3, 11, 16), dtype=torch.uint8), to=to)
    assert_converts(lambda x: x.repeat(2, 1, 2, 1, 1), randn(2, 2, 2, 3, 3), to=to)
    assert_converts(lambda x: torch.fft.rfft(x).abs(), randn(12000), to=to)


def test_a_squeeze_fails_where_it_would_drop_another_axis(to, tmp_path):
    def pool(x):
        return x.mean(-1, keepdim=True).squeeze().softmax(0)

    archive, out = save(pool, (randn(3, 4, 5),), [(0,)]), tmp_path / f"model.{to}"
    assert "W0405" in run_pt2c("convert", archive, "-o", out).stderr
    assert_computes(out, pool, (randn(2, 4, 5),))
    with pytest.raises(Exception, match=r"squeeze|GATHER_ND"):
        run(out, np.ones((1, 4, 5), np.float32))


def test_a_negative_index_of_an_embedding_fails(to, tmp_path):
    out = convert(save(nn.Embedding(5, 3), (torch.tensor([1, 4]),)), tmp_path / f"model.{to}")
    with pytest.raises(Exception, match=r"out of (data )?bounds|Check failed"):
        run(out, np.array([1, -1]))


def test_the_packing_of_int4_weights_must_be_named(to):
    packed = torch.ops.aten._convert_weight_to_int4pack_for_cpu(
        torch.randint(16, (64, 64), dtype=torch.int32), 1
    )

    def layer(m, x):
        return torch.ops.aten._weight_int4pack_mm_for_cpu(x, m.packed, 32, m.scales)

    model = Holding(layer, packed=packed, scales=rand(2, 64, 2))
    assert_refused(model, randn(2, 64), mentions="--int4-packing", to=to)


def test_slices_at_a_size_of_one(to):
    def model(x):
        y = x * 2
        y[-2:] += 1
        return x[:2] + 1, x[-2:-1], y, x[:, :0]

    assert_converts(model, randn(4, 3), dynamic=[(0,)], other_args=(randn(1, 3),), to=to)


def test_a_write_fails_where_a_size_of_one_makes_a_view_of_a_copy(to):
    def model(x):
        y = x + 1
        return y.T.contiguous().mul_(2), y

    out = assert_converts(model, randn(3, 4), dynamic=[(1,)], other_args=(randn(3, 2),), to=to)
    with pytest.raises(Exception, match=r"is a copy|GATHER_ND"):
        run(out, np.ones((3, 1), np.float32))


def test_dropping_a_write_that_changes_nothing_keeps_its_views(to):
    def model(x):
        y = x.sin()
        y.T.mul_(1)
        return y, qdq(x)

    assert_converts(model, randn(3, 3), to=to)


def test_a_scaled_tensor_in_two_products(to):
    def attend(x):
        return functional.scaled_dot_product_attention(*[x * -2] * 3)

    assert_converts(attend, randn(3, 2), to=to)
