"""Triggers an open component for the inputs of each run."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from struct import Struct
from time import monotonic

from . import errors, log, wire
from .channel import Channel
from .component import Component
from .flowfile import ContentSource, FlowFile, read_inputs
from .session import Session
from .watchdog import Watchdog

_RUN_HEADER = Struct("<BQQBIQI")
_REPORT_TAKEN, _WITHOUT_INPUT, _NO_STATE = 1, 2, 8
_YIELDED = 2
_MAX_BUFFER_SECONDS = 0.02


class Runner:
    def __init__(self, component: Component, channel: Channel, watchdog: Watchdog) -> None:
        self.component = component
        self._channel = channel
        self._watchdog = watchdog
        self._session = Session(channel, watchdog)
        self._source = ContentSource(channel, watchdog)
        self._is_prepared = False

    def run(self, frame: bytes) -> bytes:
        """Does a run, and returns its `end`."""
        _, _, _, flags, most_triggers, room, milliseconds = _RUN_HEADER.unpack_from(frame)
        fields = wire.Reader(frame, _RUN_HEADER.size)
        session = self._session
        if fields.u8():
            session.committed_state = fields.text_map()
        if flags & _NO_STATE:
            session.committed_state = None
        elif session.committed_state is None:
            session.committed_state = {}
        session.has_yielded = False
        session.sent.clear()
        session.most_sent = 0

        inputs: Iterable[FlowFile | None] = read_inputs(fields, self._source)
        if flags & _WITHOUT_INPUT:
            inputs = itertools.chain(inputs, itertools.repeat(None))
        if most_triggers and self._prepare():
            self._trigger(itertools.islice(inputs, most_triggers), bool(flags & _REPORT_TAKEN), room,
                          monotonic() + milliseconds / 1000)
        log.finish_lines()
        return wire.frame(wire.END, bytes([_YIELDED if session.has_yielded else 0]), wire.EMPTY, wire.EMPTY,
                          wire.texts(session.evaluated))

    def _prepare(self) -> bool:
        if not self._is_prepared:
            try:
                self.component.prepare(self._session)
                self._session.commit(0)
                self._is_prepared = True
            except BaseException as error:
                self._fault(0, error, is_outage=True)
        return self._is_prepared

    def _trigger(self, inputs: Iterable[FlowFile | None], reports_taken: bool, room: int, deadline: float) -> None:
        channel, watchdog, session, trigger = self._channel, self._watchdog, self._session, self.component.trigger
        for flowfile in inputs:
            watchdog.progressed = True
            watchdog.input_id = input_id = 0 if flowfile is None else flowfile.id
            try:
                if reports_taken and input_id:
                    channel.send(wire.frame(wire.TAKEN, wire.ids([input_id])))
                trigger(session, flowfile)
                if not session.commit(input_id):
                    return
            except BaseException as error:
                is_outage = isinstance(error, errors.Outage)
                self._fault(input_id, error, is_outage)
                if is_outage or not input_id:
                    return
            now = monotonic()
            if now >= deadline or session.most_sent >= room or session.has_yielded or not channel.has_turn:
                return
            if now - channel.last_sent > _MAX_BUFFER_SECONDS:
                channel.flush()

    def _fault(self, input_id: int, error: BaseException, is_outage: bool) -> None:
        if isinstance(error, (SystemExit, MemoryError)):
            self._watchdog.die_of(error)
        self._session.roll_back()
        self._watchdog.input_id = 0
        self._channel.pending.append(wire.frame(wire.FAULT, wire.ids([input_id] if input_id else []),
                                                wire.message(errors.explain(error)), bytes([is_outage])))
