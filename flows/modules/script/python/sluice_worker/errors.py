"""The worker's exceptions, and the message that names the line of users' code behind any exception."""

from __future__ import annotations

import os
from types import FrameType

#: The names under which users' own code was compiled. Libraries are not among them.
user_files: set[str] = set()


class Error(Exception):
    """A failure whose message is complete without the name of a class."""


class Outage(Exception):
    """A failure for which no flowfile is to blame. The engine keeps the queue, and tries again later."""


#: What a component must let pass, where it catches the exceptions of users' code to fail a flowfile.
NOT_THE_FLOWFILES = (Outage, MemoryError)


def at_line(file: str, line: int | None, message: str) -> str:
    """`line 3: message (in file.py)`. Code that is in the flow has a name such as `<script>`, which is left out."""
    suffix = "" if file.startswith("<") else f" (in {os.path.basename(file)})"
    return (f"line {line}: " if line else "") + message + suffix


def at_frame(frame: FrameType | None, message: str) -> str:
    """`message`, with the innermost line of users' code on a stack."""
    while frame is not None:
        if frame.f_code.co_filename in user_files:
            return at_line(frame.f_code.co_filename, frame.f_lineno, message)
        frame = frame.f_back
    return message


def explain(error: BaseException, message: str | None = None) -> str:
    """What `error` says, or else `message`, with the innermost line of users' code that it passed through."""
    if isinstance(error, SyntaxError) and error.filename in user_files:
        return at_line(error.filename, error.lineno, message or f"{type(error).__name__}: {error.msg}")
    message = message or _summary(error)
    located = message
    entry = error.__traceback__
    while entry is not None:
        if entry.tb_frame.f_code.co_filename in user_files:
            located = at_line(entry.tb_frame.f_code.co_filename, entry.tb_lineno, message)
        entry = entry.tb_next
    return located


def _summary(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"the script called sys.exit({'' if error.code is None else repr(error.code)})"
    if isinstance(error, MemoryError):
        return "the script ran out of memory. Use less, or raise settings.workers.memory"
    try:
        text = str(error)
    except Exception:
        text = ""
    if isinstance(error, (Error, Outage)):
        return text
    return type(error).__name__ + (f": {text}" if text else "")
