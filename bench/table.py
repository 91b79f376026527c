"""A Markdown table of positive figures, printed row by row as they are measured."""

import statistics


class Table:
    def __init__(self, columns: dict[str, str]) -> None:
        """`columns` maps each heading to the format of its figures."""
        self._columns = columns
        self._rows: list[tuple[float, ...]] = []
        self._line("Model", list(columns))
        self._line("-" * 20, ["-" * (len(heading) - 1) + ":" for heading in columns])

    def add(self, name: str, *figures: float) -> None:
        self._rows.append(figures)
        self._figures(name, figures)

    def add_geometric_mean(self) -> None:
        columns = zip(*self._rows, strict=True)
        self._figures("Geometric mean", tuple(map(statistics.geometric_mean, columns)))

    def _figures(self, name: str, figures: tuple[float, ...]) -> None:
        formats = self._columns.values()
        self._line(name, [format(x, spec) for x, spec in zip(figures, formats, strict=True)])

    def _line(self, name: str, cells: list[str]) -> None:
        padded = [c.rjust(len(heading)) for c, heading in zip(cells, self._columns, strict=True)]
        print(f"| {name:20} | {' | '.join(padded)} |", flush=True)
