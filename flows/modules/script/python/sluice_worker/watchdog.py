"""Ends the worker when users' code makes no progress or takes too much memory, and tells the engine where."""

from __future__ import annotations

import faulthandler
import os
import posix
import sys
import threading
import time
from typing import NoReturn

from . import errors, log, memory, wire
from .channel import Channel

_TICK_SECONDS = 0.05
_REARM_SECONDS = 0.5


class Watchdog:
    """A thread that looks at the main thread during the worker's turns, and sleeps while the worker is idle.

    C code that holds the interpreter's lock stops this thread too. For that case it keeps putting off a timer of
    `faulthandler`, which needs no lock, and which prints the stack to the standard error and exits.
    """

    def __init__(self, channel: Channel, timeout_seconds: float) -> None:
        #: Set this to restart the time limit.
        self.progressed = True
        #: The id of the input that is being worked on, or 0.
        self.input_id = 0
        self._channel = channel
        self._timeout_seconds = timeout_seconds
        self._lock = threading.Lock()
        self._awake = threading.Event()
        self._is_closed = False
        self._process_id = os.getpid()
        setattr(os, "_exit", self._exit)
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def wake(self) -> None:
        """Call this at the start of each turn."""
        with self._lock:
            self.progressed = True
            if not self._awake.is_set():
                self._arm()
                self._awake.set()

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            faulthandler.cancel_dump_traceback_later()
            self._awake.set()

    def die_of(self, error: BaseException) -> NoReturn:
        memory.lift_limit()
        log.finish_lines()
        self._die(self.input_id, errors.explain(error))

    def _exit(self, status: int) -> NoReturn:
        """Stands in for `os._exit`, so the worker's own code calls `posix._exit`."""
        if os.getpid() == self._process_id and self._channel.has_turn:
            log.finish_lines()
            self._die(self.input_id, errors.at_frame(sys._getframe(), f"the script called os._exit({status})"))
        posix._exit(status)

    def _watch(self) -> None:
        last_progress = last_armed = time.monotonic()
        while self._awake.wait():
            time.sleep(_TICK_SECONDS)
            now = time.monotonic()
            with self._lock:
                if self._is_closed:
                    return
                if not self._channel.has_turn and not self.progressed:
                    faulthandler.cancel_dump_traceback_later()
                    self._awake.clear()
                    continue
                if now - last_armed > _REARM_SECONDS:
                    last_armed = now
                    self._arm()
            input_id = self.input_id
            if self.progressed:
                self.progressed = False
                last_progress = now
                # The engine gives up on a worker that is silent for much longer than the time limit.
                if now - self._channel.last_sent > 1 and not self._channel.is_calling:
                    log.show_life()
            elif self._channel.is_calling:
                last_progress += _TICK_SECONDS
            elif now - last_progress > self._timeout_seconds:
                self._interrupt(input_id, f"the script made no progress for {self._timeout_seconds:g} s. "
                                "If it needs longer, raise settings.workers.timeout")
            if not memory.is_within_limit():
                self._interrupt(input_id, f"the script ran out of memory: it took more than {memory.LIMIT >> 20} MiB. "
                                "Use less, or raise settings.workers.memory")

    def _arm(self) -> None:
        faulthandler.dump_traceback_later(self._timeout_seconds + 2 * _REARM_SECONDS, exit=True, file=2)

    def _interrupt(self, input_id: int, message: str) -> None:
        memory.lift_limit()
        message = errors.at_frame(sys._current_frames().get(threading.main_thread().ident or 0), message)
        # The main thread may have gone on to the next input meanwhile.
        if self._channel.has_turn and input_id == self.input_id:
            self._die(input_id, message)

    def _die(self, input_id: int, message: str) -> NoReturn:
        self._channel.exit_with(wire.frame(wire.DYING, wire.ids([input_id] if input_id else []), wire.message(message)))
