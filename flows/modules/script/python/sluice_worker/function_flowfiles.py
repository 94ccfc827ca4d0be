"""ExecutePython with a function that takes a flowfile."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable
from typing import Any

from . import flowfile as inputs
from .errors import Error
from .function import Function, attribute_changes, several, wrong_result
from .session import Content, ContentWriter, Session

_EXPECTED = "a flowfile, or a str or bytes as its new content"


class FlowFile:
    """What the function takes and returns. It lasts for that one call."""

    __slots__ = ("attributes", "_session", "_input", "_new_content")

    def __init__(self, session: Session, input: inputs.FlowFile, attributes: dict[str, Any],
                 new_content: bytes | ContentWriter | None = None) -> None:
        #: A value is stored as text, and None removes the attribute.
        self.attributes = attributes
        self._session = session
        self._input = input
        self._new_content = new_content

    def __repr__(self) -> str:
        return f"<FlowFile {self.attributes.get('filename')!r} of {self.size} bytes>"

    @property
    def size(self) -> int:
        content = self._input if self._new_content is None else self._new_content
        return len(content) if isinstance(content, bytes) else content.size

    @property
    def content(self) -> Any:
        """All of it, as bytes. It may be set to bytes, to a str, or to any iterable of those, which is streamed."""
        readable = self._readable()
        return readable if isinstance(readable, bytes) else readable.read()

    @content.setter
    def content(self, content: Any) -> None:
        if isinstance(content, Iterable) and not isinstance(content, (str, bytes, bytearray, memoryview, dict)):
            writer = self._session.writer()
            for piece in content:
                writer.write(_as_bytes(piece))
            self._new_content = writer
        else:
            self._new_content = _as_bytes(content)

    @property
    def text(self) -> str:
        """The content as UTF-8, without a byte order mark."""
        return str(self.content, "utf-8-sig")

    @text.setter
    def text(self, text: str) -> None:
        self.content = text

    def open(self) -> io.BufferedIOBase:
        """The content as a binary file, for content that is too large to read at once."""
        readable = self._readable()
        return io.BytesIO(readable) if isinstance(readable, bytes) else readable.open()

    def copy(self) -> FlowFile:
        return FlowFile(self._session, self._input, dict(self.attributes), self._new_content)

    def _current_content(self) -> Content:
        if self._session.watchdog.input_id != self._input.id:
            raise Error("a flowfile cannot be kept from one call to the next. Keep its content or attributes instead")
        return self._input if self._new_content is None else self._new_content

    def _readable(self) -> bytes | inputs.FlowFile:
        content = self._current_content()
        if isinstance(content, ContentWriter):
            raise Error("content that was set from an iterable cannot be read again")
        return content


def _as_bytes(content: Any) -> bytes:
    if isinstance(content, str):
        return content.encode()
    if isinstance(content, (bytes, bytearray, memoryview)):
        return bytes(content)
    raise TypeError(f"content must be bytes or a str, and not {type(content).__name__}")


class FlowFileFunction(Function):
    subject = "flowfile"
    error_attribute = "error.message"

    def apply(self, session: Session, flowfile: inputs.FlowFile, transform: Callable[[Any], Any],
              attributes: dict[str, Any]) -> None:
        given = FlowFile(session, flowfile, attributes)

        def parts_of(result: Any) -> tuple[dict[str, str], Content, list[str]]:
            if isinstance(result, FlowFile):
                content, after = result._current_content(), result.attributes
            elif isinstance(result, (str, bytes)):
                content, after = _as_bytes(result), given.attributes
            else:
                raise wrong_result(result, _EXPECTED)
            changed, removed = attribute_changes(flowfile.attributes, after)
            return changed, content, removed

        result = transform(given)
        if isinstance(result, (FlowFile, str, bytes)):
            changed, content, removed = parts_of(result)
            session.transfer(flowfile, "success", changed, None if content is flowfile else content, removed)
            return
        for item in () if result is None else several(result, _EXPECTED):
            session.create(flowfile, "success", *parts_of(item))
            session.watchdog.progressed = True
        session.remove(flowfile)
