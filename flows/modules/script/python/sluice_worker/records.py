"""Reads and writes records through the engine's services, a block at a time.

The engine reads the next block, and writes the last one, while the worker is busy with the one between them.
"""

from __future__ import annotations

import base64
import datetime
import decimal
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .channel import Call
from .flowfile import FlowFile
from .session import Session
from .wire import Json

DECIMAL, BYTES, DATE, TIME, TIMESTAMP = "\0decimal", "\0bytes", "\0date", "\0time", "\0timestamp"

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)

#: For each tag, what to make of its member's value.
Converters = Mapping[str, Callable[[Any], Any]]

PYTHON_VALUES: Converters = {
    DECIMAL: decimal.Decimal,
    BYTES: base64.b64decode,
    DATE: lambda days: _EPOCH.date() + datetime.timedelta(days),
    TIME: lambda nanoseconds: (_EPOCH + datetime.timedelta(0, 0, nanoseconds // 1000)).time(),
    TIMESTAMP: lambda parts: _EPOCH + datetime.timedelta(0, parts[0], parts[1] // 1000),
}


def decode_block(answer: Json, block: bytes, converters: Converters = PYTHON_VALUES,
                 parse_float: Callable[[str], Any] | None = None) -> list[Json]:
    def convert(members: Json) -> Any:
        if len(members) == 1:
            (name, value), = members.items()
            if name in converters:
                return converters[name](value)
        return members

    records: list[Json] = json.loads(block.decode("utf-8", "surrogateescape"), parse_float=parse_float,
                                     object_hook=convert if answer.get("tags") else None)
    return records


def encode_value(value: Any) -> Any:
    """What a block has for a value that JSON lacks."""
    if isinstance(value, decimal.Decimal):
        return {DECIMAL: str(value)} if value.is_finite() else float(value)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return {BYTES: base64.b64encode(value).decode()}
    if isinstance(value, datetime.datetime):
        since = value.astimezone(datetime.timezone.utc) - _EPOCH
        return {TIMESTAMP: [since.days * 86400 + since.seconds, since.microseconds * 1000]}
    if isinstance(value, datetime.date):
        return {DATE: (value - _EPOCH.date()).days}
    if isinstance(value, datetime.time):
        return {TIME: (((value.hour * 60 + value.minute) * 60 + value.second) * 1000000 + value.microsecond) * 1000}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # numpy's numbers and arrays
        return value.tolist()
    raise TypeError(f"a record cannot hold a value of type {type(value).__name__}")


#: Takes a record and 0, and gives its text in parts. JSONEncoder.encode() makes such an encoder anew for each call,
#: which would add half to the time for a record.
encode_chunks: Callable[[Any, int], Sequence[str]] = getattr(json.encoder, "c_make_encoder")(
    None, encode_value, getattr(json.encoder, "encode_basestring"), None, ":", ",", False, False, True)


class RecordReader:
    """The records of an input, as one list after another. `options` are those of the protocol's `read`."""

    def __init__(self, session: Session, service: str, flowfile: FlowFile, converters: Converters = PYTHON_VALUES,
                 **options: Any) -> None:
        self._session = session
        self._service = service
        self._converters = converters
        #: What the engine said of the latest block.
        self.answer, self._block = session.call_service({"service": service, "method": "read", **options}, flowfile,
                                                        flowfile)
        self.schema: str | None = self.answer.get("schema")
        self._number = self.answer["reader"]

    def __iter__(self) -> Iterator[list[Json]]:
        return (decode_block(self.answer, block, self._converters) for block in self.blocks())

    def blocks(self) -> Iterator[bytes]:
        """The blocks as they come, for a caller that decodes them itself."""
        while self.answer.get("more"):
            following = self._session.begin_service_call(self._request("next"))
            yield self._block
            self.answer, self._block = self._session.finish_service_call(following)
            self._session.watchdog.progressed = True
        yield self._block

    def close(self) -> None:
        """Needed only if the records were not read to their end."""
        if self.answer.get("more"):
            self._session.call_service(self._request("close"))
            self.answer = {}

    def _request(self, method: str) -> Json:
        return {"service": self._service, "method": method, "reader": self._number}


class RecordWriter:
    """Writes records to `content`. `options` are those of the protocol's `open_writer`."""

    def __init__(self, session: Session, service: str, flowfile: FlowFile | None, **options: Any) -> None:
        self.content = session.writer()
        self._session = session
        self._service = service
        answer, _ = session.call_service({"service": service, "method": "open_writer", **options}, flowfile)
        self._number: int | None = answer["writer"]
        self._mime_type: str = answer["mime_type"]
        self._unfinished: Call | None = None

    def write(self, block: bytes) -> None:
        """An error in the block is raised by the next call."""
        self._begin("write", block)

    def store(self) -> None:
        """Waits for the last `write`, and leaves none of the content in the worker's memory."""
        self._await()
        self.content.store()

    def finish(self, block: bytes = b"") -> dict[str, str]:
        """Writes a last block, and returns the attributes that describe the content."""
        self._begin("finish", block)
        while (answer := self._await()).get("more"):
            self._begin("finish", b"")
        self._number = None
        return {**answer.get("attributes", {}), "record.count": str(answer["count"]), "mime.type": self._mime_type}

    def close(self) -> None:
        """Needed only if it was not finished."""
        if self._number is not None:
            self._session.call_service(self._request("close"))
            self._number = None

    def _request(self, method: str) -> Json:
        return {"service": self._service, "method": method, "writer": self._number}

    def _begin(self, method: str, block: bytes) -> None:
        self._await()
        self._unfinished = self._session.begin_service_call(self._request(method), payload=block)

    def _await(self) -> Json:
        call, self._unfinished = self._unfinished, None
        if call is None:
            return {}
        answer, written = self._session.finish_service_call(call)
        self._session.watchdog.progressed = True
        self.content.write(written)
        return answer
