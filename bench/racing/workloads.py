"""Inputs in which every record differs, and the records that each engine must make of them."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from harness.sample import Sample

from .engines import Json

Record = tuple[object, ...]
_Value = TypeVar("_Value")

_MIDNIGHT_EPOCH_SECONDS = 1_798_848_000  # 2 January 2027, UTC
_PATHS = ("/", "/index.html", "/api/v1/orders", "/api/v1/users/{}", "/static/app.{}.js", "/search?q=item+{}&page=2",
          "/img/p/{}.png")
_AGENTS = ("Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/120.0 Safari/537.36", "curl/8.4.0",
           "Mozilla/5.0 (iPhone; CPU iPhone OS 17_1 like Mac OS X) Mobile/15E148")
_CITIES = ("Oslo", "Lima", "São Paulo", "Köln", "Pune", "Austin, TX")


@dataclass(frozen=True)
class Workload(Sample, ABC):
    """`lines` different records of about `width` bytes, and all of that `repeats` times."""

    repeats: int = 1

    def __str__(self) -> str:
        return f"{self.lines * self.repeats:,} records"

    @property
    def size_bytes(self) -> int:
        return super().size_bytes * self.repeats

    def write(self, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines([self.text()] * self.repeats)

    def text(self) -> bytes:
        """One repeat."""
        return _generated(type(self), self.lines)[0]

    def results(self) -> list[Record]:
        """What the work makes of one repeat. It comes from the generator's values, and from no engine."""
        return _generated(type(self), self.lines)[1]

    @staticmethod
    @abstractmethod
    def generate(count: int) -> tuple[Iterable[str], list[Record]]:
        """The lines, the same on every call, and their results."""

    @staticmethod
    @abstractmethod
    def as_result(output: Json) -> Record:
        """An object of an engine's output, in the form of `results`. Raises KeyError if it lacks a member."""


@cache
def _generated(kind: type[Workload], count: int) -> tuple[bytes, list[Record]]:
    lines, results = kind.generate(count)
    return "".join(lines).encode(), results


class _Columns:
    """Draws a whole column at a time, which is several times as fast as drawing each value."""

    def __init__(self, count: int) -> None:
        self.random = random.Random(7)
        self._count = count

    def draw(self, values: Sequence[_Value]) -> list[_Value]:
        return self.random.choices(values, k=self._count)


@dataclass(frozen=True)
class AccessLog(Workload):
    """A web server's log of one day. The work keeps four fields of the requests that failed."""

    @staticmethod
    def generate(count: int) -> tuple[Iterable[str], list[Record]]:
        draw = _Columns(count).draw
        addresses = [f"10.{it >> 16}.{it >> 8 & 255}.{it & 255}" for it in draw(range(1 << 24))]
        seconds = [number * 86_400 // count for number in range(count)]
        clock = {it: f"{it // 3600:02}:{it // 60 % 60:02}:{it % 60:02}" for it in set(seconds)}
        paths = list(map(str.format, draw(_PATHS), draw(range(99_999))))
        statuses = draw(("200", "200", "200", "304", "404", "500"))
        lines = (f'{address} - u{user} [02/Jan/2027:{clock[second]} +0000] "{method} {path} HTTP/1.1" {status} {size} '
                 f'"-" "{agent}"\n' for address, user, second, method, path, status, size, agent
                 in zip(addresses, draw(range(999)), seconds, draw(("GET", "GET", "POST")), paths, statuses,
                        draw(range(90_000)), draw(_AGENTS)))
        return lines, [(address, str((_MIDNIGHT_EPOCH_SECONDS + second) * 1000), path.partition("?")[0], status)
                       for address, second, path, status in zip(addresses, seconds, paths, statuses) if status >= "400"]

    @staticmethod
    def as_result(output: Json) -> Record:
        # An attribute is text, and DuckDB writes the timestamp as a number.
        return output["ip"], str(output["at"]), output["path"], output["status"]


@dataclass(frozen=True)
class OrderEvents(Workload):
    """Orders as JSON lines. The work keeps and renames four fields of those that are paid."""

    @staticmethod
    def generate(count: int) -> tuple[Iterable[str], list[Record]]:
        orders = random_orders(count)
        lines = (f'{{"id":{number},"customer":{{"name":"c{name}","city":"{city}"}},"amount":{cents / 100:.2f},'
                 f'"qty":{quantity},"paid":{paid},"day":"{day}","note":"note {note[:16]} {note[16:]}"}}\n'
                 for number, name, city, cents, quantity, paid, day, note in orders)
        return lines, [(number, f"c{name}", city, cents / 100)
                       for number, name, city, cents, _, paid, _, _ in orders if paid == "true"]

    @staticmethod
    def as_result(output: Json) -> Record:
        return output["order"], output["who"], output["where"], output["total"]


def random_orders(count: int) -> list[tuple[Any, ...]]:
    """Each has a number, a customer's number, a city, cents, a quantity, `true` or `false`, a day and a note."""
    columns = _Columns(count)
    draw = columns.draw
    days = [f"2026-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)]
    return list(zip(range(count), draw(range(50_000)), draw(_CITIES), draw(range(100, 999_999)), draw(range(1, 20)),
                    draw(["true"] * 7 + ["false"] * 3), draw(days),
                    columns.random.randbytes(16 * count).hex(" ", 16).split()))


@dataclass(frozen=True)
class OrderDocument(Sample):
    """One JSON object: an order whose member `orders` holds all of them."""

    def write(self, path: Path) -> None:
        orders = OrderEvents(self.lines, self.width).text().splitlines()
        path.write_bytes(b'%b,"orders":[%b]}' % (orders[0][:-1], b",".join(orders)))


@dataclass(frozen=True)
class XmlOrders(Sample):
    """An XML document on each line."""

    def write(self, path: Path) -> None:
        path.write_bytes(b"\n".join(_xml_orders(self.lines)))


@dataclass(frozen=True)
class XmlOrderDocument(Sample):
    """One XML document: an order whose element `orders` holds all of them."""

    def write(self, path: Path) -> None:
        orders = _xml_orders(self.lines)
        path.write_bytes(b"%b<orders>%b</orders></order>" % (orders[0].removesuffix(b"</order>"), b"".join(orders)))


@cache
def _xml_orders(count: int) -> list[bytes]:
    return [f'<order id="{number}"><customer><name>c{name}</name><city>{city}</city></customer>'
            f"<amount>{cents / 100:.2f}</amount><paid>{paid}</paid><day>{day}</day></order>".encode()
            for number, name, city, cents, _, paid, day, _ in random_orders(count)]
