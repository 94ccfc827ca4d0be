"""A way out of a processor."""

from __future__ import annotations


class Relationship:
    """`auto_terminated` is a hint for NiFi's editor. A flow file itself lists the relationships that it terminates."""

    def __init__(self, name: str, description: str, auto_terminated: bool = False) -> None:
        self.name = name
        self.description = description
        self.auto_terminated = auto_terminated
