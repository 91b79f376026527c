"""Runs a program line by line in eager PyTorch, and rejects each line on which a correct
implementation could fail the judge. So every mismatch that remains is a fault."""

import zlib
from dataclasses import replace
from itertools import chain
from types import SimpleNamespace

import numpy as np
import torch
from comparison import difference
from tensors import to_real_array

from random_programs.program import GLOBALS, Line, Program, Source
from random_programs.rounding import OtherRounding, Unsound, memory_of

_MOST_ELEMENTS = 600
_MOST_AXES = 8
_LARGEST_FLOAT = 1e4
# The direction of the rounding errors, and which errors. The first is eager PyTorch itself.
_ROUNDINGS = ((0, 0), (1, 0), (-1, 0), (1, 7919), (-1, 7919))
_REJECTIONS = (AssertionError, IndexError, RuntimeError, TypeError, UserWarning, ValueError)


class _World:
    """The variables at one size, under one way of rounding."""

    def __init__(self, size: int, direction: int, seed: int) -> None:
        self.size, self.direction, self.seed = size, direction, seed
        self.scope = GLOBALS | {"self": SimpleNamespace()}
        self.read_only: set[int] = set()

    def __getitem__(self, name: str) -> torch.Tensor:
        owner, _, member = name.rpartition(".")
        return getattr(self.scope[owner], member) if owner else self.scope[member]

    def add(self, source: Source) -> None:
        owner, _, member = source.name.rpartition(".")
        value = source.values[self.size].clone()
        (vars(self.scope[owner]) if owner else self.scope)[member] = value
        if not source.is_writable:
            self.read_only.add(memory_of(value))


def _check_range(value: torch.Tensor) -> None:
    if not isinstance(value, torch.Tensor):
        raise Unsound("no tensor")
    if value.numel() > _MOST_ELEMENTS or value.dim() > _MOST_AXES:
        raise Unsound("too large a tensor")
    is_rounded = value.is_floating_point() or value.is_complex()
    if is_rounded and not (value.abs() < _LARGEST_FLOAT).all():
        raise Unsound("too large a number")


class Trial:
    def __init__(self, sizes: int, in_double: bool) -> None:
        self.sizes = sizes
        self._in_double = in_double
        self._worlds = [[_World(size, *way) for way in _ROUNDINGS] for size in range(sizes)]
        self.names: list[str] = []
        # The variables whose elements the last line wrote to, or may have.
        self.changed: list[str] = []

    def values(self, name: str) -> tuple[torch.Tensor, ...]:
        """At each size."""
        return tuple(worlds[0][name] for worlds in self._worlds)

    def add(self, source: Source) -> None:
        for worlds in self._worlds:
            for world in worlds:
                world.add(source)
        if source.name not in self.names:
            self.names.append(source.name)

    def remove(self, source: Source) -> None:
        self.names.remove(source.name)
        for worlds in self._worlds:
            for world in worlds:
                world.read_only.discard(memory_of(world[source.name]))

    def run(self, line: Line) -> bool:
        """Whether the line is sound. If not, it leaves no trace."""
        modes: list[OtherRounding] = []
        try:
            *others, self.changed = [self._run_at(worlds, line, modes) for worlds in self._worlds]
            if any(
                name not in each and all(value.numel() for value in self.values(name))
                for name in {*self.changed, *chain(*others)}
                for each in (self.changed, *others)
            ):
                raise Unsound("a write whose reach depends on a size")
            names = [*self.names, *filter(None, [line.target])]
            if any(len({value.dim() for value in self.values(name)}) > 1 for name in names):
                raise Unsound("a rank that depends on a size")
        except (Unsound, *_REJECTIONS):
            for mode in modes:
                mode.take_back()
            return False
        if line.target and line.target not in self.names:
            self.names.append(line.target)
        return True

    def _run_at(self, worlds: list[_World], line: Line, modes: list[OtherRounding]) -> list[str]:
        code = compile(str(line), "<line>", "exec")

        def execute(world: _World) -> OtherRounding:
            seed = zlib.crc32(str(line).encode()) + world.seed
            modes.append(OtherRounding(world.direction, seed, world.read_only))
            with modes[-1]:
                exec(code, world.scope)
            return modes[-1]

        eager, *others = worlds
        written = {memory_of(tensor) for tensor in execute(eager).written}
        changed = [name for name in self.names if memory_of(eager[name]) in written]
        expected = {}
        for name in [*changed, *filter(None, [line.target])]:
            _check_range(eager[name])
            expected[name] = to_real_array(eager[name])
        for world in others:
            execute(world)
            for name, want in expected.items():
                if torch.equal(world[name], eager[name]):
                    continue
                if why := difference(to_real_array(world[name]), want, double=self._in_double):
                    raise Unsound(f"another rounding gives another result: {why}")
        return changed

    def run_call(self, program: Program) -> bool:
        """Whether a whole call is sound. Buffers are as earlier calls left them."""
        for source in program.sources:
            if source.role == "input" or source.name not in self.names:
                self.add(source)
        return all(self.run(line) for line in program.lines)

    def run_next_call(self, program: Program, size: int) -> bool:
        """As that, for a call at this size that follows those at the first size."""
        del self._worlds[1:]
        for world in self._worlds[0]:
            world.size = size
        return self.run_call(program)

    def spreads(self, names: tuple[str, ...]) -> tuple[list[torch.Tensor], ...]:
        """At each size and for each name, how far the other roundings have moved each element."""

        def spread(name: str, eager: _World, *others: _World) -> torch.Tensor:
            want = to_real_array(eager[name]).astype(float)
            errors = [abs(to_real_array(world[name]).astype(float) - want) for world in others]
            return torch.as_tensor(np.max(errors, axis=0))

        return tuple([spread(name, *worlds) for name in names] for worlds in self._worlds)


def if_sound(program: Program) -> Program | None:
    """The program with its spreads measured anew, if all of its calls are sound."""
    floats = {s.values[0].dtype for s in program.inputs if s.values[0].is_floating_point()}
    trial = Trial(len(program.calls), in_double=floats == {torch.float64})
    if not trial.run_call(program):
        return None
    program = replace(program, spreads=trial.spreads(program.outputs))
    return program if all(trial.run_next_call(program, i) for i in program.later_calls) else None
