"""Excel workbooks of orders."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from harness.sample import Sample
from .workloads import random_orders

_SCHEMAS = "http://schemas.openxmlformats.org"
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_NAMESPACES = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_LINKS}"'
_MEDIA = "application/vnd.openxmlformats-"


@dataclass(frozen=True)
class OrderWorkbook(Sample):
    """One sheet, with a row for each order."""

    def write(self, path: Path) -> None:
        _write(path, _rows(self.lines))


@dataclass(frozen=True)
class SmallWorkbooks(Sample):
    """A workbook for each order. The first has the path that is given, and the others lie beside it."""

    def write(self, path: Path) -> None:
        for number, row in enumerate(_rows(self.lines)):
            _write(path.with_name(f"{number}.xlsx") if number else path, [row])


def _rows(count: int) -> list[str]:
    return [f'<row><c><v>{number}</v></c><c t="inlineStr"><is><t>{city}</t></is></c><c><v>{cents / 100}</v></c></row>'
            for number, _, city, cents, *_ in random_orders(count)]


def _link(kind: str, target: str) -> str:
    return (f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
            f'<Relationship Id="a" Type="{_LINKS}/{kind}" Target="{target}"/></Relationships>')


def _write(path: Path, rows: list[str]) -> None:
    types = "".join(f'<Override PartName="/{name}.xml" ContentType="{_MEDIA}officedocument.spreadsheetml.{kind}+xml"/>'
                    for name, kind in (("book", "sheet.main"), ("sheet", "worksheet")))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("[Content_Types].xml",
                         f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
                         f'<Default Extension="rels" ContentType="{_MEDIA}package.relationships+xml"/>{types}</Types>')
        package.writestr("_rels/.rels", _link("officeDocument", "book.xml"))
        package.writestr("_rels/book.xml.rels", _link("worksheet", "sheet.xml"))
        package.writestr("book.xml", f'<workbook {_NAMESPACES}><sheets><sheet name="Orders" sheetId="1" r:id="a"/>'
                                     "</sheets></workbook>")
        package.writestr("sheet.xml", f'<worksheet {_NAMESPACES}><sheetData>{"".join(rows)}</sheetData></worksheet>')
