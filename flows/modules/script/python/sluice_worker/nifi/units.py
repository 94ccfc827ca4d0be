"""Time periods and data sizes, as NiFi's properties spell them."""

from __future__ import annotations

import re
from decimal import Decimal
from enum import Enum


class TimeUnit(Enum):
    NANOSECONDS = 1
    MICROSECONDS = 10**3
    MILLISECONDS = 10**6
    SECONDS = 10**9
    MINUTES = 60 * 10**9
    HOURS = 3600 * 10**9
    DAYS = 86400 * 10**9


class DataUnit(Enum):
    B = 1
    KB = 1 << 10
    MB = 1 << 20
    GB = 1 << 30
    TB = 1 << 40


_NANOSECONDS = {spelling: nanoseconds for nanoseconds, spellings in [
    (TimeUnit.NANOSECONDS.value, "ns nano nanos nanosecond nanoseconds"),
    (TimeUnit.MILLISECONDS.value, "ms milli millis millisecond milliseconds"),
    (TimeUnit.SECONDS.value, "s sec secs second seconds"),
    (TimeUnit.MINUTES.value, "m min mins minute minutes"),
    (TimeUnit.HOURS.value, "h hr hrs hour hours"),
    (TimeUnit.DAYS.value, "d day days"),
    (TimeUnit.DAYS.value * 7, "w wk wks week weeks"),
] for spelling in spellings.split()}
_BYTES = {unit.name.lower(): unit.value for unit in DataUnit}

_QUANTITY = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)\s*([a-z]+)")


def parse_time_period(text: str, unit: TimeUnit) -> int:
    """Whole units, rounded down."""
    return int(_parse(text, _NANOSECONDS, "a time period, such as 30 sec") / unit.value)


def parse_data_size(text: str, unit: DataUnit) -> float:
    return float(_parse(text, _BYTES, "a data size, such as 10 MB") / unit.value)


def _parse(text: str, units: dict[str, int], expected: str) -> Decimal:
    match = _QUANTITY.fullmatch(text.strip().lower())
    if not match or match[2] not in units:
        raise ValueError(f"must be {expected}")
    return Decimal(match[1]) * units[match[2]]
