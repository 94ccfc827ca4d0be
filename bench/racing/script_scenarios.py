"""Users' own code: a Groovy script on each flowfile, and a Python function on each record."""

import csv
import json
import os
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from harness.figures import TIME, BenchError, Figures
from harness.process import Process
from harness.sample import Sample
from harness.workspace import Workspace

from .checks import digest, expect_ends
from .engines import FLOWS, Engine, Sluice, with_parameters
from .sql_scenarios import Orders, OrderTable

_FUNCTION = FLOWS / "price_order.py"

# Comparing every record takes as long as a run, so an output that has passed is then known by its digest.
_passed: set[tuple[Sample, str]] = set()


def _orders(sample: Sample) -> list[Any]:
    assert isinstance(sample, Orders)
    return sample.results()


def _format(sample: Sample) -> str:
    return "csv" if isinstance(sample, OrderTable) else "json"


def edit_with_groovy(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    large = sum(Decimal(amount) * quantity > 150_000 for _, _, _, amount, quantity, *_ in _orders(sample))
    outcome = engine.drain(space, with_parameters(space, "groovy.json", script=str(FLOWS / "edit-order.groovy")))
    expect_ends(outcome.ended, {"split.original": 1, "edit.success": sample.lines - large, "edit.failure": large})
    return outcome.figures


def price_with_flow(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    outcome = engine.drain(space, with_parameters(space, "python.json", script=str(_FUNCTION), format=_format(sample)))
    expect_ends(outcome.ended, {"write.success": 1})
    _check_prices(space, sample)
    return outcome.figures


def price_with_one_core(space: Workspace, sample: Sample) -> Figures:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        return price_with_flow(Sluice(), space, sample)
    finally:
        os.sched_setaffinity(0, cores)


def price_with_loop(space: Workspace, sample: Sample) -> Figures:
    """It runs on the interpreter that Sluice finds, and does not sync its output."""
    with Process(["python3", _FUNCTION, _format(sample), space.input, space.output], space.timeout_seconds) as process:
        figures = process.finish()
    _check_prices(space, sample)
    return {TIME: figures[TIME]}


def _check_prices(space: Workspace, sample: Sample) -> None:
    if (output := (sample, digest(space.output))) in _passed:
        return
    expected = ((number, city.upper(), float(amount), note, round(float(amount) * quantity, 2))
                for number, _, city, amount, quantity, _, _, note in _orders(sample) if quantity > 1)
    with space.output.open(newline="") as file:
        records = csv.DictReader(file) if _format(sample) == "csv" else map(json.loads, file)
        found = ((int(one["id"]), one["city"], float(one["amount"]), one["note"], float(one["total"]))
                 for one in records)
        for order, wanted in zip_longest(found, expected):
            if order != wanted:
                raise BenchError(f"wrong result: the output has {order} in place of {wanted}")
    _passed.add(output)
