"""A flowfile as a NiFi processor sees it."""

from __future__ import annotations

from ..flowfile import FlowFile
from .java import BufferedReader, HashMap


class AttributeMap:
    __slots__ = ("flowfile", "evaluated")

    def __init__(self, flowfile: FlowFile) -> None:
        self.flowfile = flowfile
        #: The result of each expression that has been evaluated for this flowfile and would give the same again.
        self.evaluated: dict[str, str] = {}

    def getAttribute(self, name: str) -> str | None:
        return self.flowfile.attributes.get(name)

    def getAttributes(self) -> dict[str, str]:
        return HashMap(self.flowfile.attributes)


class InputFlowFile(AttributeMap):
    """Its content can be read until `transform` returns. Large content leaves the engine only as it is read."""

    __slots__ = ()

    def getContentsAsBytes(self) -> bytes:
        return self.flowfile.read()

    def getContentsAsReader(self) -> BufferedReader:
        """For text of any size, a line at a time."""
        return BufferedReader(self.flowfile.open())

    def getSize(self) -> int:
        return self.flowfile.size

    def __str__(self) -> str:
        return (f"FlowFile[id={self.getAttribute('uuid')}, filename={self.getAttribute('filename')}, "
                f"size={self.getSize()}]")

    toString = __str__
