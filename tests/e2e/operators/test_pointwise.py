"""Elementwise operators where PyTorch's samples do not reach: tails, extremes and distributions."""

import math
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import assert_converts, assert_refused, convert, run, save
from torch import special

EDGES = [math.nan, math.inf, -math.inf, 0.0, -0.0]


def converted_results(function, *args, flags=()):
    archive = save(function, args)
    model = convert(archive, archive.with_suffix(".onnx"), *flags)
    return run(model, *(a.numpy() for a in args))


def assert_each_element_close(functions, *args, rtol, atol=0.0):
    """Stricter than `assert_converts`, whose tolerance follows the largest element."""
    results = converted_results(lambda *xs: [f(*xs) for f in functions], *args)
    faults = []
    for function, got in zip(functions, results, strict=True):
        want = function(*args).numpy()
        wrong = ~np.isclose(got, want, rtol=rtol, atol=atol, equal_nan=True)
        if wrong.any():
            at = [np.broadcast_to(a.numpy(), wrong.shape)[wrong][:4] for a in args]
            faults.append(f"{function} of {at}: {got[wrong][:4]}, not {want[wrong][:4]}")
    assert not faults, "\n".join(faults)


def sweep(dtype, smallest, largest):
    sizes = torch.cat([torch.logspace(smallest, largest, 301), torch.linspace(0.01, 19.99, 400)])
    sizes = sizes.to(dtype) * (1 + 2**-14)
    return torch.cat([sizes, -sizes, torch.tensor([*EDGES, 1, -1, 2, 0.5], dtype=dtype)])


def pairs(values, dtype):
    values = torch.tensor(values, dtype=dtype)
    return values[:, None].clone(), values


@pytest.mark.parametrize(("dtype", "rtol"), [(torch.float32, 2e-5), (torch.float64, 1e-10)])
def test_functions_keep_their_relative_accuracy(dtype, rtol):
    functions = [
        *(torch.log1p, torch.expm1, torch.log2, torch.log10, torch.rsqrt, torch.sign, torch.tan),
        *(torch.asin, torch.acos, torch.atan, torch.asinh, torch.acosh, torch.atanh, torch.erf),
        *(torch.erfc, torch.erfinv, special.erfcx, special.ndtri, special.log_ndtr, special.entr),
        *(special.i0e, special.i1e, special.scaled_modified_bessel_k0, F.softplus, F.logsigmoid),
        *(special.scaled_modified_bessel_k1, special.modified_bessel_k0, F.mish, F.softshrink),
    ]
    assert_each_element_close(functions, sweep(dtype, -30, 30), rtol=rtol, atol=1e-37)


def test_functions_with_zeros_hold_to_float64():
    functions = [torch.lgamma, torch.digamma, torch.sinh, torch.cosh, torch.i0, special.i1]
    functions += [partial(torch.polygamma, order) for order in (1, 2, 5)]
    assert_each_element_close(functions, sweep(torch.float64, -10, 2), rtol=1e-9, atol=1e-10)


def test_bessel_functions_across_their_change_of_formula():
    functions = [special.bessel_j0, special.bessel_j1, special.bessel_y0, special.bessel_y1]
    functions += [special.airy_ai]
    assert_each_element_close(functions, sweep(torch.float32, -10, 2), rtol=1e-5, atol=1e-5)


