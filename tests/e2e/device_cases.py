"""Small programs for `--device`: what must run whole there, and what GPUs are known to misread."""

import torch
import torch.nn.functional as F
from torch import nn, randint, randn

LOWEST = torch.finfo(torch.float32).min


class With(nn.Module):
    """Hands a function its stored tensors after its inputs."""

    def __init__(self, function, *stored):
        super().__init__()
        self.function, self.stored = function, nn.ParameterList()
        self.stored.extend(nn.Parameter(each, requires_grad=False) for each in stored)

    def forward(self, *inputs):
        return self.function(*inputs, *self.stored)


def padded_attention(x, keep):
    """The first query of the second row sees no key."""
    is_seen = keep[:, None, None] * torch.ones(5, 5).tril()
    return ((x @ x.mT) + (1 - is_seen) * LOWEST).softmax(-1) @ x


def experts(x, router, weights):
    chosen = (x @ router).topk(2).indices.flatten()
    ranked, order = chosen.sort(stable=True)
    ends = torch.zeros(4, dtype=torch.int32).scatter_add(0, ranked, torch.ones_like(ranked).int())
    ends = ends.cumsum(0, dtype=torch.int32)
    return torch.ops.transformers.grouped_mm_fallback(x[order // 2], weights.mT, ends)


def _experts():
    import transformers.integrations.moe  # noqa: F401

    return With(experts, randn(8, 4), randn(4, 16, 8)), randn(7, 8)


def _mask():
    return torch.tensor([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]])


# Each gives a model and its arguments.
WHOLE = {
    "windows": lambda: (
        lambda x: x.view(2, 2, 3, 2, 3, 4).permute(0, 1, 3, 2, 4, 5).reshape(8, 9, 4).relu(),
        randn(2, 6, 6, 4),
    ),
    "embedding": lambda: (nn.Embedding(50, 8), randint(50, (2, 5))),
    "positions": lambda: (
        With(lambda keep, table: F.embedding(keep.cumsum(1) * keep, table), randn(6, 8)),
        _mask(),
    ),
    "padded_attention": lambda: (padded_attention, randn(2, 2, 5, 4), _mask()),
    "long_product": lambda: (
        torch.matmul,
        torch.full((1, 2, 4, 4000), 1 / 4000),
        torch.rand(1, 2, 4000, 4) + 1,
    ),
    "large_norms": lambda: (
        lambda x: (F.rms_norm(x, (16,), eps=1e-6), F.layer_norm(x, (16,)), F.normalize(x, dim=-1)),
        randn(2, 3, 16) * 3000,
    ),
    "blank_norm": lambda: (lambda x: F.rms_norm(x, (16,), eps=1e-12), torch.zeros(2, 3, 16)),
    "pool_after_layer": lambda: (
        nn.Sequential(nn.Conv2d(3, 8, 3), nn.MaxPool2d(3, 2, 1)),
        randn(1, 3, 12, 12),
    ),
    "activations": lambda: (
        lambda x: (F.gelu(x), x.erf(), x**4, x.log_softmax(-1), F.hardtanh(x)),
        randn(2, 3, 8),
    ),
    "cache": lambda: (
        lambda cache, new, at: cache.index_copy(2, at, new),
        randn(1, 2, 9, 4),
        randn(1, 2, 2, 4),
        torch.tensor([3, 4]),
    ),
    "top_k": lambda: (lambda x: x.topk(3).values, torch.randperm(24).view(3, 8).float()),
    "experts": _experts,
}

# LiteRT's GPU takes the plain form of each, and gives wrong values or fails to load.
MISREAD = {
    "matrix_constant": lambda: (With(torch.sub, randn(5, 6)), randn(5, 6)),
    "constant_with_a_batch": lambda: (With(torch.mul, randn(2, 1, 1, 6)), randn(1, 3, 5, 1)),
    "integer_constant_first": lambda: (
        With(lambda x, c: c - x, randint(9, (1, 6), dtype=torch.int32)),
        randint(9, (2, 6), dtype=torch.int32),
    ),
    "constant_condition": lambda: (lambda x: x.tril(), randn(3, 4, 4)),
    "constant_base": lambda: (lambda x: 2**x, randn(4, 3)),
    "vector_layer": lambda: (nn.Linear(6, 7), randn(6)),
    "vector_softmax": lambda: (lambda x: x.softmax(0), randn(6)),
    "running_sum_down": lambda: (lambda x: x.cumsum(0), randn(5, 6)),
    "padded_sequence": lambda: (lambda x: F.pad(x, (1, 2, 0, 1)), randn(3, 5, 6)),
    "padded_with_infinity": lambda: (
        lambda x: F.pad(x, (0, 1, 0, 1), value=-torch.inf).exp(),
        randn(1, 3, 5, 6),
    ),
    "padded_maximum": lambda: (nn.MaxPool2d(2, ceil_mode=True, padding=1), randn(1, 8, 6, 6)),
    "padded_mean": lambda: (nn.AvgPool2d(3, 2, 1), randn(1, 4, 8, 8)),
    "channel_multiplier": lambda: (nn.Conv2d(8, 16, 1, groups=8), randn(1, 8, 4, 4)),
    "output_read_again": lambda: (
        With(lambda x, b, w: ((y := x.relu() + b), F.linear(y, w)), randn(8), randn(4, 8)),
        randn(1, 5, 8),
    ),
    "input_as_output": lambda: (lambda x, y: (x.clone(), y.relu()), randn(2, 3), randn(2, 3)),
}
