"""What a trigger can do: send flowfiles, write content, keep state, and ask the engine."""

from __future__ import annotations

import io
import itertools
from collections.abc import Collection, Mapping
from struct import Struct
from typing import TYPE_CHECKING, Any, Union

from . import wire
from .channel import Call, Channel
from .errors import Error
from .flowfile import FlowFile
from .watchdog import Watchdog
from .wire import ABSENT, EMPTY, Json, u32

if TYPE_CHECKING:
    from .component import Property

_INPUT_ITSELF, _NEW = 0, 1
_RELATIONSHIP, _REMOVED, _FAILED = b"\0", b"\1", b"\4"
_NOT_PENALIZED = b"\0"

# Larger content is stored in chunks, and is not held until the commit.
_MAX_INLINE_BYTES = 64 << 10

_OUTPUT_HEADER = Struct("<IBBIQ")
_RANGE = Struct("<QQQ")
_ONE_INLINE_PIECE = u32(1) + wire.u64(0)
_PLAIN_COMMIT = wire.frame(wire.COMMIT, ABSENT, EMPTY, EMPTY)


class ContentWriter(io.RawIOBase):
    """New content of any size, as a binary file that holds about 1 MiB in memory. It lasts as long as its trigger."""

    def __init__(self, session: Session) -> None:
        self.size = 0
        self._session = session
        self._pieces: list[bytes] = []
        self._buffer = bytearray()

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.size

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        self.size += len(view)
        rest = view
        while len(self._buffer) + len(rest) >= wire.MAX_CHUNK_BYTES:
            room = wire.MAX_CHUNK_BYTES - len(self._buffer)
            self._buffer += rest[:room]
            rest = rest[room:]
            self.store()
        self._buffer += rest
        return len(view)

    def store(self) -> None:
        """Hands what is in memory to the engine."""
        if self._buffer:
            self._pieces.append(_RANGE.pack(self._session.store(bytes(self._buffer)), 0, len(self._buffer)))
            self._buffer.clear()

    def encode(self) -> bytes:
        if len(self._buffer) > _MAX_INLINE_BYTES:
            self.store()
        pieces = self._pieces + [wire.u64(0) + wire.blob(bytes(self._buffer))] if self._buffer else self._pieces
        return u32(len(pieces)) + b"".join(pieces)


#: A flowfile stands for its own content, which is then not copied.
Content = Union[bytes, ContentWriter, FlowFile]


