"""PyTorch's own operator test database (OpInfo), one subject per sample. Needs expecttest.

A subject is named OPERATOR/DTYPE[-VARIANT]/SEED-PICK: the seed shuffles the operator's samples
and the pick chooses one. Operators whose results are not a function of their inputs, or are
unique only up to sign or order, are left out: they cannot be compared value by value. So are
casts to dtypes that NumPy lacks.
"""

import random
import re
from typing import Any

import torch
from subject import Subject, fn
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_unflatten
from variant_dynamic import with_dynamic_sizes
from variant_edge import with_edge_values

NOT_COMPARABLE = re.compile(
    r"empty|rand|dropout|bernoulli|multinomial|normal$|uniform|cauchy|exponential$|geometric"
    r"|rrelu|fractional_max_pool|resize_|jiterator|sparse|svd$|lowrank|\.eigh?$|eigvals$"
    r"|\bqr$|geqrf|^bfloat16$|^chalf$"
)
# Which of several equal elements these pick is unspecified, and only wide floats rarely tie.
PICKS_AMONG_TIES = {"topk", "kthvalue", "mode", "median", "nanmedian"}

_OPERATORS = {op.full_name: op for op in op_db if not NOT_COMPARABLE.search(op.name)}


def operators(dtype: str) -> list[str]:
    wanted = getattr(torch, dtype)
    return [name for name, op in _OPERATORS.items() if wanted in op.supported_dtypes("cpu")]


def _shuffles_ties(op: Any, sample: Any) -> bool:
    """Unless it is asked to be stable, a long sort may give equal elements in any order."""
    if op.name not in ("sort", "argsort"):
        return False
    order = op.op(sample.input, *sample.args, **sample.kwargs)
    order = order.indices if op.name == "sort" else order
    how = dict(zip(("dim", "descending"), sample.args, strict=False)) | sample.kwargs
    return not how.get("stable") and not order.equal(sample.input.argsort(**how | {"stable": True}))


def _sample(op: Any, dtype: str, seed: str, pick: int, values_only: bool) -> Subject:
    samples = list(op.sample_inputs("cpu", getattr(torch, dtype)))
    random.Random(f"{op.full_name}{seed}").shuffle(samples)
    sample = samples[pick]
    leaves, spec = tree_flatten((sample.input, sample.args, sample.kwargs))
    slots = [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]
    shuffles_ties = _shuffles_ties(op, sample)

    def call(*tensors: torch.Tensor) -> Any:
        given = dict(zip(slots, tensors, strict=True))
        first, args, kwargs = tree_unflatten([given.get(i, v) for i, v in enumerate(leaves)], spec)
        out = op.op(first, *args, **kwargs)
        if shuffles_ties:  # What the indices pick is still unique.
            order = out.indices if op.name == "sort" else out
            return first.gather(args[0] if args else kwargs.get("dim", -1), order)
        return out[0] if values_only and isinstance(out, tuple) else out

    fresh = (leaves[i].detach().clone(memory_format=torch.contiguous_format) for i in slots)
    return fn(call, *fresh)


def subject(name: str) -> Subject:
    operator, kind, choice = name.split("/")
    dtype, _, variant = kind.partition("-")
    seed, _, pick = choice.rpartition("-")
    op = _OPERATORS[operator]
    if variant == "edge":  # The two zeros tie, also in a sort.
        values_only = op.name in PICKS_AMONG_TIES | {"sort"}
    else:
        values_only = op.name in PICKS_AMONG_TIES and dtype not in ("float32", "float64")
    plain = _sample(op, dtype, seed, int(pick), values_only)
    if variant == "dynamic":
        return with_dynamic_sizes(plain, op.name)
    if variant == "edge":
        return with_edge_values(plain, op.name, random.Random(name), nan=int(pick) % 2 == 0)
    return plain
