"""Avro spelled out byte by byte, for what a library would not write."""

import json

from flows import record

MARKER = b"0123456789abcdef"


def long(number: int) -> bytes:
    bits = (number << 1) ^ (number >> 63)
    groups = [bits >> shift & 0x7F for shift in range(0, max(bits.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def sized(content: bytes) -> bytes:
    return long(len(content)) + content


def header(kind: object, codec: bytes = b"null") -> bytes:
    entries = [b"avro.schema", json.dumps(record("r", a=kind)).encode(), b"avro.codec", codec]
    return b"Obj\x01" + long(2) + b"".join(map(sized, entries)) + long(0) + MARKER


def block(datums: bytes, count: int = 1) -> bytes:
    return long(count) + sized(datums) + MARKER
