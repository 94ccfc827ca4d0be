"""Brings what users' code prints or logs to the engine's log."""

from __future__ import annotations

import io
import logging
import os
import sys
from typing import Any

from . import wire
from .channel import Channel

TRACE, DEBUG, INFO, WARNING, ERROR = range(5)

_MAX_LINE_BYTES = 16384

#: The channel that is being served.
channel: Channel | None = None


def write(level: int, message: str) -> None:
    # What was printed just before a crash explains it, so that is not held back.
    frame = wire.frame(wire.LOG, bytes([level]), wire.message(message))
    if not (channel and channel.offer(frame, at_once=level >= INFO)) and level >= INFO:
        os.write(1 if level == INFO else 2, message.encode("utf-8", "replace") + b"\n")


def show_life() -> None:
    """Keeps the engine from giving up on a worker that has nothing else to send."""
    if channel:
        channel.offer(wire.frame(wire.LOG, bytes([TRACE]), wire.message("the script is still at work")), at_once=True)


class _LineSink(io.RawIOBase):
    """Makes a message of each line."""

    def __init__(self, level: int, descriptor: int) -> None:
        self._level = level
        self._descriptor = descriptor
        self._unfinished = b""

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def write(self, data: Any) -> int:
        added = bytes(data)
        *lines, self._unfinished = (self._unfinished + added).split(b"\n")
        for line in lines:
            self._emit(line)
        if len(self._unfinished) > _MAX_LINE_BYTES:
            self.finish_line()
        return len(added)

    def finish_line(self) -> None:
        line, self._unfinished = self._unfinished, b""
        self._emit(line)

    def _emit(self, line: bytes) -> None:
        if line.strip():
            write(self._level, line.decode("utf-8", "replace").rstrip())


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            write(min(record.levelno // 10, ERROR), self.format(record))
        except Exception:
            self.handleError(record)


_sinks = (_LineSink(INFO, 1), _LineSink(WARNING, 2))


def capture_output() -> None:
    sys.stdout, sys.stderr = (_as_text(sink) for sink in _sinks)
    logging.basicConfig(level=logging.INFO, format="%(message)s", handlers=[_Handler()], force=True)


def finish_lines() -> None:
    """Logs what was printed without a line break."""
    for sink in _sinks:
        sink.finish_line()


def _as_text(sink: Any) -> io.TextIOWrapper:
    return io.TextIOWrapper(sink, encoding="utf-8", errors="backslashreplace", write_through=True)
