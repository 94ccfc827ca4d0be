"""Stand-ins for the classes of Java's library that NiFi's processors meet. They are Python collections as well."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..errors import Error


def to_text(value: object) -> str:
    """As `str`, but with Java's spelling of booleans and of null."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "null" if value is None else str(value)


class Optional:
    def __init__(self, value: Any = None) -> None:
        self._value = value

    def isPresent(self) -> bool:
        return self._value is not None

    def isEmpty(self) -> bool:
        return self._value is None

    def get(self) -> Any:
        if self._value is None:
            raise Error("get() was called on an empty Optional. Test it with isPresent() first")
        return self._value

    def orElse(self, other: Any) -> Any:
        return other if self._value is None else self._value


class JavaIterator:
    def __init__(self, items: Iterable[Any]) -> None:
        self._items = iter(items)
        self._ahead: list[Any] = []

    def hasNext(self) -> bool:
        if not self._ahead:
            for item in self._items:
                self._ahead.append(item)
                break
        return bool(self._ahead)

    def next(self) -> Any:
        return self._ahead.pop() if self._ahead else next(self._items)

    __next__ = next

    def __iter__(self) -> Iterator[Any]:
        return self

    # It also stands in for a Stream.
    iterator = __iter__

    def toList(self) -> ArrayList:
        return ArrayList(self)


class ArrayList(list[Any]):
    def add(self, item: Any) -> bool:
        self.append(item)
        return True

    def addAll(self, items: Iterable[Any]) -> None:
        self.extend(items)

    def get(self, index: int) -> Any:
        return self[index]

    def contains(self, item: Any) -> bool:
        return item in self

    def size(self) -> int:
        return len(self)

    def isEmpty(self) -> bool:
        return not self

    def iterator(self) -> JavaIterator:
        return JavaIterator(self)


class MapEntry(tuple[Any, Any]):
    def getKey(self) -> Any:
        return self[0]

    def getValue(self) -> Any:
        return self[1]


class HashMap(dict[Any, Any]):
    def put(self, key: Any, value: Any) -> Any:
        previous = self.get(key)
        self[key] = value
        return previous

    def putAll(self, other: Mapping[Any, Any]) -> None:
        self.update(other)

    def remove(self, key: Any) -> Any:
        return self.pop(key, None)

    def getOrDefault(self, key: Any, default: Any) -> Any:
        return self.get(key, default)

    def containsKey(self, key: Any) -> bool:
        return key in self

    def keySet(self) -> ArrayList:
        return ArrayList(self)

    def entrySet(self) -> ArrayList:
        return ArrayList(map(MapEntry, self.items()))

    def size(self) -> int:
        return len(self)

    def isEmpty(self) -> bool:
        return not self


class BufferedReader:
    """Reads UTF-8 text, and skips a byte order mark."""

    def __init__(self, stream: Any) -> None:
        self._text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace", newline="")
        self._ahead = ""

    def readLine(self) -> str | None:
        """The next line without its line break, or None at the end."""
        line, self._ahead = self._ahead or self._text.readline(), ""
        return line.rstrip("\r\n") if line else None

    def read(self) -> int:
        """The code of the next character, or -1 at the end."""
        character, self._ahead = self._ahead[:1] or self._text.read(1), self._ahead[1:]
        return ord(character) if character else -1

    def ready(self) -> bool:
        self._ahead = self._ahead or self._text.readline()
        return bool(self._ahead)

    def lines(self) -> JavaIterator:
        return JavaIterator(iter(self.readLine, None))

    def close(self) -> None:
        self._text.close()


class InputStream(io.BytesIO):
    def readAllBytes(self) -> bytes:
        return self.read()


class File(str):
    def getPath(self) -> str:
        return str(self)

    toString = getPath

    def getAbsolutePath(self) -> str:
        return os.path.abspath(self)

    def getName(self) -> str:
        return os.path.basename(self)

    def exists(self) -> bool:
        return os.path.exists(self)

    def isDirectory(self) -> bool:
        return os.path.isdir(self)
