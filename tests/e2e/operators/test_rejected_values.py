"""Values for which PyTorch raises an error make the converted model fail."""

import pytest
import torch
import torch.nn.functional as F
from support import assert_converts, run
from torch import linalg, tensor

TABLE = torch.arange(12.0).view(4, 3)
REGULAR, SINGULAR = tensor([[2.0, 1], [1, 3]]), tensor([[1.0, 2], [2, 4]])
INDEX, NEGATIVE, BEYOND = tensor([0, 2]), tensor([0, -1]), tensor([0, 3])

CASES = {
    "inv": (lambda a: linalg.inv(a), REGULAR, SINGULAR),
    "inv_ex": (lambda a: linalg.inv_ex(a, check_errors=True)[0], REGULAR, SINGULAR),
    "solve": (lambda a: linalg.solve(a, a[0]), REGULAR, SINGULAR),
    "lu_factor": (lambda a: linalg.lu_factor(a)[0], REGULAR, SINGULAR),
    "ldl_factor": (lambda a: linalg.ldl_factor(a)[0], REGULAR, SINGULAR),
    "cholesky": (lambda a: linalg.cholesky(a, upper=True), REGULAR, -REGULAR),
    "cholesky_inverse": (lambda a: torch.cholesky_inverse(a), REGULAR, REGULAR.tril(-1)),
    "one_hot": (lambda i: F.one_hot(i, 3), INDEX, BEYOND),
    "probability": (lambda p: F.binary_cross_entropy(p * 0 + 0.3, p), REGULAR / 4, REGULAR),
    "bernoulli": (lambda p: torch.bernoulli(p), torch.eye(2), -REGULAR),
    "second_index": (lambda i: TABLE[None][:, i * 0, i], INDEX, BEYOND),
}


@pytest.mark.parametrize("to", ["onnx", "pte", "portable.pte"])
@pytest.mark.parametrize("name", CASES)
def test_the_call_fails(name, to):
    model, good, bad = CASES[name]
    with pytest.raises((RuntimeError, IndexError)):
        model(bad)
    path = assert_converts(model, good, to=to)
    with pytest.raises(Exception, match=r"check failed|index_val >= 0"):
        run(path, bad.numpy())


@pytest.mark.parametrize("to", ["onnx", "pte", "portable.pte"])
def test_what_pytorch_answers_is_answered(to):
    def model(a, i):
        ignored = F.cross_entropy(TABLE[:2], i, ignore_index=-1)
        return linalg.inv_ex(a)[1], linalg.cholesky_ex(a)[1], ignored, TABLE[None][:, i, i]

    assert_converts(model, REGULAR, INDEX, other_args=(SINGULAR, NEGATIVE), to=to)
