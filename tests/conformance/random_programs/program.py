"""A random program: its tensors, its lines of Python, and the module that they make."""

import re
from dataclasses import dataclass

import torch
from subject import Subject
from torch.export import Dim

from random_programs.quantisers import QUANTISERS

LARGEST_SIZE = 12
NODES = range(10, 51)
GLOBALS = {"torch": torch, "F": torch.nn.functional, "inf": torch.inf} | QUANTISERS

_NAME = re.compile(r"(?:self\.)?\b[a-z]\d+\b")
_DECLARATIONS = {
    "buffer": "torch.nn.Buffer({})",
    "parameter": "torch.nn.Parameter({}, requires_grad=False)",
    "constant": "{}",
}


@dataclass(frozen=True, eq=False)
class Source:
    """A tensor that the program starts with."""

    name: str
    role: str  # input, buffer, parameter or constant
    # One for each size at which the program runs.
    values: tuple[torch.Tensor, ...]

    @property
    def is_writable(self) -> bool:
        return self.role in ("input", "buffer")

    @property
    def dynamic_axes(self) -> list[int]:
        first, last = self.values[0].shape, self.values[-1].shape
        return [axis for axis in range(len(first)) if first[axis] != last[axis]]


@dataclass(frozen=True)
class Line:
    code: str
    # The variable that takes the value of `code`, unless that is a statement.
    target: str | None = None

    def __str__(self) -> str:
        return f"{self.target} = {self.code}" if self.target else self.code

    @property
    def operands(self) -> list[str]:
        return _NAME.findall(self.code)


def _spell(tensor: torch.Tensor) -> str:
    if not tensor.is_contiguous():
        return f"{_spell(tensor.mT.contiguous())}.mT"
    if tensor.numel() == 0:
        return f"torch.zeros({list(tensor.shape)}, dtype={tensor.dtype})"
    exact = str(tensor.tolist())
    short = re.sub(r"\d+\.\d{5,}(e-?\d+)?", lambda number: f"{float(number[0]):.4}", exact)
    is_same = torch.equal(torch.tensor(eval(short), dtype=tensor.dtype), tensor)
    return f"torch.tensor({short if is_same else exact}, dtype={tensor.dtype})"


@dataclass(frozen=True)
class Program:
    sources: tuple[Source, ...]
    lines: tuple[Line, ...]
    outputs: tuple[str, ...]
    # The calls that follow the first on one loaded model, by their places in `calls`.
    later_calls: tuple[int, ...] = ()
    # For each call and each output, how far other roundings move each element.
    spreads: tuple[list[torch.Tensor], ...] = ()
    # The numbers of nodes at which it counts.
    nodes: range | None = NODES

    @property
    def inputs(self) -> list[Source]:
        return [source for source in self.sources if source.role == "input"]

    @property
    def calls(self) -> list[tuple[torch.Tensor, ...]]:
        calls = list(zip(*(source.values for source in self.inputs), strict=True))
        return calls if any(source.dynamic_axes for source in self.inputs) else calls[:1]

    def _class_text(self) -> str:
        members = [
            f"{source.name} = {_DECLARATIONS[source.role].format(_spell(source.values[0]))}"
            for source in self.sources
            if source.role != "input"
        ]
        parameters = ", ".join(["self", *(source.name for source in self.inputs)])
        body = [*map(str, self.lines), f"return ({', '.join(self.outputs)},)"]
        methods = {"__init__(self)": ["super().__init__()", *members]} if members else {}
        methods[f"forward({parameters})"] = body
        return "class Model(torch.nn.Module):\n" + "\n".join(
            f"    def {head}:\n" + "".join(f"        {line}\n" for line in lines)
            for head, lines in methods.items()
        )

    def __str__(self) -> str:
        """Python that makes the module and its arguments."""
        names = ("args", "second_args", "third_args")
        calls = [
            f"{name} = ({', '.join(map(_spell, call))},)\n"
            for name, call in zip(names, self.calls, strict=False)
        ]
        return f"{self._class_text()}\n{''.join(calls)}"

    def subject(self) -> Subject:
        scope = dict(GLOBALS)
        exec(self._class_text(), scope)
        args, *others = self.calls
        shapes = tuple(
            {axis: Dim.AUTO(max=LARGEST_SIZE) for axis in source.dynamic_axes}
            for source in self.inputs
        )
        return Subject(
            scope["Model"](),
            args,
            dynamic_shapes=shapes if others else None,
            other_args=others,
            may_freeze_sizes=True,
            checks_state=True,
            later_calls=self.later_calls,
            spreads=self.spreads,
            nodes=self.nodes,
        )
