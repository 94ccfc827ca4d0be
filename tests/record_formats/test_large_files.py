"""Content over a megabyte is parsed ahead on another thread, which must change nothing."""

import csv
import io
import json
import random
import unittest

from flows import check, converted, refusal, service

READER, WRITER = service("CSVReader"), service("JsonRecordSetWriter")


def table(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0].keys(), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


class LargeFiles(unittest.TestCase):
    def test_every_row_keeps_its_cells(self):
        dice = random.Random(0)
        notes = [None, "plain", 'a "quote"', "two\nlines", "a, comma"]
        rows = [{"id": index, "paid": dice.choice(["yes", "no"]), "note": dice.choice(notes)}
                for index in range(80_000)]
        rows[40_000]["note"] = "long" * 200_000
        self.assertEqual(json.loads(converted(READER, WRITER, table(rows).encode())), rows)

    def test_a_fault_is_told_with_its_own_record_and_line(self):
        good = table([{"id": index, "name": "two\nlines"} for index in range(80_000)])
        schema = {"type": "record", "name": "r",
                  "fields": [{"name": "id", "type": "int"}, {"name": "name", "type": "string"}]}
        stated = service("CSVReader", {"Treat First Line as Header": True}, schema)
        for reader, bad, message in ((READER, "1,2,3\n", "line 160002: the row has 3 cells"),
                                     (stated, "x,y\n", "record 80001, line 160002")):
            with self.subTest(message):
                check([refusal(reader, message, (good + bad + "1,a\n" * 9000).encode())])

    def test_each_ragged_row_is_set_aside_and_those_without_a_reason_are_counted(self):
        rows = [f"{index},a,surplus\n" if index % 100 == 99 else f"{index},a\n" for index in range(150_000)]
        reasons = [f"record {index + 1}, line {index + 2}: the row has 3 cells, but the header names 2"
                   for index in range(99, 100_000, 100)]
        reasons.append("500 more records are invalid; set Validation Details Field Name to get all reasons")
        validate = {"type": "ValidateRecord", "properties": {"Record Reader": "r", "Record Writer": "w"}}
        flow = {"services": {"r": READER, "w": service("CSVRecordSetWriter")}, "processors": {"v": validate}}
        invalid = {"content": "id,name\n" + "".join(rows[99::100]),
                   "attributes": {"record.error.message": "\n".join(reasons)}}
        check([{"name": "ragged", "flow": flow, "inputs": [{"to": "v", "content": "id,name\n" + "".join(rows)}],
                "expect": {"v.valid": [{"attributes": {"record.count": "148500"}}], "v.invalid": [invalid]}}])

    def test_a_title_may_be_longer_than_a_buffer(self):
        reader = service("CSVReader", {"Skip Top Rows": 2})
        self.assertEqual(converted(reader, WRITER, b"x" * 300_000 + b"\r\n\r\na;b\r\n1;2\r\n"), b'[{"a":1,"b":2}]')

    def test_no_character_of_utf16_is_cut_between_blocks(self):
        rows = [{"text": "x" * (index % 2) + "\U0001F600" * 20_000} for index in range(8)]
        for encoding in ("utf-16", "utf-16-be", "utf-32"):
            with self.subTest(encoding):
                content = json.dumps(rows, ensure_ascii=False).encode(encoding)
                self.assertEqual(json.loads(converted(service("JsonTreeReader"), WRITER, content)), rows)

    def test_the_limit_on_a_records_memory_is_for_each_alone(self):
        names = [f"c{index}" for index in range(7000)]
        rest = "," * (len(names) - 1) + "\n"
        content = ",".join(names) + "\n" + "x" * 17_000_000 + rest + ("y" + rest) * 2200
        writer = service("JsonRecordSetWriter", {"Suppress Null Values": "always-suppress"})
        self.assertEqual(json.loads(converted(READER, writer, content.encode()))[1:], [{"c0": "y"}] * 2200)

    def test_a_query_is_charged_only_for_what_its_scans_read(self):
        query = {"Record Reader": "r", "Record Writer": "w",
                 "found": "SELECT a FROM FLOWFILE x WHERE EXISTS (SELECT 1 FROM FLOWFILE y WHERE y.b = x.b)"}
        flow = {"services": {"r": READER, "w": WRITER},
                "processors": {"q": {"type": "QueryRecord", "properties": query}}}
        content = table([{"a": index, "b": "y" * 900} for index in range(1500)])
        check([{"name": "rescans", "flow": flow, "inputs": [{"to": "q", "content": content}],
                "expect": {"q.original": [{}], "q.found": [{"attributes": {"record.count": "1500"}}]}}])
