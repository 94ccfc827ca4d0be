"""Ends the worker when its standard input ends, which it does when the engine is gone."""

from __future__ import annotations

import contextlib
import fcntl
import os
import posix
import signal
import threading
from collections.abc import Callable

#: What to undo at the exit, last first.
cleanups: list[Callable[[], object]] = []


def end_with_engine(socket_path: str) -> None:
    """Also gives users' code an empty standard input."""
    path = os.path.abspath(socket_path)
    cleanups.extend([lambda: os.rmdir(os.path.dirname(path)), lambda: os.unlink(path)])

    lifeline = os.dup(0)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    threading.Thread(target=_wait_for_end, args=(lifeline,), name="lifetime", daemon=True).start()
    with contextlib.suppress(ImportError, AttributeError, OSError):
        _set_alarm_at_end(lifeline)
    # Ctrl-C is for the engine, which first lets the work in hand finish.
    signal.signal(signal.SIGINT, lambda *_: None)


def _wait_for_end(lifeline: int) -> None:
    try:
        while os.read(lifeline, 4096):
            pass
        for cleanup in reversed(cleanups):
            with contextlib.suppress(OSError):
                cleanup()
    finally:
        posix._exit(0)


def _set_alarm_at_end(lifeline: int) -> None:
    """Ends the process a second after its input, even if C code holds the interpreter's lock and no thread can run.

    The kernel sends SIGHUP, which is signal 1, when the pipe closes. Its handler is the C library's `alarm`, which is
    thus called as `alarm(1)`.
    """
    import ctypes

    libc = ctypes.CDLL(None)
    libc.signal(int(signal.SIGHUP), libc.alarm)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP, signal.SIGALRM])
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGHUP)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, fcntl.fcntl(lifeline, fcntl.F_GETFL) | os.O_ASYNC)
