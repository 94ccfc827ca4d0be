"""Rows into and out of PostgreSQL. Each run has a new server on loopback, with its default settings."""

import fileinput
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cache
from pathlib import Path

from database_servers import PostgreSQL
from private_server import PASSWORD, USER
from harness import kernel
from harness.figures import TIME, BenchError, Figures, expect
from harness.process import Process
from harness.sample import Sample
from harness.workspace import Workspace

from .checks import expect_ends
from .engines import Engine, Json, Outcome, with_parameters
from .workloads import Record, Workload, random_orders

_COLUMNS = ("id bigint, customer text, city text, amount numeric(10, 2), qty integer, paid boolean, day varchar(10), "
            "note text")
_NAMES = ("id", "customer", "city", "amount", "qty", "paid", "day", "note")

# Each row counts as a 28-bit part of the MD5 of all its values, which the server and Python can both work out.
_CHECKSUM = (f"SELECT count(*), sum(('x' || left(md5(concat_ws('|', {', '.join(_NAMES)})), 7))::bit(28)::int) "
             "FROM orders")

# Parsing an output takes longer than making it, so one that has passed is then known by the sum of its lines' hashes.
_passed: set[tuple[int, Fraction]] = set()


def _rows(count: int) -> list[Record]:
    return [(number, f"c{name}", city, f"{cents // 100}.{cents % 100:02}", quantity, paid == "true", day, note)
            for number, name, city, cents, quantity, paid, day, note in random_orders(count)]


@dataclass(frozen=True)
class Orders(Workload):
    @staticmethod
    def as_result(output: Json) -> Record:
        # Without logical types a decimal is text.
        return tuple(f"{Decimal(output[name]):.2f}" if name == "amount" else output[name] for name in _NAMES)


@dataclass(frozen=True)
class OrderTable(Orders):
    """CSV with a header."""

    @staticmethod
    def generate(count: int) -> tuple[Iterable[str], list[Record]]:
        rows = _rows(count)
        return (f'{number},{name},"{city}",{amount},{quantity},{str(paid).lower()},{day},{note}\n'
                for number, name, city, amount, quantity, paid, day, note in rows), rows

    def write(self, path: Path) -> None:
        """One repeat. The others are made in the server."""
        path.write_bytes(",".join(_NAMES).encode() + b"\n" + self.text())


@dataclass(frozen=True)
class OrderLines(Orders):
    """JSON lines."""

    @staticmethod
    def generate(count: int) -> tuple[Iterable[str], list[Record]]:
        rows = _rows(count)
        return (f'{{"id":{number},"customer":"{name}","city":"{city}","amount":{amount},"qty":{quantity},'
                f'"paid":{str(paid).lower()},"day":"{day}","note":"{note}"}}\n'
                for number, name, city, amount, quantity, paid, day, note in rows), rows


@contextmanager
def _server(table: str = "TABLE") -> Iterator[PostgreSQL]:
    try:
        with PostgreSQL() as server:
            server.sql(f"CREATE {table} orders ({_COLUMNS})")
            kernel.sync_file_system(server.directory)
            yield server
    except RuntimeError as error:
        raise BenchError(str(error)) from error


def _drain(engine: Engine, space: Workspace, name: str, server: PostgreSQL) -> Outcome:
    return engine.drain(space, with_parameters(space, name, url=f"{server.url()}?user={USER}&password={PASSWORD}"))


def _copy_command(server: PostgreSQL, path: Path) -> list[str]:
    quoted = str(path).replace("'", "''")
    return [*server.psql(host="127.0.0.1"), "-c", f"\\copy orders FROM '{quoted}' (FORMAT csv, HEADER)"]


@cache
def _checksum(sample: Orders) -> list[str]:
    texts = ("|".join("ft"[value] if isinstance(value, bool) else str(value) for value in row)
             for row in sample.results())
    return [str(sample.lines), str(sum(int(hashlib.md5(text.encode()).hexdigest()[:7], 16) for text in texts))]


def _check_table(server: PostgreSQL, sample: Sample) -> None:
    assert isinstance(sample, Orders)
    what = "the table's rows and checksum"
    expect({what: server.sql(_CHECKSUM)[0]}, {what: _checksum(sample)})


def load_csv(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    with _server() as server:
        outcome = _drain(engine, space, "sql-load.json", server)
        expect_ends(outcome.ended, {"put.success": 1})
        _check_table(server, sample)
    return outcome.figures


def load_with_psql(space: Workspace, sample: Sample) -> Figures:
    with _server() as server:
        with Process(_copy_command(server, space.input), space.timeout_seconds) as process:
            figures = process.finish()
        _check_table(server, sample)
    return {TIME: figures[TIME]}


def load_lines(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    with _server() as server:
        outcome = _drain(engine, space, "sql-rows.json", server)
        expect_ends(outcome.ended, {"split.original": 1, "put.success": sample.lines})
        _check_table(server, sample)
    return outcome.figures


def export_json(flow: str, engine: Engine, space: Workspace, sample: Sample) -> Figures:
    assert isinstance(sample, Orders)
    with _server("UNLOGGED TABLE") as server:
        with Process(_copy_command(server, space.input), space.timeout_seconds) as process:
            process.finish()
        server.sql(f"INSERT INTO orders SELECT orders.* FROM generate_series(2, {sample.repeats}), orders;"
                   "VACUUM FREEZE orders")
        server.sql_as_owner("CHECKPOINT")
        space.input.write_text("SELECT * FROM orders")
        kernel.sync_file_system(space.scratch)
        outcome = _drain(engine, space, flow, server)
    files = list(space.output.parent.iterdir())
    # NiFi makes a new flowfile of the result, and drops the one with the query.
    expect_ends(outcome.ended | {"query.null": 0}, {"write.success": len(files)})
    check_export(files, sample)
    return outcome.figures


def check_export(files: list[Path], sample: Orders) -> None:
    """The files have each row with its values, once for each repeat, as JSON lines in any order."""
    with fileinput.FileInput(files, mode="rb") as lines:
        known = (sample.lines, Fraction(sum(hash(line.rstrip()) for line in lines), sample.repeats))
    if known in _passed:
        return
    rows, times = sample.results(), [0] * sample.lines
    with fileinput.FileInput(files, mode="rb") as lines:
        for line in lines:
            try:
                output = json.loads(line, parse_float=str)
                is_right = sample.as_result(output) == rows[output["id"]]
            except (ValueError, LookupError, TypeError, ArithmeticError):
                is_right = False
            if not is_right:
                raise BenchError(f"wrong result: the output has the line {line[:200]!r}")
            times[output["id"]] += 1
    expect({"how often each row came": set(times)}, {"how often each row came": {sample.repeats}})
    _passed.add(known)
