"""One connection to the engine."""

from __future__ import annotations

import os
import posix
import socket
import threading
import time
from collections import deque
from typing import NoReturn

from . import wire
from .errors import Error, Outage


class Call:
    """A call that has been sent."""

    answer: bytes | None = None


class Channel:
    """Frames are sent whole and in order, and any thread may send or call.

    The engine listens only between a request or a run and the frame that ends it. That is the worker's *turn*.
    """

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._incoming = connection.makefile("rb", buffering=1 << 16)
        self._lock = threading.RLock()
        #: Frames that the next flush sends. Append whole frames only.
        self.pending: list[bytes] = []
        self._unanswered: deque[Call] = deque()
        self.has_turn = False
        #: Whether a call waits for its answer.
        self.is_calling = False
        self.last_sent = time.monotonic()

    def begin_turn(self) -> bytes | None:
        """Waits for a request or a run. None means that the engine has closed the channel."""
        frame = self._receive()
        self.has_turn = frame is not None
        self.last_sent = time.monotonic()
        return frame

    def end_turn(self, frame: bytes) -> None:
        with self._lock:
            if self._unanswered:
                self._await(self._unanswered[-1])
            self.pending.append(frame)
            self.flush()
            self.has_turn = False

    def offer(self, frame: bytes, at_once: bool) -> bool:
        """Sends a frame if this is the worker's turn, and says whether it is."""
        if not self.has_turn:
            return False
        with self._lock:
            if self.has_turn:
                self.pending.append(frame)
                if at_once or len(self.pending) > 4096:
                    self.flush()
            return self.has_turn

    def send(self, frame: bytes) -> None:
        if not self.offer(frame, at_once=True):
            raise Outage("the engine can be reached only while the processor is triggered")

    def flush(self) -> None:
        with self._lock:
            # A finalizer may log in the middle of a call.
            if self.is_calling or not self.pending:
                return
            frames = self.pending[:]
            del self.pending[:len(frames)]
            try:
                self._socket.sendall(b"".join(frames))
            except OSError:
                self.has_turn = False
            self.last_sent = time.monotonic()

    def call(self, frame: bytes) -> wire.Reader:
        """Returns the fields of the answer. A refusal is an `Error` or an `Outage`."""
        return self.finish_call(self.begin_call(frame))

    def begin_call(self, frame: bytes) -> Call:
        """Sends a call, on which the engine works while the caller does something else."""
        with self._lock:
            self.send(frame)
            self._unanswered.append(Call())
            return self._unanswered[-1]

    def finish_call(self, call: Call) -> wire.Reader:
        """Waits for the answer, and treats it as `call` does."""
        self._await(call)
        if call.answer is None:
            raise Outage("the engine has closed the connection")
        fields = wire.Reader(call.answer, 1)
        if call.answer[0] == wire.REFUSAL:
            raise (Outage if fields.u8() else Error)(fields.text())
        return fields

    def _await(self, call: Call) -> None:
        with self._lock:
            self.is_calling = True
            try:
                while call in self._unanswered:
                    answer = self._unanswered.popleft().answer = self._receive()
                    if answer is None:
                        self.has_turn = False
            finally:
                self.is_calling = False
                self.last_sent = time.monotonic()

    def exit_with(self, frame: bytes) -> NoReturn:
        """Sends what is pending and then `frame`, and ends the process before another thread can send more."""
        self._lock.acquire(timeout=1)
        try:
            self._socket.sendall(b"".join(self.pending) + frame)
        finally:
            posix._exit(1)

    def leave_to_parent(self) -> None:
        """For a forked child, which must neither send nor keep the connection open."""
        self.has_turn = False
        descriptor = self._socket.detach()
        if descriptor >= 0:
            os.close(descriptor)

    def close(self) -> None:
        self.has_turn = False
        self._incoming.close()
        self._socket.close()

    def _receive(self) -> bytes | None:
        try:
            size = int.from_bytes(self._incoming.read(4), "little")
            frame = self._incoming.read(size)
        except OSError:
            return None
        return frame if 0 < size == len(frame) else None