def test_incomplete_gamma_from_tiny_to_huge_shapes():
    values = [*EDGES, -1, 1e-9, 0.3, 1, 2, 7, 30, 33, 1e4, 1.01e4, 1e8, 1.0001e8]
    a, x = pairs(values, torch.float64)
    assert_each_element_close([torch.igamma, torch.igammac], a, x, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_binary_functions_on_every_pair_of_edges(dtype):
    limits = torch.finfo(dtype)
    values = [*EDGES, 1, -1, 0.1, -2.5, 4, 7, limits.max, limits.tiny]
    functions = [torch.atan2, torch.hypot, torch.copysign, torch.logaddexp, torch.xlogy]
    functions += [torch.fmax, torch.heaviside, torch.isclose, torch.clamp_min]
    assert_each_element_close(functions, *pairs(values, dtype), rtol=1e-5, atol=1e-37)
    exact = [torch.nextafter, lambda x, _: x.frexp().mantissa, lambda x, _: x.frexp().exponent]
    assert_each_element_close(exact, *pairs(values, dtype), rtol=0)
    divisions = [torch.floor_divide, torch.remainder, partial(torch.div, rounding_mode="trunc")]
    assert_each_element_close(divisions, *pairs(values[:-2], dtype), rtol=0)


def test_clamp_keeps_infinity_and_passes_a_nan_bound_on():
    def clamps(x):
        return x.clamp(min=0), x.clamp(max=0), x.clamp(math.nan, 1), x.clamp(2, 1), x.relu()

    assert_converts(clamps, torch.tensor([*EDGES, 3.0]))


def test_float64_constants_that_float32_takes_for_neutral():
    near_one, near_zero = 1 + 1e-8, 1e-60
    functions = [
        lambda x: (x * near_one).abs(),
        lambda x: (x / near_one).abs(),
        lambda x: (x + near_zero).abs(),
        lambda x: (x - near_zero).abs(),
    ]
    assert_each_element_close(functions, torch.tensor([0, 3], dtype=torch.float64), rtol=1e-15)


def test_float64_tangent_at_its_poles():
    assert_each_element_close([torch.tan], torch.arange(-9, 9).double() * math.pi / 2, rtol=1e-12)


def test_learnt_prelu_stays_whole():
    assert b"PRelu" in assert_converts(torch.nn.PReLU(3), torch.randn(2, 3, 4, 4)).read_bytes()


def test_bfloat16():
    def mixed(x):
        return F.hardswish(x), F.elu(x), x.clamp(min=0), x.pow(2), x // 0.3, x.erfc(), x.log1p()

    assert_converts(mixed, torch.linspace(-0.9, 4, 12).bfloat16())


def test_log_of_sigmoid_has_a_lower_tail():
    assert_converts(lambda x: x.sigmoid().log(), torch.tensor([-50.0, -20.0, -15.0, 3.0]))


def test_logarithms_are_whole_at_powers_of_their_base():
    def floors(x):
        return x.log2().floor().long(), x.float().log2().ceil().long()

    assert_converts(floors, 2.0 ** torch.arange(-100, 100, dtype=torch.float64))


@pytest.mark.parametrize("opset", [13, 20])
@pytest.mark.parametrize("dtype", [torch.int64, torch.int16, torch.uint8])
def test_integers_are_exact_over_their_whole_range(dtype, opset):
    limits = torch.iinfo(dtype)
    values = [0, 1, 2, 3, 7, 8, 15, 39, 62, 63, 64, -1, -2, -7, 2**31, 2**32 - 1, 2**53 + 1]
    values = [v for v in values if limits.min <= v <= limits.max] + [limits.min + 1, limits.max]

    def everything(a, b):
        divisor = torch.where(b == 0, 5, b)
        return (
            *(a & b, a | b, a ^ b, ~a, a & 15, a << b, a >> b, a >> 3, a**b, a**39, a.sign()),
            *(a // divisor, a % divisor, a.fmod(divisor), a.gcd(b), a.maximum(b), a.clamp(1, 99)),
        )

    assert_converts(everything, *pairs(values, dtype), opset=opset)


def test_bitwise_operators_on_sizes():
    def masked(x):
        return x + ((x.shape[0] & 6) | 1)

    assert_converts(masked, torch.ones(5), dynamic=[(0,)], other_args=(torch.ones(11),))


def test_polynomials_of_a_fixed_degree():
    def polynomials(x):
        return special.legendre_polynomial_p(x, 5), special.chebyshev_polynomial_t(x, 70)

    assert_converts(polynomials, torch.linspace(-1, 1, 9))


def test_foreach():
    def step(a, b):
        scaled = torch._foreach_mul([a, b], [2.0, 3.0])
        torch._foreach_add_(scaled, [a, b], alpha=0.5)
        return *torch._foreach_pow(scaled, 2), *torch._foreach_sigmoid(scaled)

    assert_converts(step, torch.randn(3), torch.randn(2, 2))


def test_random_operators_follow_their_distributions():
    def draws(x):
        weights = x[:4] * torch.tensor([1.0, 0.0, 2.0, 5.0])
        return [
            draw.double()
            for draw in (
                torch.rand_like(x) - torch.rand_like(x),
                torch.rand(x.shape, dtype=torch.float16),
                torch.randn(x.shape),
                torch.randint(-3, 4, x.shape),
                torch.randperm(len(x))[:10000],
                torch.bernoulli(x * 0.3),
                torch.normal(x, 2.0),
                torch.multinomial(weights, len(x), replacement=True),
                torch.multinomial(weights.expand(len(x), 4), 2)[:, 1],
                x.clone().uniform_(2, 5),
                x.clone().exponential_(3),
                x.clone().geometric_(0.2),
                x.clone().bernoulli_(0.8),
                F.dropout(x, 0.25, training=True),
                F.alpha_dropout(x, 0.25, training=True),
                F.rrelu(-x, training=True),
            )
        ]

    x = torch.ones(40000)
    for got, want in zip(converted_results(draws, x), draws(x), strict=True):
        spread = want.std().item()
        assert got.mean() == pytest.approx(want.mean().item(), abs=0.1 * spread)
        assert got.std() == pytest.approx(spread, rel=0.1)


def test_random_shapes_may_be_dynamic_or_empty():
    def in_range(x):
        return torch.rand_like(x) < 1, torch.rand(()) >= 0, torch.randn(0, 2)

    assert_converts(in_range, torch.ones(3), dynamic=True, other_args=(torch.ones(5),))


def test_random_integers_need_a_range_that_float64_covers():
    assert_refused(lambda x: x + torch.randint(2**60, (2,)), torch.ones(2), mentions="2**53")


def test_random_numbers_are_refused_where_the_runtime_has_no_kernel():
    assert_refused(torch.rand_like, torch.zeros(3), opset=22, mentions="RandomUniform")
