"""ExcelReader and SplitExcel."""

import io
import json
import struct
import tempfile
import unittest
import zipfile
from pathlib import Path

from flows import binary, check, converted, record, refusal, service
from workbooks import LINKS, MAIN, Xml, links, parts, sheet, styled, workbook, zipped

WRITER = service("JsonRecordSetWriter", {"Date Format": "yyyy-MM-dd", "Time Format": "HH:mm:ss",
                                         "Timestamp Format": "yyyy-MM-dd HH:mm:ss.SSS"})
TABLE = (["id", "name", "city"], [1, "Ana", "Oslo"], [2, "Bo", None])
RECORDS = [{"id": 1, "name": "Ana", "city": "Oslo"}, {"id": 2, "name": "Bo", "city": None}]


def read(content, properties=None, schema=None, **parsing):
    return json.loads(converted(service("ExcelReader", properties, schema), WRITER, content), **parsing)


def column(*cells, **more):
    return [row["a"] for row in read(workbook(["a", "b"], *([value, 0] for value in cells), **more))]


def shared(index):
    return Xml(f' t="s"><v>{index}</v>')


def refuse(*cases, properties=None):
    check([refusal(service("ExcelReader", properties), cause, content) for cause, content in cases])


class Cells(unittest.TestCase):
    def test_numbers_have_their_shortest_digits(self):
        stored = ["0.10000000000000001", "7.0", "1E-4", "-0", "1.2345678901234E+16", "9007199254740993"]
        rows = read(workbook(["a"], *([Xml(f"><v>{text}</v>")] for text in stored)), parse_float=str, parse_int=str)
        self.assertEqual([row["a"] for row in rows], ["0.1", "7", "0.0001", "0", "12345678901234000", stored[-1]])

    def test_text_stays_text(self):
        strings = ('<si><t>007</t></si><si><r><t>bo</t></r>\n<r><rPr><b/></rPr><t xml:space="preserve">ld </t></r></si>'
                   "<si><t>東京</t><rPh><t>トウキョウ</t></rPh></si><si/>"
                   "<si><t>a_x000D_\nb _x005F_x0041_ _xD83D__xDE00_ _x1 &amp;</t></si>")
        self.assertEqual(column(*map(shared, (4, 0, 1, 2, 3)), "12", strings=strings),
                         ["a\r\nb _x0041_ 😀 _x1 &", "007", "bold ", "東京", None, "12"])

    def test_formulas_give_their_stored_results(self):
        cells = ["><f>1+1</f><v>2</v>", ' t="str"><f>A1</f><v>x</v>', ' t="b"><f>1=1</f><v>1</v>',
                 ' t="e"><f>1/0</f><v>#DIV/0!</v>', ' t="str"><f>""</f><v></v>', '><f t="shared" si="0"/><v>3</v>']
        self.assertEqual(column(*map(Xml, cells), False), [2, "x", True, "#DIV/0!", None, 3, False])

    def test_a_formula_without_a_result_is_null_only_if_the_flow_allows_it(self):
        content = workbook(["a", "b"], [1, Xml("><f>A2*2</f><v/>")])
        refuse(("cell B2 has a formula with no stored result", content))
        self.assertEqual(read(content, {"Allow Uncalculated Formulas": True}), [{"a": 1, "b": None}])

    def test_the_number_format_tells_dates_and_times(self):
        cases = [(14, 45351, "2024-02-29"), (14, 1, "1900-01-01"), (14, 61, "1900-03-01"), (14, -1, "1899-12-29"),
                 (14, 45351.5, "2024-02-29 12:00:00.000"), (14, 20240229, 20240229), (31, 45351, "2024-02-29"),
                 (22, 45351, "2024-02-29 00:00:00.000"), (22, 45351.999999988, "2024-02-29 23:59:59.999"),
                 (20, 0.3541666666666666, "08:30:00"), (46, 1.5208333333333333, "36:30:00"), (10, 0.125, 0.125),
                 (r"[$-F800]dddd\,\ mmmm\ dd\,\ yyyy", 45351, "2024-02-29"), ("YYYY-MM-DD;@", 45351, "2024-02-29"),
                 ('m"/"d"/"yy', 45351, "2024-02-29"), ("h:mm AM/PM", 0.75, "18:00:00"), ("mm:ss.0", 0, "00:00:00"),
                 ("[h]:mm", -0.25, "-6:00:00"), ("General", 5, 5), ('0 "days"', 5, 5), ("[Red]0.00E+00", 5, 5),
                 (r"#,##0\ [$SEK]", 5, 5), ("0.0 m", 5, 5)]
        formats, numbers, expected = zip(*cases)
        self.assertEqual(column(*(styled(index, number) for index, number in enumerate(numbers, 1)), formats=formats),
                         list(expected))

    def test_the_1904_date_system(self):
        for flag, day in (("1", "2024-02-29"), ("true", "2024-02-29"), ("false", "2020-02-28")):
            settings = f'<workbookPr date1904="{flag}"/>'
            self.assertEqual(column(styled(1, 43889), formats=(14,), settings=settings), [day])

    def test_dates_in_iso_8601(self):
        texts = ("2024-02-29", "2024-02-29T08:30:00.250", "08:30:00")
        self.assertEqual(column(*(Xml(f' t="d"><v>{text}</v>') for text in texts)),
                         ["2024-02-29", "2024-02-29 08:30:00.250", "08:30:00"])

    def test_strings_past_what_memory_holds(self):
        texts = [f"{number:x>997}" for number in range(7000)]
        order = [*range(7000), *range(6999, 0, -13)]
        self.assertEqual(column(*map(shared, order), strings="".join(f"<si><t>{text}</t></si>" for text in texts)),
                         [texts[index] for index in order])


