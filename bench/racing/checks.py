"""Checks that several scenarios share."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from harness.figures import BenchError, expect


def expect_ends(found: Mapping[str, int], expected: Mapping[str, int]) -> None:
    """Flowfiles ended just there, and nowhere else."""
    nowhere = dict.fromkeys([*found, *expected], 0)
    expect(nowhere | dict(found), nowhere | dict(expected))


def expect_none_missing(missing: Mapping[tuple[object, ...], int]) -> None:
    """`missing` is how often each result was expected, less how often the output has it."""
    for result, count in missing.items():
        if count:
            raise BenchError(f"wrong result: the output has {abs(count)} too {'few' if count > 0 else 'many'} "
                             f"of {result}")


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
