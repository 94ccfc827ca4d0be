"""The inputs of a run."""

from __future__ import annotations

import io
from collections.abc import Iterator
from struct import Struct
from typing import Any

from . import memory, wire
from .channel import Channel
from .errors import Error
from .watchdog import Watchdog

_INPUT_HEADER = Struct("<QQqqI")
_READ = Struct("<QQI")


class FlowFile:
    """An input as it was offered. Its content can be read until its trigger ends."""

    __slots__ = ("id", "size", "entry_ms", "lineage_start_ms", "attributes", "content", "values", "_source")

    def __init__(self, id: int, size: int, entry_ms: int, lineage_start_ms: int, attributes: dict[str, str],
                 content: bytes | None, values: dict[str, str] | None, source: ContentSource) -> None:
        self.id = id
        self.size = size
        self.entry_ms = entry_ms
        self.lineage_start_ms = lineage_start_ms
        #: A dictionary of its own. To change it changes nothing in the engine.
        self.attributes = attributes
        #: The content, if it was small enough to come with the run.
        self.content = content
        #: The values of properties that came with the run.
        self.values = values
        self._source = source

    def read(self) -> bytes:
        """All of the content."""
        if self.content is not None:
            return self.content
        if 0 < memory.LIMIT < self.size:
            raise Error(f"cannot read {self.size} bytes of content at once, since the worker may use "
                        f"{memory.LIMIT >> 20} MiB. Read it as a stream, or raise settings.workers.memory")
        return self.open().read(self.size)

    def open(self) -> io.BufferedIOBase:
        """The content as a binary file, which can seek, and holds at most 1 MiB in memory."""
        if self.content is not None:
            return io.BytesIO(self.content)
        buffer_size = max(1, min(self.size, wire.MAX_CHUNK_BYTES))
        return io.BufferedReader(_ContentStream(self._source, self.id, self.size), buffer_size)


class ContentSource:
    def __init__(self, channel: Channel, watchdog: Watchdog) -> None:
        self._channel = channel
        self._watchdog = watchdog

    def read(self, id: int, offset: int, length: int) -> bytes:
        data = self._channel.call(wire.frame(wire.READ, _READ.pack(id, offset, length))).blob()
        self._watchdog.progressed = True
        return data


class _ContentStream(io.RawIOBase):
    def __init__(self, source: ContentSource, id: int, size: int) -> None:
        self._source = source
        self._id = id
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[:len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._take(wire.MAX_CHUNK_BYTES), b""))

    def _take(self, most: int) -> bytes:
        length = min(most, self._size - self._position, wire.MAX_CHUNK_BYTES)
        data = self._source.read(self._id, self._position, length) if length > 0 else b""
        self._position += len(data)
        return data


def read_inputs(fields: wire.Reader, source: ContentSource) -> Iterator[FlowFile]:
    """The last two fields of a run. This runs for every flowfile, so it does without the calls of a `Reader`."""
    properties = fields.texts()
    count = fields.u32()
    data, at = fields.data, fields.position
    header, u32 = _INPUT_HEADER.unpack_from, wire.U32.unpack_from
    attributes: dict[str, str] = {}
    for _ in range(count):
        id, size, entry_ms, lineage_start_ms, removed = header(data, at)
        at += 36
        while removed:
            removed -= 1
            start = at + 4
            at = start + u32(data, at)[0]
            attributes.pop(data[start:at].decode("utf-8", "surrogateescape"), None)
        changed, = u32(data, at)
        at += 4
        while changed:
            changed -= 1
            start = at + 4
            at = start + u32(data, at)[0]
            name = data[start:at].decode("utf-8", "surrogateescape")
            start = at + 4
            at = start + u32(data, at)[0]
            attributes[name] = data[start:at].decode("utf-8", "surrogateescape")
        content = None
        at += 1
        if data[at - 1]:
            start = at + 4
            at = start + u32(data, at)[0]
            content = data[start:at]
        values = None
        if properties:
            values = {}
            for name in properties:
                at += 1
                if data[at - 1]:
                    start = at + 4
                    at = start + u32(data, at)[0]
                    values[name] = data[start:at].decode("utf-8", "surrogateescape")
        yield FlowFile(id, size, entry_ms, lineage_start_ms, attributes.copy(), content, values, source)
