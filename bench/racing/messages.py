"""Inputs of one message on each line, all different."""

import random
import string
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.sample import Sample

_TEXT = "".join(random.Random(3).choices(string.ascii_lowercase + " " * 5, k=1 << 20))


@dataclass(frozen=True)
class Messages(Sample):
    """Each is a key, a space, and random words."""

    def write(self, path: Path) -> None:
        with path.open("w") as file:
            file.writelines(self.messages())

    def messages(self) -> Iterator[str]:
        for number in range(self.lines):
            head = self.head(number)
            start = number * 7919 % (len(_TEXT) - self.width)
            yield f"{head}{_TEXT[start:start + self.width - len(head) - 1]}.\n"

    def head(self, number: int) -> str:
        return f"order-{number} "


@dataclass(frozen=True)
class SyslogMessages(Messages):
    """As in RFC 5424. Each priority is the message's number modulo 192, and the last message is from `last`."""

    def head(self, number: int) -> str:
        is_last = number == self.lines - 1
        time = f"2027-01-02T{number // 3600_000 % 24:02}:{number // 60_000 % 60:02}:{number // 1000 % 60:02}"
        return (f"<{14 if is_last else number % 192}>1 {time}.{number % 1000:03}Z "
                f"{'last' if is_last else f'host{number % 977}'} shop {number % 30011} ID{number} - ")

    @property
    def severe(self) -> int:
        """How many have a severity of 3 or less."""
        return sum(number % 8 <= 3 for number in range(self.lines - 1))
