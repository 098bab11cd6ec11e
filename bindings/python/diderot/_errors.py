"""The exceptions, one for each status of the C interface."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """An error, warning or note about a program's source. `line` and `column` count from 1."""

    severity: str
    line: int
    column: int
    message: str
    text: str


class Error(Exception):
    """The base of all that Diderot raises."""

    __module__ = "diderot"


class ArgumentError(Error, ValueError):
    """A bad argument or option."""

    __module__ = "diderot"


class CompileError(Error):
    """The program is wrong. `diagnostics` has the message's parts as data."""

    __module__ = "diderot"
    diagnostics: tuple[Diagnostic, ...] = ()

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback, since the mistake is not in Python code."""
        return [str(self)]


class InputError(Error, ValueError):
    """An input is unknown, unset or unsuitable."""

    __module__ = "diderot"


class FileError(Error, OSError):
    """A file cannot be read or written, or is damaged."""

    __module__ = "diderot"


class StateError(Error):
    """The call does not suit the world's state."""

    __module__ = "diderot"


class RunError(Error):
    """The program failed while running."""

    __module__ = "diderot"


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out, or the option `memory_limit` allows no more."""

    __module__ = "diderot"


class OutOfTimeError(Error, TimeoutError):
    """The option `time_limit` stopped the call."""

    __module__ = "diderot"


class Cancelled(Error):
    """`World.cancel` stopped the run."""

    __module__ = "diderot"


class ProgramWarning(UserWarning):
    """A doubt about a program or its run, such as a probe outside its image."""

    __module__ = "diderot"


ERRORS_BY_STATUS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: CompileError,
    3: InputError,
    4: FileError,
    5: StateError,
    6: RunError,
    7: OutOfMemoryError,
    8: Cancelled,
    9: OutOfTimeError,
}
