"""Grows a program from a seed, by drawing lines and keeping those that are sound."""

import ast
import random
import warnings
from dataclasses import replace
from itertools import takewhile

import torch

from random_programs.operands import DTYPES, FLOATS, Operands, Unfit, new_source, weighted
from random_programs.program import Line, Program, Source
from random_programs.rounding import memory_of
from random_programs.templates import FAMILIES
from random_programs.trial import Trial

_DYNAMIC_SHARE = 0.25
_STATIC_SIZES = (1, 2, 2, 3, 3, 4, 4, 6)
# At export, and at the later calls. Export assumes that a dynamic size is at least 2.
_DYNAMIC_SIZES = ((5, 7, 2), (5, 3, 8), (4, 6, 1), (6, 4, 7), (7, 2, 1), (4, 9, 3))
_RANKS = {1: 5, 2: 10, 3: 10, 4: 6, 5: 1, 6: 1, 7: 1, 8: 1}
_ATTEMPTS = 6
_OPERATIONS = (ast.Call, ast.BinOp, ast.Compare, ast.Subscript, ast.AugAssign)


def _estimated_nodes(line: Line) -> int:
    return max(sum(isinstance(node, _OPERATIONS) for node in ast.walk(ast.parse(line.code))), 1)


class _Generator:
    def __init__(self, seed: int) -> None:
        self._rng = rng = random.Random(seed)
        self._sources: list[Source] = []
        self._lines: list[Line] = []
        self._nodes = 0
        # Variables that a write has changed, and that nothing has read since.
        self._unseen: list[str] = []
        self._writes_buffer = False

        sizes = 3 if rng.random() < _DYNAMIC_SHARE else 1
        dtype = weighted(rng, FLOATS)
        self._trial = Trial(sizes, in_double=dtype == torch.float64)
        rank = weighted(rng, _RANKS)
        choices = _STATIC_SIZES if rank <= 4 else (1, 2, 2)
        shape = [(rng.choice(choices),) * sizes for _ in range(rank)]
        for _ in range(rng.choice([1, 1, 2]) if sizes > 1 else 0):
            shape[rng.randrange(len(shape))] = rng.choice(_DYNAMIC_SIZES)
        self._keep(new_source(rng, self._trial, 0, shape, dtype, "input"))
        role = rng.choice(["input", "buffer"])
        shape = shape[rng.randrange(len(shape)) :]
        self._keep(new_source(rng, self._trial, 1, shape, weighted(rng, DTYPES), role))

    def program(self) -> Program:
        nodes = self._rng.randint(13, 36)
        while self._nodes < nodes:
            self._grow()
        program = Program(tuple(self._sources), tuple(self._lines), self._outputs())
        program = replace(program, spreads=self._trial.spreads(program.outputs))
        later = (*range(1, len(program.calls)), 0)
        if self._writes_buffer:
            later = tuple(takewhile(lambda size: self._trial.run_next_call(program, size), later))
        return replace(program, later_calls=later)

    def _keep(self, source: Source) -> None:
        self._sources.append(source)
        self._trial.add(source)

    def _grow(self) -> None:
        target = f"v{len(self._lines)}"
        if self._lines and self._rng.random() < 0.04:  # The same again, perhaps after a write.
            earlier = self._rng.choice(self._lines)
            self._try(Line(earlier.code, earlier.target and target), [])
            return
        family = weighted(self._rng, FAMILIES)
        template = family.draw(self._rng)
        is_write = family.name in ("writes", "state")
        for _ in range(_ATTEMPTS):
            x = self._pick_operand(is_write)
            operands = Operands(self._rng, self._trial, x, len(self._sources))
            try:
                code = template.format_map(operands)
            except Unfit:
                continue
            if self._try(Line(code, None if is_write else target), operands.sources):
                return

    def _pick_operand(self, is_write: bool) -> str:
        """Recent variables make long chains, and shared memory makes writes matter."""
        values = {name: self._trial.values(name)[0] for name in self._trial.names}
        memories = [memory_of(value) for value in values.values()]
        weights = {}
        for age, (name, value) in enumerate(reversed(values.items())):
            weights[name] = 1 + 4 / (1 + age) + 2 * (name in self._unseen)
            weights[name] *= 0.1 if value.numel() == 0 else 0.4 if value.numel() == 1 else 1
            weights[name] *= 0.4 if value.dtype == torch.bool else 1
            weights[name] *= 3 if is_write and memories.count(memory_of(value)) > 1 else 1
        return weighted(self._rng, weights)

    def _try(self, line: Line, sources: list[Source]) -> bool:
        for source in sources:
            self._trial.add(source)
        if not self._trial.run(line):
            for source in sources:
                self._trial.remove(source)
            return False
        self._sources += sources
        self._lines.append(line)
        self._nodes += _estimated_nodes(line)
        changed = self._trial.changed
        self._unseen = [name for name in self._unseen if name not in line.operands + changed]
        self._unseen += changed
        self._writes_buffer |= any(name.startswith("self.") for name in changed)
        return True

    def _outputs(self) -> tuple[str, ...]:
        """What nothing reads, much of what writes have changed, and a little else."""
        read = {name for line in self._lines for name in line.operands}
        chances = {name: 0.6 if name in self._unseen else 0.05 for name in self._trial.names}
        chances |= {
            line.target: 1 for line in self._lines if line.target and line.target not in read
        }
        chosen = [name for name, chance in chances.items() if self._rng.random() < chance]
        return tuple(chosen or self._trial.names[-1:])


def generate(seed: int) -> Program:
    with warnings.catch_warnings():
        # PyTorch warns of what it is about to drop, and of what it does not define.
        warnings.simplefilter("error", UserWarning)
        torch.set_warn_always(True)
        try:
            return _Generator(seed).program()
        finally:
            torch.set_warn_always(False)
