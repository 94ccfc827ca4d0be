"""A log whose lines the kernel stamps as they are written.

Neither engine's expressions have a clock finer than a millisecond. This one is the same for both, and does not depend
on when the harness comes to read.
"""

import socket
import struct
from typing import Self

_SO_TIMESTAMPNS = 35
_TIMESPEC = struct.Struct("qq")


class StampedLog:
    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._reader.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        self._reader.setblocking(False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()
        self._writer.close()

    @property
    def descriptor(self) -> int:
        """For a program to write to. It blocks after some hundred writes that are not taken."""
        return self._writer.fileno()

    def take(self) -> list[tuple[int, str]]:
        """What has been written since the last call: each write's nanoseconds since 1970, and its text."""
        writes: list[tuple[int, str]] = []
        while True:
            try:
                text, controls, _, _ = self._reader.recvmsg(1 << 16, socket.CMSG_SPACE(_TIMESPEC.size))
            except BlockingIOError:
                return writes
            seconds, nanoseconds = _TIMESPEC.unpack(controls[0][2])
            writes.append((seconds * 10**9 + nanoseconds, text.decode(errors="replace")))
