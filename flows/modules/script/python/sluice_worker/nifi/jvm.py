"""The `jvm` that a processor's constructor gets, through which it names Java's classes."""

from __future__ import annotations

from typing import Any, NoReturn

from ..errors import Error
from . import java, schema

_CLASSES = {
    "java.util.ArrayList": java.ArrayList,
    "java.util.HashMap": java.HashMap,
    "java.util.LinkedHashMap": java.HashMap,
    "org.apache.nifi.serialization.SimpleRecordSchema": schema.RecordSchema,
    "org.apache.nifi.serialization.record.RecordField": schema.RecordField,
    "org.apache.nifi.serialization.record.RecordFieldType": schema.RecordFieldType,
}


class _Name:
    """A package, or a class that has no stand-in. As in NiFi, a wrong name fails only when it is called."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def __getattr__(self, part: str) -> Any:
        if part.startswith("_"):
            raise AttributeError(part)
        return _CLASSES.get(self._prefix + part) or _Name(f"{self._prefix}{part}.")

    def __call__(self, *arguments: object) -> NoReturn:
        known = ", ".join(name.rpartition(".")[2] for name in _CLASSES)
        raise Error(f"{self._prefix[:-1]} cannot be called, since the Python worker has no JVM. "
                    f"Of Java's classes it has only {known}")


JVM: Any = _Name("")
