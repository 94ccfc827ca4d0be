"""The protocol's frames and fields as bytes."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from struct import Struct
from typing import Any

Json = dict[str, Any]

# From the engine.
REQUEST, RUN, ANSWER, REFUSAL = 1, 2, 3, 4
# From the worker.
REPLY, OUTPUT, COMMIT, FAULT, END, TAKEN, LOG, STORE, DYING = range(16, 25)
READ, EVALUATE, SERVICE = 32, 33, 34

MAX_FRAME_BYTES = 256 << 20
MAX_CHUNK_BYTES = 1 << 20

U32 = Struct("<I")
U64 = Struct("<Q")
I64 = Struct("<q")
FRAME_HEADER = Struct("<IB")

#: An empty list, map or str.
EMPTY = bytes(4)
ABSENT = b"\0"
PRESENT = b"\1"

u32 = U32.pack
u64 = U64.pack


def frame(kind: int, *fields: bytes) -> bytes:
    body = b"".join(fields)
    if len(body) >= MAX_FRAME_BYTES:
        raise ValueError(f"cannot send {len(body)} bytes to the engine at once: the most is 256 MiB")
    return FRAME_HEADER.pack(len(body) + 1, kind) + body


def blob(data: bytes) -> bytes:
    return u32(len(data)) + data


def text(value: str) -> bytes:
    """Bytes that were not UTF-8 when they came from the engine go back as they were."""
    data = value.encode("utf-8", "surrogateescape")
    return u32(len(data)) + data


def message(value: str, most_characters: int = 16384) -> bytes:
    """A text for people, which may be cut short, and can always be encoded."""
    if len(value) > most_characters:
        value = value[:most_characters] + "..."
    return blob(value.encode("utf-8", "replace"))


def texts(values: Collection[str]) -> bytes:
    return u32(len(values)) + b"".join(map(text, values))


def ids(values: Collection[int]) -> bytes:
    return u32(len(values)) + b"".join(map(u64, values))


def text_map(values: Mapping[str, str]) -> bytes:
    return u32(len(values)) + b"".join([text(name) + text(value) for name, value in values.items()])


def json_text(value: Json) -> bytes:
    return blob(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))


class Reader:
    """Takes one field after another from a frame."""

    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def u8(self) -> int:
        self.position += 1
        return self.data[self.position - 1]

    def u32(self) -> int:
        return int.from_bytes(self._take(4), "little")

    def u64(self) -> int:
        return int.from_bytes(self._take(8), "little")

    def blob(self) -> bytes:
        return self._take(self.u32())

    def text(self) -> str:
        return self.blob().decode("utf-8", "surrogateescape")

    def texts(self) -> list[str]:
        return [self.text() for _ in range(self.u32())]

    def text_map(self) -> dict[str, str]:
        return {self.text(): self.text() for _ in range(self.u32())}

    def json(self) -> Json:
        value: Json = json.loads(self.text())
        return value

    def _take(self, size: int) -> bytes:
        self.position += size
        return self.data[self.position - size:self.position]
