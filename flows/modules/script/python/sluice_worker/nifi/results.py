"""Checks what a processor returns, so that a mistake there gets a plain message."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ..errors import Error
from .java import to_text


def wrong_result(method: str, result: object, expected: str) -> Error:
    found = "None" if result is None else f"a value of type {type(result).__name__}"
    return Error(f"{method}() must return a {expected}, and returned {found}")


def unknown_relationship(name: object, relationships: Collection[str]) -> Error:
    if not isinstance(name, str):
        return Error("the relationship of a result must be a name, such as 'success', and is of type "
                     f"{type(name).__name__}")
    return Error(f"the result names the relationship {name!r}, and the processor has only {', '.join(relationships)}")


def attributes_of(attributes: Any) -> dict[str, str]:
    """As text. Like NiFi, this leaves out `uuid`, which cannot be changed, and any whose value is None."""
    if not hasattr(attributes, "items"):
        raise Error(f"the attributes of a result must be a dict, and are of type {type(attributes).__name__}")
    return {str(name): value if type(value) is str else to_text(value)
            for name, value in attributes.items() if value is not None and name != "uuid"}


def contents_of(contents: Any) -> bytes | None:
    if contents is None or isinstance(contents, bytes):
        return contents
    if isinstance(contents, str):
        return contents.encode()
    if isinstance(contents, (bytearray, memoryview)):
        return bytes(contents)
    raise Error(f"the contents of a result must be bytes or a str, and are of type {type(contents).__name__}")
