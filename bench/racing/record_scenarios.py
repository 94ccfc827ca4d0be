"""Flows over records: splitting and routing JSON, and turning CSV into JSON."""

import csv
import json
import math
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from harness.engine import EXAMPLES
from harness.figures import BenchError, Figures, expect
from harness.sample import Sample
from harness.workspace import Workspace

from .checks import digest, expect_ends
from .engines import FLOWS, Engine

# Comparing every field takes longer than Sluice's run, so an output that has passed is then known by its digest.
_passed: set[tuple[Sample, str]] = set()


def route_json(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    large = sum(order["status"] == "open" and order["total"] >= 500 for order in json.loads(space.input.read_bytes()))
    outcome = engine.drain(space, EXAMPLES / "split-json.json")
    expect_ends(outcome.ended, {"split.original": 1, "route.large": large, "route.unmatched": sample.lines - large})
    return outcome.figures


def convert_csv(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    outcome = engine.drain(space, FLOWS / "convert.json")
    expect_ends(outcome.ended, {"write.success": 1})
    if (output := (sample, digest(space.output))) not in _passed:
        original = space.scratch / "original.csv"
        sample.write(original)
        check_conversion(original, space.output)
        _passed.add(output)
    return outcome.figures


def check_conversion(original: Path, converted: Path) -> None:
    """Every field of every row is there with its value, as whichever type the engine inferred."""
    with original.open("rb") as rows:
        names = next(rows).decode().rstrip().split(",")
        # The input repeats its rows, so few pairs are left to parse.
        pairs = set(zip_longest(rows, _objects(converted.read_bytes()), fillvalue=b""))
    for row, members in pairs:
        cells, record = next(csv.reader([row.decode()])), json.loads(b"{%b}" % members)
        if not row or list(record) != names or not all(map(_spells, cells, record.values())):
            raise BenchError(f"wrong result: the row {cells} became {record}")


def _objects(array: bytes) -> Iterator[bytes]:
    """What is between the braces of each. The array has no white space, and its strings have no braces."""
    expect({"the output's ends": array[:2] + array[-2:]}, {"the output's ends": b"[{}]"})
    start = 2
    while (end := array.find(b"},{", start)) >= 0:
        yield array[start:end]
        start = end + 3
    yield array[start:-2]


def _spells(text: str, value: object) -> bool:
    if isinstance(value, bool):
        return text == str(value).lower()
    if isinstance(value, int):
        return text.isdigit() and int(text) == value
    if isinstance(value, float):
        # A short decimal is inferred as a float of 32 bits.
        return text.replace(".", "", 1).isdigit() and math.isclose(float(text), value, rel_tol=1e-6)
    return text == (value or "")
