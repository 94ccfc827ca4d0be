"""Everyday jobs on a file of orders: each as processors, as DuckDB's SQL, and as the rows that it must give."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from .engines import Json

# An id, a customer, a city, an amount, a quantity, whether it is paid, a day and a note.
Order = tuple[Any, ...]
COLUMNS = ("id", "customer", "city", "amount", "qty", "paid", "day", "note")

SERVICES: Json = {
    "csv-in": {"type": "CSVReader"},
    "csv": {"type": "CSVRecordSetWriter"},
    "json-in": {"type": "JsonTreeReader"},
    "json": {"type": "JsonRecordSetWriter", "properties": {"Output Grouping": "output-oneline"}},
    "parquet": {"type": "ParquetRecordSetWriter"},
}


@dataclass(frozen=True)
class Job:
    steps: Sequence[tuple[Json, str]]  # the processors between GetFile and PutFile, each with the way to the next
    select: str  # `orders` is the input
    output_format: str = "csv"
    columns: tuple[str, ...] = COLUMNS
    rows: Callable[[list[Any]], Iterable[Order]] = iter  # of the output, in any order, from those of the input
    input_format: str = "csv"
    partition: str | None = None  # a column, of which each file of the output has one value


def _step(kind: str, properties: Json, reader: str = "csv-in", writer: str = "csv") -> Json:
    return {"type": kind, "properties": {"Record Reader": reader, "Record Writer": writer} | properties}


def _convert(source: str, target: str) -> Job:
    return Job([(_step("ConvertRecord", {}, f"{source}-in", target), "success")], "FROM orders", target,
               input_format=source)


def _update(properties: Json) -> tuple[Json, str]:
    return _step("UpdateRecord", properties), "success"


def _query(select: str, columns: tuple[str, ...], rows: Callable[[list[Any]], Iterable[Order]]) -> Job:
    step = _step("QueryRecord", {"result": select.replace("orders", "FLOWFILE")}) | {"terminate": ["original"]}
    return Job([(step, "result")], select, columns=columns, rows=rows)


def _updated(orders: list[Any]) -> Iterable[Order]:
    return ((number, customer, city.upper(), *rest, "shop") for number, customer, city, *rest in orders)


def _totals(orders: list[Any]) -> Iterable[Order]:
    amounts = defaultdict(list)
    for _, customer, _, amount, _, paid, _, _ in orders:
        if paid:
            amounts[customer].append(amount)
    return ((customer, len(its), sum(map(Decimal, its))) for customer, its in amounts.items())


def _with_previous(orders: list[Any]) -> Iterable[Order]:
    return ((order[0], order[1], previous[3]) for previous, order in zip(orders, orders[1:]))


_UPPER, _SOURCE = {"/city": "${field.value:toUpper()}"}, {"/source": "shop"}
_UPDATE = "SELECT * REPLACE (upper(city) AS city), 'shop' AS source FROM orders"

JOBS = {
    "csv-json": _convert("csv", "json"),
    "json-csv": _convert("json", "csv"),
    "csv-parquet": _convert("csv", "parquet"),
    "update": Job([_update(_UPPER | _SOURCE)], _UPDATE, columns=(*COLUMNS, "source"), rows=_updated),
    "chain": Job([_update(_UPPER), _update(_SOURCE), _update({"/note": "${field.value:trim()}"})], _UPDATE,
                 columns=(*COLUMNS, "source"), rows=_updated),
    "partition": Job([(_step("PartitionRecord", {"day": "/day"}) | {"terminate": ["original"]}, "success"),
                      ({"type": "UpdateAttribute", "properties": {"filename": "${day}.csv"}}, "success")],
                     "FROM orders", partition="day"),
    "group": _query("SELECT customer, count(*) AS n, sum(amount) AS amount FROM orders WHERE paid GROUP BY customer",
                    ("customer", "n", "amount"), _totals),
    "join": _query("SELECT a.id, a.customer, b.amount FROM orders a JOIN orders b ON a.id = b.id + 1",
                   ("id", "customer", "amount"), _with_previous),
}