class Session:
    """Nothing that a trigger does here takes effect until it has returned. One object serves all of a channel."""

    def __init__(self, channel: Channel, watchdog: Watchdog) -> None:
        #: Long work that neither reads nor writes content sets `watchdog.progressed` after each step.
        self.watchdog = watchdog
        #: Set this to end the run after this trigger, and to have the processor rest for a while.
        self.has_yielded = False
        #: The properties that the engine has evaluated for an input, and should send ahead from now on.
        self.evaluated: set[str] = set()
        #: None while the engine has no state for this processor.
        self.committed_state: dict[str, str] | None = {}
        #: How many flowfiles this run has sent to each relationship, and the most among those.
        self.sent: dict[str, int] = {}
        self.most_sent = 0
        self._channel = channel
        self._chunk_ids = itertools.count(2, 2)
        self._destinations: dict[str, bytes] = {}
        self._outputs: list[bytes] = []
        self._settled_id = 0
        self._new_state: dict[str, str] | None = None
        self._counters: dict[str, int] = {}

    def transfer(self, flowfile: FlowFile, relationship: str, attributes: Mapping[str, str] | None = None,
                 content: Content | None = None, removed: Collection[str] = ()) -> None:
        """Sends the input on, with `attributes` set and those in `removed` gone. Without `content` it keeps its own."""
        self._output(_INPUT_ITSELF, flowfile, self._destination(relationship), attributes, content, removed)
        self._settled_id = flowfile.id

    def create(self, parent: FlowFile | None, relationship: str, attributes: Mapping[str, str] | None = None,
               content: Content | None = None, removed: Collection[str] = ()) -> None:
        """Sends a new flowfile, which starts with its parent's attributes. Without `content` it is empty."""
        self._output(_NEW, parent, self._destination(relationship), attributes, content, removed)

    def remove(self, flowfile: FlowFile) -> None:
        self._output(_INPUT_ITSELF, flowfile, _REMOVED + EMPTY + _NOT_PENALIZED, None, None, ())
        self._settled_id = flowfile.id

    def fail(self, flowfile: FlowFile, reason: str, attributes: Mapping[str, str] | None = None) -> None:
        """Sends the input to `failure`, or to the dead letters, in place of all that this trigger has sent so far."""
        self._outputs.clear()
        self._output(_INPUT_ITSELF, flowfile, _FAILED + wire.message(reason) + _NOT_PENALIZED, attributes, None, ())
        self._settled_id = flowfile.id

    def writer(self) -> ContentWriter:
        return ContentWriter(self)

    def count(self, counter: str, amount: int) -> None:
        self._counters[counter] = self._counters.get(counter, 0) + amount

    def state(self) -> Mapping[str, str]:
        if self.committed_state is None:
            raise Error("this processor has no state here. One that keeps state must have a single task")
        return self.committed_state if self._new_state is None else self._new_state

    def set_state(self, state: Mapping[str, str]) -> None:
        """Replaces all of the state."""
        if not self._channel.has_turn:
            raise Error("the state cannot be changed once the processor has stopped. Set it while it is triggered")
        if state != self.state():
            wire.text_map(state)  # What cannot be encoded fails here, at the caller's line.
            self._new_state = dict(state)

    def evaluate(self, property: Property, flowfile: FlowFile | None = None,
                 variables: Mapping[str, str] | None = None) -> str:
        """The value of a property, for an input's attributes as they were offered."""
        if not property.is_expression:
            return property.value
        if flowfile is not None and not variables:
            if flowfile.values and property.name in flowfile.values:
                return flowfile.values.pop(property.name)
            self.evaluated.add(property.name)
        return self._evaluate(b"\0", property.name, flowfile, variables)

    def evaluate_text(self, expression: str, flowfile: FlowFile | None = None,
                      variables: Mapping[str, str] | None = None) -> str:
        return self._evaluate(b"\1", expression, flowfile, variables)

    def call_service(self, request: Json, flowfile: FlowFile | None = None, content: Content | None = None,
                     payload: bytes = b"", attributes: Mapping[str, str] | None = None) -> tuple[Json, bytes]:
        """Calls one of the engine's services. `request` has `service` and `method`.

        The service's expressions see the attributes of `flowfile`, and `attributes` over those.
        """
        return self.finish_service_call(self.begin_service_call(request, flowfile, content, payload, attributes))

    def begin_service_call(self, request: Json, flowfile: FlowFile | None = None, content: Content | None = None,
                           payload: bytes = b"", attributes: Mapping[str, str] | None = None) -> Call:
        """The first half of `call_service`, which does not wait."""
        subject = _in_call(flowfile, attributes)
        return self._channel.begin_call(wire.frame(wire.SERVICE, wire.json_text(request), subject,
                                                   EMPTY if content is None else self._content(content),
                                                   u32(len(payload)), payload))

    def finish_service_call(self, call: Call) -> tuple[Json, bytes]:
        answer = self._channel.finish_call(call)
        return answer.json(), answer.blob()

    def store(self, chunk: bytes) -> int:
        id = next(self._chunk_ids)
        self._channel.send(wire.frame(wire.STORE, wire.u64(id), u32(len(chunk)), chunk))
        self.watchdog.progressed = True
        return id

    def commit(self, input_id: int) -> bool:
        """For the run, after a trigger. Says whether the session had a flowfile."""
        if input_id and self._settled_id != input_id:
            raise Error("the script neither transferred nor removed its flowfile")
        outputs = self._outputs
        has_flowfiles = bool(outputs)
        if self._new_state is not None or self._counters:
            state = ABSENT if self._new_state is None else wire.PRESENT + wire.text_map(self._new_state)
            counters = [wire.text(name) + wire.I64.pack(amount) for name, amount in self._counters.items()]
            outputs.append(wire.frame(wire.COMMIT, state, u32(len(counters)), *counters, EMPTY))
            if self._new_state is not None:
                self.committed_state = self._new_state
            self._new_state = None
            self._counters.clear()
        elif has_flowfiles:
            outputs.append(_PLAIN_COMMIT)
        self.watchdog.input_id = 0
        self._channel.pending += outputs
        outputs.clear()
        return has_flowfiles

    def roll_back(self) -> None:
        """Forgets all that this trigger has done."""
        self._outputs.clear()
        self._settled_id = 0
        self._new_state = None
        self._counters.clear()

    def _destination(self, relationship: str) -> bytes:
        sent = self.sent[relationship] = self.sent.get(relationship, 0) + 1
        if sent > self.most_sent:
            self.most_sent = sent
        try:
            return self._destinations[relationship]
        except KeyError:
            encoded = self._destinations[relationship] = _RELATIONSHIP + wire.text(relationship) + _NOT_PENALIZED
            return encoded

    def _output(self, origin: int, input: FlowFile | None, destination: bytes, attributes: Mapping[str, str] | None,
                content: Content | None, removed: Collection[str]) -> None:
        fields = [destination, wire.texts(removed) if removed else EMPTY]
        if attributes:
            fields.append(u32(len(attributes)))
            for name, value in attributes.items():
                name_bytes = name.encode("utf-8", "surrogateescape")
                value_bytes = value.encode("utf-8", "surrogateescape")
                fields += (u32(len(name_bytes)), name_bytes, u32(len(value_bytes)), value_bytes)
        else:
            fields.append(EMPTY)
        fields += (ABSENT,) if content is None else (wire.PRESENT, self._content(content))
        body = b"".join(fields)
        if input is None or len(body) > wire.MAX_CHUNK_BYTES:
            self._outputs.append(wire.frame(wire.OUTPUT, bytes([origin]), wire.ids([input.id] if input else []), body))
        else:
            self._outputs.append(_OUTPUT_HEADER.pack(len(body) + 14, wire.OUTPUT, origin, 1, input.id) + body)

    def _content(self, content: Content) -> bytes:
        if isinstance(content, bytes):
            if len(content) <= _MAX_INLINE_BYTES:
                return _ONE_INLINE_PIECE + u32(len(content)) + content
            writer = self.writer()
            writer.write(content)
            return writer.encode()
        if isinstance(content, FlowFile):
            return u32(1) + _RANGE.pack(content.id, 0, content.size)
        return content.encode()

    def _evaluate(self, kind: bytes, subject: str, flowfile: FlowFile | None,
                  variables: Mapping[str, str] | None) -> str:
        return self._channel.call(wire.frame(wire.EVALUATE, kind, wire.text(subject), _in_call(flowfile),
                                             wire.text_map(variables or {}), EMPTY)).text()


def _in_call(flowfile: FlowFile | None, attributes: Mapping[str, str] | None = None) -> bytes:
    if flowfile is None and not attributes:
        return ABSENT
    id, size = (flowfile.id, flowfile.size) if flowfile else (0, 0)
    return wire.PRESENT + wire.u64(id) + EMPTY + (wire.text_map(attributes) if attributes else EMPTY) + wire.u64(size)
