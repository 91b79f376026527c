"""Fills the fields of a template. Each method is a field; a digit after its name draws anew."""

import random
from collections.abc import Callable
from dataclasses import replace

import torch

from random_programs.program import Source
from random_programs.quantisers import INPUT_SCALE
from random_programs.trial import Trial

# A size at each of the program's sizes.
Size = tuple[int, ...]

FLOATS = {torch.float32: 14, torch.float64: 2, torch.float16: 2, torch.bfloat16: 1}
DTYPES = FLOATS | {
    torch.int64: 4,
    torch.int32: 2,
    torch.int16: 1,
    torch.int8: 1,
    torch.uint8: 1,
    torch.bool: 2,
}
_WEIGHT_SCALE = 0.008
_PREFIXES = {"input": "x", "buffer": "self.b", "parameter": "self.p", "constant": "self.c"}


class Unfit(Exception):
    """The operand has no such field, as a scalar has no axis."""


def weighted(rng: random.Random, weights: dict):
    return rng.choices(list(weights), list(weights.values()))[0]


def _draw(rng: random.Random, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    if dtype.is_floating_point:  # Short decimals print well.
        drawn = torch.randn(shape, generator=generator, dtype=torch.float64)
        return (drawn.round(decimals=2) + 0.0).to(dtype)
    low, high = {torch.bool: (0, 2), torch.uint8: (0, 10)}.get(dtype, (-6, 7))
    return torch.randint(low, high, shape, generator=generator).to(dtype)


def new_source(
    rng: random.Random, trial: Trial, number: int, shape: list[Size], dtype: torch.dtype, role: str
) -> Source:
    if any(len(set(size)) > 1 for size in shape):
        role = "input"
    shapes = [tuple(size[i] for size in shape) for i in range(trial.sizes)]
    drawn = {each: _draw(rng, list(each), dtype) for each in dict.fromkeys(shapes)}
    values = tuple(drawn[each] for each in shapes)
    if len(shape) > 1 and rng.random() < 0.1:
        values = tuple(value.mT.contiguous().mT for value in values)
    return Source(f"{_PREFIXES[role]}{number}", role, values)


class Operands:
    def __init__(self, rng: random.Random, trial: Trial, x: str, first_number: int) -> None:
        self._rng, self._trial, self._number = rng, trial, first_number
        self._fields = {"x": x}
        self._shape = self._shape_of(x)
        self._dtype = trial.values(x)[0].dtype
        # What the fields need beyond the program's variables.
        self.sources: list[Source] = []

    def __getitem__(self, field: str) -> str:
        if field not in self._fields:
            self._fields[field] = str(getattr(self, field.rstrip("0123456789"))())
        return self._fields[field]

    def _shape_of(self, name: str) -> list[Size]:
        return list(zip(*(value.shape for value in self._trial.values(name)), strict=True))

    def _fixed(self, size: int) -> Size:
        return (size,) * self._trial.sizes

    def _size(self, axis: int) -> Size:
        if not -len(self._shape) <= axis < len(self._shape):
            raise Unfit
        return self._shape[axis]

    def _new(
        self,
        shape: list[Size],
        dtype: torch.dtype,
        role: str | None = None,
        draw: Callable[[torch.Tensor], torch.Tensor] | None = None,
    ) -> str:
        """`draw` makes other values of those that are drawn."""
        role = role or weighted(self._rng, {"input": 4, "buffer": 3, "parameter": 2, "constant": 1})
        number = self._number + len(self.sources)
        source = new_source(self._rng, self._trial, number, shape, dtype, role)
        if draw:
            source = replace(source, values=tuple(map(draw, source.values)))
        self.sources.append(source)
        return self.sources[-1].name

    def _weight(self, *shape: Size) -> str:
        return self._new(list(shape), self._dtype, self._rng.choice(["parameter"] * 3 + ["buffer"]))

    def _known(self, fits: Callable[[list[Size], torch.dtype], bool]) -> str | None:
        """Most of the time, a variable that fits."""
        names = [
            name
            for name in self._trial.names
            if fits(self._shape_of(name), self._trial.values(name)[0].dtype)
            and (name != self["x"] or self._rng.random() < 0.2)
        ]
        return self._rng.choice(names) if names and self._rng.random() < 0.85 else None

    def _expands(self, shape: list[Size]) -> bool:
        pairs = zip(reversed(shape), reversed(self._shape), strict=False)
        return len(shape) <= len(self._shape) and all(a in (b, self._fixed(1)) for a, b in pairs)

    def _window(self) -> list[Size]:
        return [self._fixed(self.k()) for _ in self._shape[2:]]

    def _smaller_shape(self) -> list[Size]:
        kept = self._shape[self._rng.choice([0, self._rng.randint(0, len(self._shape))]) :]
        return [size if self._rng.random() < 0.8 else self._fixed(1) for size in kept]

    # Tensors

    def y(self):
        """Broadcasts to x, and may have any dtype."""
        dtype = self._rng.choice([self._dtype, weighted(self._rng, DTYPES)])
        known = self._known(lambda shape, _: self._expands(shape))
        return known or self._new(self._smaller_shape(), dtype)

    def z(self):
        """Broadcasts to x, and has its dtype."""
        known = self._known(lambda shape, dtype: self._expands(shape) and dtype == self._dtype)
        return known or self._new(self._smaller_shape(), self._dtype)

    def t(self):
        """Has the shape and dtype of x."""
        known = self._known(lambda shape, dtype: (shape, dtype) == (self._shape, self._dtype))
        return known or self._new(self._shape, self._dtype)

    def u(self):
        """Has the shape of x, and may have any dtype."""
        known = self._known(lambda shape, _: shape == self._shape)
        return known or self._new(self._shape, weighted(self._rng, DTYPES))

    def other(self):
        return self._rng.choice(self._trial.names)

    def mask(self):
        known = self._known(lambda shape, dtype: self._expands(shape) and dtype == torch.bool)
        return known or f"({self.y()} > {self.s()})"

    def index(self):
        """Distinct places along d."""
        size = min(self._size(int(self["d"])))
        places = self._rng.sample(range(size), self._rng.randint(min(size, 1), size))
        return self._rng.choice(
            [
                f"torch.tensor({places}, dtype=torch.int64)",
                f"torch.arange({self.flag():d}, {self['n']}, {self.k()})",
            ]
        )

    def order(self):
        """Has the shape of x, and permutes it along d."""
        return f"{self.u()}.argsort(dim={self['d']}, stable=True)"

    def vector(self):
        return self._weight(self._size(-1))

    def square(self):
        return self._weight(self._size(-1), self._size(-1))

    def matrix(self):
        return self._weight(self._size(-1), self._fixed(self._rng.randint(1, 4)))

    def channels(self):
        return self._weight(self._size(1))

    def kernel(self):
        return self._weight(self._size(1), self._size(1), *self._window())

    def state(self):
        """A buffer with the shape and dtype of x."""
        if any(len(set(size)) > 1 for size in self._shape):
            raise Unfit
        return self._new(self._shape, self._dtype, "buffer")

    def whole(self):
        """Has the shape of x, and holds whole numbers as floats."""
        if self.flag():
            return f"{self.u()}.float().round()"
        return self._new(self._shape, torch.float32, draw=lambda values: (values * 3).round() + 0.0)

    # Quantised weights

    def _integers(self, shape: list[Size], dtype: torch.dtype, largest: int) -> str:
        def draw(values):
            return (values * largest / 2).clamp(-largest, largest).to(dtype)

        return self._new(shape, torch.float32, self._rng.choice(["parameter", "buffer"]), draw)

    def _int8(self, *shape: Size) -> str:
        values = self._integers(list(shape), torch.int8, 127)
        if self._rng.random() < 0.3:
            return f"per_tensor({values}, {_WEIGHT_SCALE})"
        axis = self._rng.choice([0, 0, 0, 1])
        scales = self._new([shape[axis]], torch.float32, "buffer", lambda v: v.abs() / 256 + 2**-9)
        return f"per_channel({values}, {scales}, {axis})"

    def int8_square(self):
        return self._int8(self._size(-1), self._size(-1))

    def int8_kernel(self):
        return self._int8(self._size(1), self._size(1), *self._window())

    def int8_depthwise(self):
        return self._int8(self._size(1), self._fixed(1), *self._window())

    def int32_bias(self):
        scale = self._rng.choice([INPUT_SCALE * _WEIGHT_SCALE, 0.001])
        return f"per_tensor({self._integers([self._size(-1)], torch.int32, 3000)}, {scale})"

    # Axes, sizes and places

    def d(self):
        if not self._shape:
            return self._rng.choice([0, -1])
        return self._rng.randrange(-len(self._shape), len(self._shape))

    def e(self):
        """An axis other than d."""
        self._size(1)
        rank = len(self._shape)
        return (int(self["d"]) + self._rng.randrange(1, rank)) % rank - rank * self.flag()

    def axes(self):
        return self.permutation()[: self._rng.randint(1, 2)]

    def permutation(self):
        return self._rng.sample(range(len(self._shape)), len(self._shape))

    def n(self):
        return f"{self['x']}.size({self['d']})"

    def i(self):
        """A place along d."""
        size = max(min(self._size(int(self["d"]))), 1)
        return self._rng.randrange(-size, size)

    def _range(self, size: int) -> str:
        start = self._rng.choice(["", "", 1, -2, self._rng.randint(-size - 1, size)])
        end = self._rng.choice(["", "", "", -1, size + 2, self._rng.randint(1, size + 1)])
        return f"{start}:{end}{self._rng.choice(['', '', '', ':2', ':3'])}"

    def part(self):
        """A subscript that gives a view."""
        from_end = self._rng.random() < 0.3
        count = self._rng.randint(min(len(self._shape), 1), len(self._shape))
        items = ["..."] if from_end or not count else []
        for sizes in self._shape[len(self._shape) - count :] if from_end else self._shape[:count]:
            size = min(sizes)
            place = self._rng.randrange(-size, size) if size else ":"
            items.append(self._rng.choice([":", place, self._range(size), self._range(size)]))
            if self._rng.random() < 0.1:
                items.append("None")
        return ", ".join(map(str, items))

    def shape(self):
        """Another shape for the elements of x."""
        sizes = [
            size[0] if len(set(size)) == 1 else f"{self['x']}.size({axis})"
            for axis, size in enumerate(self._shape)
        ]
        sizes += self._rng.choice([[], [], [1], [2]])
        sizes = self._rng.sample(sizes, self._rng.randint(0, max(len(sizes) - 1, 0)))
        sizes.insert(self._rng.randint(0, len(sizes)), -1)
        return ", ".join(map(str, sizes))

    # Python's own values

    def s(self):
        return self._rng.choice([self.f(), self.f(), self.j(), self.j(), self.j() > 0])

    def f(self):
        return self._rng.choice([0.0, 1.0, -1.0, 0.5, 2.0, 0.1, -0.3, 1.7, -2.5, 3.0])

    def j(self):
        return self._rng.choice([0, 1, 1, -1, 2, -2, 3, 7])

    def k(self):
        return self._rng.choice([1, 2, 2, 3])

    def flag(self):
        return self._rng.random() < 0.5

    def dtype(self):
        return self._rng.choice([weighted(self._rng, DTYPES), self._rng.choice(list(DTYPES))])

    def rounding(self):
        return repr(self._rng.choice(["floor", "trunc"]))

    def reduction(self):
        return repr(self._rng.choice(["sum", "prod", "mean", "amax", "amin"]))
