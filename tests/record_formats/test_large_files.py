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
