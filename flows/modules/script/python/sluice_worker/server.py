"""Listens for the engine, serves its one channel, and then waits to be ended."""

from __future__ import annotations

import faulthandler
import os
import signal
import socket
from typing import NoReturn

from . import component, errors, lifetime, log, memory, wire
from .channel import Channel
from .runs import Runner
from .watchdog import Watchdog
from .wire import Json


def serve(socket_path: str) -> NoReturn:
    faulthandler.enable(2)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(socket_path)
    listener.listen()
    lifetime.end_with_engine(socket_path)
    os.write(1, b"ready\n")
    log.capture_output()
    memory.is_within_limit()
    os.register_at_fork(after_in_child=_leave_channel_to_parent)
    log.channel = Channel(listener.accept()[0])
    _Conversation(log.channel).serve()
    while True:
        signal.pause()


def _leave_channel_to_parent() -> None:
    if log.channel:
        log.channel.leave_to_parent()


class _Conversation:
    """The requests and runs of one channel."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._watchdog: Watchdog | None = None
        self._runner: Runner | None = None

    def serve(self) -> None:
        while frame := self._channel.begin_turn():
            if self._watchdog:
                self._watchdog.wake()
            if frame[0] == wire.RUN and self._runner:
                self._channel.end_turn(self._runner.run(frame))
            elif frame[0] == wire.REQUEST:
                self._channel.end_turn(self._reply_to(wire.Reader(frame, 1)))
            else:
                log.write(log.ERROR, f"the Python worker did not expect a frame of type {frame[0]}")
                break
        self._stop()
        self._channel.close()

    def _reply_to(self, fields: wire.Reader) -> bytes:
        request, payload = fields.json(), b""
        try:
            if request["op"] == "open" and not self._watchdog:
                reply = self._open(request)
            elif request["op"] == "call" and self._runner:
                reply, payload = self._runner.component.call(request, fields.blob())
            elif request["op"] == "check":
                reply = _check(request)
            elif request["op"] == "describe":
                from .nifi import discovery

                reply = discovery.describe(request["paths"], request["timeout_ms"])
            else:
                reply = {"error": f"the Python worker did not expect the request {request['op']}"}
        except BaseException as error:
            reply = {"error": errors.explain(error), "outage": isinstance(error, errors.Outage)}
        log.finish_lines()
        return wire.frame(wire.REPLY, wire.json_text(reply), wire.blob(payload))

    def _open(self, request: Json) -> Json:
        self._watchdog = Watchdog(self._channel, request["timeout_ms"] / 1000)
        self._watchdog.wake()
        opened = component.create(request["component"])
        opened.start()
        self._runner = Runner(opened, self._channel, self._watchdog)
        return {}

    def _stop(self) -> None:
        if self._watchdog:
            self._watchdog.close()
        if self._runner:
            try:
                self._runner.component.stop()
            except BaseException as error:
                log.write(log.ERROR, f"while it stopped: {errors.explain(error)}")
            log.finish_lines()


def _check(request: Json) -> Json:
    from . import isolation

    try:
        return isolation.ask(lambda: component.create(request["component"]).check(), request["timeout_ms"])
    except errors.Error as error:
        return {"problems": [{"message": str(error)}]}
