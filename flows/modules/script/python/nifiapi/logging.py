"""A processor's `self.logger`."""

from __future__ import annotations

from enum import Enum

from sluice_worker import errors, log


class LogLevel(Enum):
    TRACE = 1
    DEBUG = 2
    INFO = 3
    WARN = 4
    ERROR = 5


class Logger:
    """Writes to the engine's log. Warnings and errors also become bulletins.

    Each `{}` in a message is replaced by the next argument. An exception after the last of those is appended.
    """

    def trace(self, message: object, *arguments: object) -> None:
        log.write(log.TRACE, _format(message, arguments))

    def debug(self, message: object, *arguments: object) -> None:
        log.write(log.DEBUG, _format(message, arguments))

    def info(self, message: object, *arguments: object) -> None:
        log.write(log.INFO, _format(message, arguments))

    def warn(self, message: object, *arguments: object) -> None:
        log.write(log.WARNING, _format(message, arguments))

    def error(self, message: object, *arguments: object) -> None:
        log.write(log.ERROR, _format(message, arguments))

    warning = warn

    def isInfoEnabled(self) -> bool:
        """True for every level, since it is the engine that drops what is below its own."""
        return True

    isTraceEnabled = isDebugEnabled = isWarnEnabled = isErrorEnabled = isInfoEnabled


def _format(message: object, arguments: tuple[object, ...]) -> str:
    if not arguments:
        return str(message)
    first, *rest = str(message).split("{}", len(arguments))
    text = first + "".join(f"{argument}{part}" for argument, part in zip(arguments, rest))
    if len(rest) < len(arguments) and isinstance(arguments[-1], BaseException):
        text += f": {errors.explain(arguments[-1])}"
    return text
