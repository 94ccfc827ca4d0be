"""The checks that a property can ask for. Each accepts what NiFi's of the same name accepts."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from .units import DataUnit, TimeUnit, parse_data_size, parse_time_period


class Validator:
    """`accepts` may also refuse a value with a ValueError."""

    def __init__(self, expected: str, accepts: Callable[[str], object]) -> None:
        self._expected = expected
        self._accepts = accepts

    def problem(self, value: str) -> str | None:
        """Does not quote the value, which may be a secret."""
        try:
            if self._accepts(value):
                return None
        except ValueError:
            pass
        return f"must be {self._expected}"


def _is_within(text: str, least: int, most: int) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+", text)) and least <= int(text) <= most


def _whole_number(least: int, most: int) -> Validator:
    return Validator(f"a whole number from {least} to {most}", lambda text: _is_within(text, least, most))


def _is_address_list(text: str) -> bool:
    addresses = [address.split(":") for address in text.rstrip(",").split(",")]
    return all(len(parts) == 2 and _is_within(parts[1].strip(), 1, 65535) for parts in addresses)


def _is_pattern(text: str) -> bool:
    """NiFi checks a pattern with Java, and the processor may run it with `re` or another library. So either will do."""
    as_python = re.sub(r"\(\?<(?=\w)", "(?P<", text)
    as_python = re.sub(r"\\Q.*?(\\E|$)|\\[pP]\{\w+\}|\\k<\w+>|\\[ehHRVXzG]|(\\.)", lambda it: it[2] or "x", as_python)
    try:
        re.compile(re.sub(r"(?<=[*+?}])\+", "", as_python).replace("(?>", "(?:"))
    except re.error:
        return False
    return True


_URI = re.compile(r"(?!:)(?:[^\s%<>\"{}|\\^`]|%[0-9a-fA-F]{2})*")


class StandardValidators:
    ALWAYS_VALID = Validator("anything", lambda text: True)
    NON_EMPTY_VALIDATOR = NON_EMPTY_EL_VALIDATOR = Validator("at least one character long", bool)
    BOOLEAN_VALIDATOR = Validator("true or false", lambda text: text.lower() in ("true", "false"))
    INTEGER_VALIDATOR = _whole_number(-2**31, 2**31 - 1)
    POSITIVE_INTEGER_VALIDATOR = _whole_number(1, 2**31 - 1)
    NON_NEGATIVE_INTEGER_VALIDATOR = _whole_number(0, 2**31 - 1)
    LONG_VALIDATOR = _whole_number(-2**63, 2**63 - 1)
    POSITIVE_LONG_VALIDATOR = _whole_number(1, 2**63 - 1)
    PORT_VALIDATOR = _whole_number(0, 65535)
    # NiFi looks no further than the start of the text.
    NUMBER_VALIDATOR = Validator("a number", re.compile(r"-?[.,]?\d|NaN").match)
    HOSTNAME_PORT_LIST_VALIDATOR = Validator("a list such as host1:80,host2:80", _is_address_list)
    URL_VALIDATOR = Validator("a URL", re.compile(r"(?i)(https?|ftp|file|jar):.").match)
    URI_VALIDATOR = Validator("a URI", _URI.fullmatch)
    REGULAR_EXPRESSION_VALIDATOR = Validator("a regular expression", _is_pattern)
    REGULAR_EXPRESSION_WITH_EL_VALIDATOR = REGULAR_EXPRESSION_VALIDATOR
    TIME_PERIOD_VALIDATOR = Validator("a time period, such as 30 sec",
                                      lambda text: parse_time_period(text, TimeUnit.SECONDS) >= 0)
    DATA_SIZE_VALIDATOR = Validator("a data size, such as 10 MB", lambda text: parse_data_size(text, DataUnit.B) >= 0)
    FILE_EXISTS_VALIDATOR = Validator("the path of a file that exists", os.path.exists)