class Layout(unittest.TestCase):
    def test_empty_rows_and_columns_and_a_title_change_nothing(self):
        blank = [Xml(' s="0">')] * 5
        for rows in (TABLE, ([], TABLE[0], blank, TABLE[1], [], TABLE[2], blank), (["Report"], *TABLE),
                     ([None, "Report"], ["March"], [], *TABLE), (["Report"], ["Region:", "North"], [], *TABLE),
                     (["Report", None, 2024], [], *TABLE), [[None, None, *row] for row in TABLE]):
            with self.subTest(rows):
                self.assertEqual(read(workbook(*rows)), RECORDS)

    def test_an_unclear_header_fails_until_the_flow_names_its_row(self):
        groups = workbook(["Q1", None, "Q2"], ["a", "b", "c", "d"], [1, 2, 3, 4])
        refuse(("row 1 may be the header, or a title above the header in row 2", groups),
               ("header in row 3; set Starting Row", workbook(["Report"], [], ["name"], ["Ana"])),
               ("cell D3 has a value, but the header in row 1", workbook(*TABLE[:2], [2, "Bo", "Lima", "note"])))
        refuse(("cell C2 has a value", workbook(["Report"], *TABLE)), properties={"Starting Row": 1})
        self.assertEqual(read(groups, {"Starting Row": 2}), [{"a": 1, "b": 2, "c": 3, "d": 4}])

    def test_names_that_are_missing_repeated_or_not_text(self):
        content = workbook([None, "a ", "a", "a_1", 2024, styled(1, 45351)], [1, 2, 3, 4, 5, 6], formats=(14,))
        self.assertEqual(read(content), [{"column_0": 1, "a": 2, "a_2": 3, "a_1": 4, "2024": 5, "2024-02-29": 6}])
        self.assertEqual(read(workbook([None, "a"], ["x", "y"], ["z", "w"]))[0], {"column_0": "x", "a": "y"})

    def test_a_merged_range_has_its_value_in_its_first_cell(self):
        merged = sheet(["a", "b"], ["x", 1], [Xml(' s="0">'), 2],
                       after='<mergeCells><mergeCell ref="A2:A3"/></mergeCells>')
        self.assertEqual(read(zipped(parts({"s": merged}))), [{"a": "x", "b": 1}, {"a": None, "b": 2}])

    def test_each_sheet_has_its_own_header(self):
        content = zipped(parts({"empty": sheet(), "one": sheet(["a", "b"], [1, 2]),
                                "two": sheet(["Title"], ["b", "a", "c"], [3, 4, 5])}))
        self.assertEqual(read(content), [{"a": 1, "b": 2, "c": None}, {"a": 4, "b": 3, "c": 5}])
        self.assertEqual([row["a"] for row in read(content, {"Required Sheets": "two, one"})], [4, 1])
        self.assertEqual(read(content, {"Required Sheets": "empty"}), [])
        refuse(('no sheet "One"; did you mean "one"', content), properties={"Required Sheets": "One"})

    def test_a_cover_sheet_does_not_pass_as_records(self):
        self.assertEqual(read(zipped(parts({"cover": sheet(["Report"]), "data": sheet(*TABLE)}))), RECORDS)
        content = zipped(parts({"cover": sheet(["Report"], ["March"]), "data": sheet(*TABLE)}))
        refuse(('"cover" and "data" have no column in common; set Required Sheets', content))
        self.assertEqual(len(read(content, {"Required Sheets": "cover,data"})), 3)

    def test_a_header_alone_gives_the_columns(self):
        self.assertEqual(converted(service("ExcelReader"), service("CSVRecordSetWriter"), workbook(TABLE[0])),
                         b"id,name,city\n")

    def test_other_strategies_go_by_position(self):
        content = workbook(*TABLE)
        self.assertEqual(read(content, {"Schema Access Strategy": "infer-schema", "Starting Row": 3}),
                         [{"column_0": 2, "column_1": "Bo"}])
        self.assertEqual(read(content, {"Starting Row": 2}, record("r", key="string", who="string")),
                         [{"key": "1", "who": "Ana"}, {"key": "2", "who": "Bo"}])

    def test_prefixes_strict_namespaces_and_cells_without_references(self):
        xml = (f'\ufeff<x:worksheet xmlns:x="{MAIN}"><x:sheetData>\r\n<x:row><x:c t="str"><x:v>a</x:v></x:c></x:row>'
               "<x:row>\n <x:c>\n <x:v>1</x:v>\n </x:c></x:row></x:sheetData></x:worksheet>")
        strict = {name.upper(): text.replace(LINKS, "http://purl.oclc.org/ooxml/officeDocument/relationships")
                  for name, text in parts({"s": xml}).items()}
        self.assertEqual(read(zipped(strict, zipfile.ZIP_STORED)), [{"a": 1}])


