"""The exceptions and the warning. Their messages are the command's."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from manychain import Fit, Sweep


class Error(Exception):
    """Something could not be read, compiled or run. `line` is the line of Stan at fault, if there is one."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message, line)
        self.message = message
        self.line = line

    def __str__(self) -> str:
        return self.message


class ProgramError(Error):
    """The program is not valid Stan, or fails when it runs."""


class UnsupportedError(Error):
    """The program is valid Stan that manychain cannot run, or cannot run on the device that was asked for."""


class DataError(Error, ValueError):
    """The data, the initial values or a file does not fit the program, or cannot be read or written."""


class DeviceError(Error):
    """The device cannot be opened, or failed."""


class UsageError(Error, ValueError):
    """An argument makes no sense."""


class UnknownVariableError(UsageError, KeyError):
    """A fit has no variable or element of that name."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a fit or a sweep. `result` has the draws or the settings so far."""

    def __init__(self, result: Fit | Sweep) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return "what was finished is in this exception's `result`"


class UntrustedWarning(UserWarning):
    """A result failed its checks. The command exits with status 3 for the same reasons."""
