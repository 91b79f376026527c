"""Cuts a program down for as long as it still fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import torch

from random_programs.program import Program, Source
from random_programs.trial import Trial, if_sound


def _first_values(program: Program) -> dict[str, tuple[torch.Tensor, ...]]:
    """Each variable as its line made it."""
    trial = Trial(len(program.calls), in_double=False)
    for source in program.sources:
        trial.add(source)
    values = {}
    for line in program.lines:
        if trial.run(line) and line.target:
            made = trial.values(line.target)
            values[line.target] = tuple(
                v.clone(memory_format=torch.contiguous_format) for v in made
            )
    return values


def _tidied(program: Program) -> Program:
    used = {*program.outputs, *(name for line in program.lines for name in line.operands)}
    sources = [source for source in program.sources if source.name in used]
    if not any(source.role == "input" for source in sources):
        sources.append(program.inputs[0])
    sizes = min(len(source.values) for source in sources)
    program = replace(program, sources=tuple(replace(s, values=s.values[:sizes]) for s in sources))
    later = tuple(size if size < len(program.calls) else 0 for size in program.later_calls)
    return replace(program, later_calls=later)


def _without_lines(program: Program, start: int, count: int, values: dict) -> Program:
    """What those lines made becomes an input, and what only they read becomes an output."""
    dropped = program.lines[start : start + count]
    lines = program.lines[:start] + program.lines[start + count :]
    inputs = [Source(line.target, "input", values[line.target]) for line in dropped if line.target]
    gone = {source.name for source in inputs}
    read = {name for line in lines for name in line.operands}
    outputs = [name for name in program.outputs if name not in gone or name in read]
    outputs += [line.target for line in lines if line.target and line.target not in read]
    outputs = list(dict.fromkeys(outputs)) or [program.inputs[0].name]
    return replace(
        program, sources=(*program.sources, *inputs), lines=lines, outputs=tuple(outputs)
    )


def _simpler_forms(program: Program) -> Iterator[Program]:
    if program.later_calls:
        yield replace(program, later_calls=program.later_calls[:-1])
    if len(program.calls) > 1:
        static = (replace(source, values=source.values[:1]) for source in program.sources)
        yield replace(program, sources=tuple(static))
    for name in program.outputs if len(program.outputs) > 1 else ():
        yield replace(program, outputs=tuple(other for other in program.outputs if other != name))


def shrink(program: Program, fails: Callable[[Program], bool]) -> Program:
    """Every program on the way is sound, so the last one shows a fault as the first did."""
    program = replace(program, nodes=None)
    values = _first_values(program)

    def adopt(candidate: Program) -> bool:
        nonlocal program
        candidate = if_sound(_tidied(candidate))
        if is_better := candidate is not None and fails(candidate):
            program = candidate
        return is_better

    count = len(program.lines)
    while count > 1:
        count = (count + 1) // 2
        for start in reversed(range(0, len(program.lines), count)):
            adopt(_without_lines(program, start, count, values))
    while any(map(adopt, _simpler_forms(program))):
        pass
    return program