class BadFiles(unittest.TestCase):
    def test_other_formats_are_named(self):
        refuse(("an .xls workbook, or one with a password", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600)),
               ("not an .xlsx workbook: it begins", b"id,name\n"), ("it is empty", b""),
               ("OpenDocument", zipped({"content.xml": "<a/>"})), ("with no sheet", zipped({"a.txt": "a"})),
               (".xlsb", zipped({"_rels/.rels": links(("officeDocument", "xl/workbook.bin"))})))

    def test_damage_fails_the_whole_workbook(self):
        files = parts({"s": sheet(["a"], [shared(0)], [12345])}, "<si><t>Ana</t></si>")
        stored = zipped(files, zipfile.ZIP_STORED)
        refuse(("cut short", stored[:-30]), ("checksum", stored.replace(b"12345", b"12346")),
               ("not match its checksum", stored.replace(b"Ana", b"Ann")),
               ("ends inside an element", zipped(files | {"xl/sheets/0.xml": files["xl/sheets/0.xml"][:-24]})),
               ("DOCTYPE", zipped(files | {"xl/sheets/0.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'})),
               ("lacks the part", zipped({name: text for name, text in files.items() if "sheets/" not in name})),
               ("shared string", workbook(["a"], [shared(9)])),
               ("should hold a number", workbook(["a"], [Xml("><v>x</v>")])),
               ("past the last column", zipped(parts({"s": sheet(["a"]).replace("A1", "ZZZZZZZZZZZZZZZ1")}))))

    def test_limits(self):
        content = bytearray(workbook(*TABLE))
        struct.pack_into("<I", content, content.rfind(b"PK\1\2") + 24, 300 << 20)
        refuse(("expands to more than 256 MB", bytes(content)),
               ("holds more than 16 MB", workbook([shared(0)] * 17, strings=f"<si><t>{'x' * (1 << 20)}</t></si>")))


class Split(unittest.TestCase):
    def split(self, content, attributes, properties=None):
        with tempfile.TemporaryDirectory() as directory:
            flow = {"processors": {"p": {"type": "SplitExcel", "properties": properties or {}},
                                   "keep": {"type": "PutFile", "terminate": ["success"],
                                            "properties": {"Directory": directory}}},
                    "connections": [{"from": "p", "on": "split", "to": "keep"}]}
            check([{"name": "splits", "flow": flow, "live": ["keep"],
                    "inputs": [{"to": "p", "attributes": {"filename": "a.b.xlsx"}, **binary(content)}],
                    "expect": {"p.split": [{"attributes": one} for one in attributes],
                               "p.original": [binary(content)]}}])
            return [path.read_bytes() for path in sorted(Path(directory).iterdir())]

    def test_each_sheet_keeps_its_values_and_nothing_of_the_others(self):
        first = sheet(["day", "n", "who"], [styled(1, 43889), Xml("><f>Pay!A1</f><v>2</v>"), shared(0)],
                      after='<mergeCells><mergeCell ref="D1:E1"/></mergeCells>'
                            '<hyperlinks><hyperlink ref="C2" r:id="rId0"/></hyperlinks><drawing r:id="rId1"/>')
        files = parts({"R&D": first, "Pay": sheet([shared(1)], [True]), "none": sheet()},
                      "<si><t> A&lt;_x000D_</t></si><si><t>salary</t></si>", (14,), '<workbookPr date1904="1"/>')
        files["xl/sheets/_rels/0.xml.rels"] = links(("hyperlink", "https://example.com/?a&b"), ("drawing", "d.xml"))
        books = self.split(zipped(files), [
            {"filename": f"a.b-{index}.xlsx", "sheetname": name, "total.rows": rows, "fragment.index": str(index),
             "fragment.count": "3", "segment.original.filename": "a.b.xlsx"}
            for index, (name, rows) in enumerate((("R&D", "2"), ("Pay", "2"), ("none", "0")))])
        self.assertEqual(read(books[0], {"Required Sheets": "R&D"}), [{"day": "2024-02-29", "n": 2, "who": " A<\r"}])
        self.assertEqual([read(book) for book in books[1:]], [[{"salary": True}], []])
        with zipfile.ZipFile(io.BytesIO(books[0])) as package:
            text = "".join(package.read(name).decode() for name in package.namelist())
        for kept in ('<mergeCell ref="D1:E1"', '<hyperlink ref="C2" r:id="rId0"', "example.com/?a&amp;b"):
            self.assertIn(kept, text)
        for dropped in ("salary", "Pay", "drawing"):
            self.assertNotIn(dropped, text)

    def test_required_sheets(self):
        content = zipped(parts({"one": sheet(["a"], [1]), "two": sheet(*TABLE)}))
        [book] = self.split(content, [{"sheetname": "two"}], {"Required Sheets": "two"})
        self.assertEqual(read(book), RECORDS)

    def test_damage_in_the_last_sheet_gives_no_split(self):
        given = binary(zipped(parts({"one": sheet(*TABLE), "two": sheet(*TABLE)[:-9]})))
        check([{"name": "fails", "flow": {"processors": {"p": {"type": "SplitExcel"}}},
                "inputs": [{"to": "p", **given}], "expect": {"p.failure": [given], "p.split": []}}])
