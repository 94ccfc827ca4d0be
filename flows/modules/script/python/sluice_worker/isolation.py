"""Answers a question about users' code in a child process, so that loading the code leaves nothing behind."""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import re
import signal
import warnings
from collections.abc import Callable
from typing import NoReturn

from . import errors, lifetime, log, memory
from .wire import Json


def ask(question: Callable[[], Json], timeout_ms: int) -> Json:
    """What `question` returns. If it throws, exits, crashes or takes too long, this throws an `Error`.

    The engine gives up after `timeout_ms` of silence. This does so a little sooner, since it can name the line.
    """
    timeout_seconds = timeout_ms * 0.0009
    log.show_life()
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        # The worker's other thread is blocked in a read, and holds no lock.
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        _answer(question, writing, timeout_seconds)
    os.close(writing)
    lifetime.cleanups.append(lambda: os.kill(child, signal.SIGKILL))
    with open(reading, "rb") as pipe:
        # Not to the end of the pipe if it can be helped, since the code may have left a process that holds it open.
        report = pipe.readline()
        if not report.startswith(b"{"):
            report += pipe.read()
    lifetime.cleanups.pop()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if not report.startswith(b"{"):
        raise errors.Error(_explain_end(report.decode("utf-8", "replace"), status))
    answer: Json = json.loads(report)
    if "error" in answer:
        raise errors.Error(answer["error"])
    return answer


def _answer(question: Callable[[], Json], pipe: int, timeout_seconds: float) -> NoReturn:
    try:
        faulthandler.enable(pipe)
        faulthandler.dump_traceback_later(timeout_seconds, exit=True, file=pipe)
        try:
            answer = json.dumps(question())
        except BaseException as error:
            memory.lift_limit()
            answer = json.dumps({"error": errors.explain(error)})
        log.finish_lines()
        with open(pipe, "w", encoding="ascii") as file:
            file.write(answer + "\n")
    finally:
        os._exit(0)


def _explain_end(stack: str, status: int) -> str:
    message = f"the script ended the interpreter with status {status} while it was loaded"
    if stack.startswith("Timeout"):
        message = "the script did not finish loading in time. If it needs longer, raise settings.workers.timeout"
    elif status < 0:
        with contextlib.suppress(ValueError):
            message = f"the script crashed the interpreter with {signal.Signals(-status).name} while it was loaded"
    libraries = (os.path.dirname(os.__file__), os.path.dirname(os.path.dirname(__file__)), "<frozen")
    for file, line in re.findall(r'File "(.*)", line (\d+)', stack):
        if not file.startswith(libraries) and "-packages/" not in file:
            return errors.at_line(file, int(line), message)
    return message
