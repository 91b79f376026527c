"""Reductions, sorting, searching, products and linear algebra, on the inputs that trip them."""

from math import inf, nan

import pytest
import torch
from support import assert_converts, assert_refused

SPECIAL = [[1, nan, 2, inf], [inf, 0, -inf, nan], [-inf, -1000, -inf, -1001], [3, inf, 1, -inf]]


@pytest.mark.parametrize(("dtype", "opset"), [(torch.float32, 13), (torch.float64, 20)])
def test_nan_and_infinities(dtype: torch.dtype, opset: int) -> None:
    def model(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return (
            *x.max(1),
            *x.min(0),
            *x.sort(stable=True),
            *x.sort(descending=True, stable=True),
            x.topk(2).values,
            *x.cummax(1),
            x.median(1).values,
            x.nanmedian(1).values,
            x.logsumexp(1),
            *torch.var_mean(x, 0),
        )

    assert_converts(model, torch.tensor(SPECIAL, dtype=dtype), opset=opset)


def test_integers_are_exact_and_wrap() -> None:
    x = torch.tensor([[2**53 + 1, 2, 3], [2**62 + 1, 2**62 + 1, 2**62 + 1]])
    assert_converts(lambda x: (x.sum(1), x.sum(), x.prod(1), x.cumprod(1), x.amax(1)), x)


def test_an_axis_that_is_empty_only_at_run_time() -> None:
    def model(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        kept = x[x > 0]
        whole = kept.long()
        return (
            kept.mean(),
            kept.prod(),
            kept.norm(),
            kept.any(),
            kept.all(),
            kept.cumprod(0),
            kept.sort().values,
            whole.sum(),
            whole.prod(),
            torch.isin(x, kept),
        )

    x = torch.tensor([3.0, -1, 2, 5])
    assert_converts(model, x, other_args=(-x.abs(),))


def test_a_zero_absorbs_factors_that_overflow() -> None:
    assert_converts(lambda x: x.cumprod(0), torch.tensor([2, 0] + [1e30] * 40))


def test_unbounded_sizes_loop() -> None:
    def model(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return (
            *x.cummin(0),
            x.logcumsumexp(0),
            torch.searchsorted(x.sort().values, x * 2),
            *(x * 3).long().unique(return_inverse=True, return_counts=True),
        )

    size = {0: torch.export.Dim("size")}
    assert_converts(model, torch.randn(5), dynamic=[size], other_args=(torch.randn(300),))


def test_einsum() -> None:
    def model(a: torch.Tensor, b: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return (
            torch.einsum("...ii->...i", a),
            torch.einsum("...ij, ...kj", a, b),
            torch.einsum("bij,bkj->", a, b[..., :1]),
            torch.einsum("bij,cki,djj->kdb", a, b, a),
            torch.einsum("...i,...i->...", a[:, :1], b[0]),
        )

    assert_converts(model, torch.randn(2, 3, 3), torch.randn(1, 4, 3))


def test_float64_factors_of_a_product_keep_their_precision() -> None:
    def model(a: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return torch.baddbmm(a, a, a, beta=0.1, alpha=0.3), torch.addmm(a[0], a[0], a[1], alpha=0.7)

    assert_converts(model, torch.randn(2, 3, 3, dtype=torch.float64))


def test_grouped_products() -> None:
    def model(x: torch.Tensor, weights: torch.Tensor, ends: torch.Tensor) -> torch.Tensor:
        return torch._grouped_mm(x.bfloat16(), weights.bfloat16().mT, ends).float()

    x, weights = torch.randint(3, (6, 16)).float(), torch.randint(3, (3, 8, 16)).float()
    ends, other_ends = torch.tensor([[1, 4, 6], [0, 6, 6]], dtype=torch.int32)
    assert_converts(model, x, weights, ends, other_args=(x, weights, other_ends))


def test_factorisations_of_dynamic_size() -> None:
    def model(a: torch.Tensor, wide: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # A zero diagonal forces pivots of two rows.
        hollow = a.tril(-1) + a.tril(-1).mT
        packed, pivots = torch.linalg.ldl_factor(hollow)
        return (
            *torch.linalg.lu(wide),
            *torch.linalg.qr(wide),
            torch.linalg.inv(a),
            packed,
            pivots,
            torch.linalg.ldl_solve(packed, pivots, a),
            torch.linalg.eigh(a).eigenvalues,
            torch.linalg.svd(wide).S,
            torch.linalg.pinv(wide),
            torch.linalg.matrix_exp(a),
        )

    def inputs(n: int) -> tuple[torch.Tensor, ...]:
        return torch.randn(2, n, n).double(), torch.randn(n, n + 3).double()

    assert_converts(model, *inputs(5), dynamic=[(1, 2), (0, 1)], other_args=inputs(19))


def test_degenerate_matrices() -> None:
    def model(a: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return (
            *torch.linalg.cholesky_ex(a),
            *torch.linalg.lu_factor_ex(a),
            torch.linalg.matrix_rank(a),
            torch.linalg.pinv(a),
        )

    ones = torch.ones(3, 3)
    assert_converts(model, torch.stack([ones * 0, ones, -torch.eye(3), torch.eye(3)]))


@pytest.mark.parametrize("to", ["onnx", "pte"])
@pytest.mark.parametrize("shape", [(2, 4, 4), (5, 3), (3, 5)])
def test_singular_vectors_and_eigenvectors(to, shape) -> None:
    def free_of_signs(a):
        u, s, vh = torch.linalg.svd(a, full_matrices=False)
        full_u, _, full_vh = torch.linalg.svd(a * (torch.arange(a.shape[-1]) > 0))  # Of lower rank.
        values, vectors = torch.linalg.eigh(a.mT @ a + torch.eye(a.shape[-1]).cumsum(0), "U")
        rebuilt = u * s[..., None, :] @ vh, vectors * values[..., None, :] @ vectors.mT
        return (
            *rebuilt,
            u @ vh,
            u.abs(),
            torch.svd(a).V.abs(),
            full_u @ full_u.mT,
            full_vh @ full_vh.mT,
        )

    assert_converts(free_of_signs, torch.randn(shape), to=to)


def test_half_precision_matrix_exp_is_refused() -> None:
    assert_refused(torch.matrix_exp, torch.randn(3, 3).half(), mentions="half precision")


def test_histc_rounds_each_step_in_half_precision():
    # 8.3984375 * 100 rounds up to 840, and so falls in bin 84.
    x = torch.cat([torch.tensor([8.3984375]), torch.linspace(-1, 11, 300)]).half()
    assert_converts(lambda x: torch.histc(x, 100, 0, 10).long(), x)
