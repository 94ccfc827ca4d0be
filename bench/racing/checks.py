"""Checks that several scenarios share."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

from harness.figures import expect


def expect_ends(found: Mapping[str, int], expected: Mapping[str, int]) -> None:
    """Flowfiles ended just there, and nowhere else."""
    nowhere = dict.fromkeys([*found, *expected], 0)
    expect(nowhere | dict(found), nowhere | dict(expected))


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
