"""A JSON record over 64 KB is built from a stream of tokens, which must change nothing."""

import csv
import io
import json
import unittest

from flows import check, converted, refusal, service

READER, WRITER = service("JsonTreeReader"), service("JsonRecordSetWriter")
ITEMS = [{"id": index, "name": f'é"{index}', "tags": ["a", ""] * (index % 2), "p": {"x": 1.5, "on": index % 3 == 0}}
         for index in range(5000)]
DOCUMENT = json.dumps({"items": ITEMS})


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class LargeRecords(unittest.TestCase):
    def test_values_may_take_more_memory_than_the_limit_on_a_record(self):
        content = b'{"items":[' + b'{"":[[]]},' * 4_300_000 + b'{}]}'
        self.assertTrue(converted(READER, WRITER, content) == b"[" + content + b"]")

    def test_each_format_gets_every_item(self):
        content = (DOCUMENT + '{"items":[]}' + DOCUMENT).encode()
        records = [{"items": ITEMS}, {"items": []}, {"items": ITEMS}]
        self.assertEqual(json.loads(converted(READER, WRITER, content)), records)
        avro = converted(READER, service("AvroRecordSetWriter"), content)
        self.assertEqual(json.loads(converted(service("AvroReader"), WRITER, avro)), records)
        csv.field_size_limit(len(content))
        rows = csv.DictReader(io.StringIO(converted(READER, service("CSVRecordSetWriter"), content).decode()))
        self.assertEqual([{"items": json.loads(row["items"])} for row in rows], records)

    def test_items_are_forked_and_updated(self):
        for kind, properties, relationship, records in (
                ("ForkRecord", {"Mode": "extract", "items": "/items"}, "fork", ITEMS),
                ("UpdateRecord", {"/items[*]/name": "x"}, "success",
                 [{"items": [{**item, "name": "x"} for item in ITEMS]}])):
            processor = {"type": kind, "properties": {"Record Reader": "r", "Record Writer": "w", **properties}}
            expect = {f"p.{relationship}": [{"content": compact(records)}]}
            if kind == "ForkRecord":
                expect["p.original"] = [{}]
            check([{"name": kind, "flow": {"services": {"r": READER, "w": WRITER}, "processors": {"p": processor}},
                    "inputs": [{"to": "p", "content": DOCUMENT}], "expect": expect}])

    def test_a_repeated_name_has_its_first_place_and_its_last_value(self):
        for count in (1, 100, 20_000):
            with self.subTest(count):
                members = "".join(f'"k{index}":{index},' for index in range(count))
                content = '{"a":1,"b":{"c":1,"d":2,"c":[3]},' + members + '"a":"last","k0":true}'
                self.assertEqual(converted(READER, WRITER, content.encode()).decode(), compact([json.loads(content)]))

    def test_a_record_that_is_cut_short_is_refused(self):
        check([refusal(READER, "it ends too soon", DOCUMENT[:-2].encode())])
