"""What pt2c raises. Each class stands for an exit code of the command."""

from collections.abc import Iterable

from pt2c.results import Diagnostic


class Error(Exception):
    """Wrong usage, an unreadable archive, or an output that cannot be written."""

    def __init__(
        self, message: str, help: str = "", diagnostics: Iterable[Diagnostic] = ()
    ) -> None:
        super().__init__(message)
        self.message = message
        self.help = help
        """What to do about it. May be empty."""
        self.diagnostics = tuple(diagnostics)

    def __str__(self) -> str:
        head = f"{self.message}\n  = help: {self.help}" if self.help else self.message
        return "\n\n".join([head, *map(str, self.diagnostics)])


class DoesNotFitError(Error):
    """The archive was read, and the model does not fit the target. `diagnostics` says why."""


class InternalError(Error):
    """A bug in pt2c."""


class ConversionWarning(UserWarning):
    """Something that the caller of `export` should know about the model that it wrote."""
