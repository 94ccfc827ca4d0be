"""A lookup service, which is the one kind of controller service that a Python processor can call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import records
from ..errors import Error
from ..session import Session
from .java import ArrayList, HashMap, Optional, to_text
from .record_values import NIFI_VALUES

_PACKAGE = "org.apache.nifi.lookup."
_STRING_LOOKUP = _PACKAGE + "StringLookupService"
_INTERFACES = {_PACKAGE + "LookupService", _PACKAGE + "RecordLookupService", _STRING_LOOKUP}


def lookup_interface(definition: str | None) -> str | None:
    """The full name of a `controller_service_definition`, if it is a lookup service's."""
    name = _PACKAGE + (definition or "").removeprefix(_PACKAGE)
    return name if name in _INTERFACES else None


class Record(HashMap):
    def getValue(self, name: str) -> Any:
        return self.get(name)

    def getAsString(self, name: str) -> str | None:
        return None if self.get(name) is None else to_text(self[name])

    def getRawFieldNames(self) -> ArrayList:
        return self.keySet()

    def toMap(self, convert_nested: bool = False) -> HashMap:
        return HashMap(self)


class LookupService:
    def __init__(self, session: Session, id: str, interface: str) -> None:
        self._session = session
        self._id = id
        self._interface = interface

    def getIdentifier(self) -> str:
        return self._id

    def getRequiredKeys(self) -> ArrayList:
        return ArrayList(["key"])

    def lookup(self, coordinates: Mapping[str, object], attributes: Mapping[str, str] | None = None) -> Optional:
        """`attributes` are for the expressions in the service's properties."""
        if "key" not in coordinates:
            raise Error("the coordinates of a lookup must have the entry 'key'")
        if coordinates["key"] is None:
            return Optional()
        request = {"service": self._id, "method": "lookup", "key": to_text(coordinates["key"])}
        answer, block = self._session.call_service(request, attributes=attributes)
        value = records.decode_block(answer, block, NIFI_VALUES)[0].get("value") if answer.get("found") else None
        if isinstance(value, dict):
            return Optional(Record(value))
        return Optional(to_text(value) if value is not None and self._interface == _STRING_LOOKUP else value)
