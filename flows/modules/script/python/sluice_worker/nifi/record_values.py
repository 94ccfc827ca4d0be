"""The values that JSON lacks, as a NiFi processor expects them in a record.

NiFi hands records over as JSON. So a decimal is a float, bytes are a list of numbers from -128 to 127, and a date, a
time or a timestamp is a string with its milliseconds since 1970. Here each also remembers what it stands for, so that
a value which the processor leaves alone keeps its type and all of its digits.
"""

from __future__ import annotations

import base64
import time
from array import array
from collections.abc import Callable
from typing import Any

from .. import records
from ..wire import Json


class _Decimal(float):
    tagged: Json


class _Milliseconds(str):
    tagged: Json


class _Bytes(list[int]):
    pass


def _converter(tag: str, make: Callable[[Any], _Decimal | _Milliseconds]) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        converted = make(value)
        converted.tagged = {tag: value}
        return converted

    return convert


def _from_local(milliseconds: int) -> _Milliseconds:
    """Java takes a date or a time of day to be in the local time zone."""
    guess = milliseconds // 1000 - time.localtime(milliseconds // 1000).tm_gmtoff
    return _Milliseconds(milliseconds - 1000 * time.localtime(guess).tm_gmtoff)


NIFI_VALUES: records.Converters = {
    records.DECIMAL: _converter(records.DECIMAL, _Decimal),
    records.BYTES: lambda text: _Bytes(array("b", base64.b64decode(text))),
    records.DATE: _converter(records.DATE, lambda days: _from_local(days * 86_400_000)),
    records.TIME: _converter(records.TIME, lambda nanoseconds: _from_local(nanoseconds // 1_000_000)),
    records.TIMESTAMP: _converter(records.TIMESTAMP, lambda at: _Milliseconds(at[0] * 1000 + at[1] // 1_000_000)),
}


def restore(value: Any) -> Any:
    """A copy of `value` in which all that came from NIFI_VALUES is what it stood for."""
    if isinstance(value, dict):
        return {name: restore(member) for name, member in value.items()}
    if isinstance(value, (_Decimal, _Milliseconds)):
        return value.tagged
    if isinstance(value, _Bytes):
        return bytes(number & 0xFF for number in value)
    if isinstance(value, (list, tuple)):
        return [restore(element) for element in value]
    return value
