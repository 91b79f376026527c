"""Salts a subject's floating inputs with NaN, infinities and signed zeros."""

import math
import random
import re
from dataclasses import replace

import torch
from exporting import call
from subject import Subject

# On these values the result depends on the algorithm or the processor, not on the inputs alone.
UNSPECIFIED = re.compile(
    # Casts to integers are undefined, and the zeros tie.
    r"^(byte|char|short|int|long|argsort|unique|unique_consecutive)$"
    # Whether an infinity meets a factor of zero is up to the implementation.
    r"|^fft\.|stft$|interpolate|upsample|grid_sample|attention"
    # LAPACK promises nothing.
    r"|^linalg\.(?!cross|diagonal|vander|vecdot|vector_norm|multi_dot)"
    r"|cholesky|inverse$|^lu|logdet|ormqr|triangular_solve|matrix_exp"
)
# Here only one input is salted. A search needs the other sorted, and whether a convolution
# multiplies its weights with the padding is unspecified.
ONLY_INPUT = {r"searchsorted": 1, r"bucketize|conv": 0}


def _salt(tensor: torch.Tensor, specials: list[float], rng: random.Random) -> torch.Tensor:
    count = min(len(specials), (tensor.numel() + 1) // 2)
    # Tensors of one size are salted in the same places, so that special values meet each other.
    places = random.Random(tensor.numel()).sample(range(tensor.numel()), count)
    salted = tensor.clone()
    salted.view(-1)[places] = torch.tensor(rng.sample(specials, count), dtype=tensor.dtype)
    return salted


def with_edge_values(plain: Subject, operator: str, rng: random.Random, nan: bool) -> Subject:
    """`nan` is optional because one NaN hides how a reduction treats the other values."""
    if UNSPECIFIED.search(operator):
        raise ValueError("the result on non-finite values is unspecified")
    specials = [math.inf, -math.inf, 0.0, -0.0] + [math.nan] * nan
    slots = [i for i, a in enumerate(plain.args) if a.is_floating_point() and a.numel()]
    for pattern, only in ONLY_INPUT.items():
        if re.search(pattern, operator):
            slots = [i for i in slots if i == only]
    if not slots:
        raise ValueError("no floating input to salt")
    for chosen in (slots, slots[:1]):
        args = tuple(
            _salt(a, specials, rng) if i in chosen else a for i, a in enumerate(plain.args)
        )
        try:
            call(plain.module, args)
        except (RuntimeError, ValueError, IndexError):
            continue
        # With AVX-512, oneDNN gives NaN for gelu(inf), where PyTorch's own kernel gives inf.
        return replace(plain, args=args, uses_onednn=False)
    raise ValueError("eager PyTorch rejects non-finite values")
