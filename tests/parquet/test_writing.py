"""Records are written as Parquet and read back."""

import json
import random
import unittest
from datetime import date, datetime, time, timezone
from decimal import Decimal

from flows import check, conversions, converted, record, service
from python_avro import read_container, write_container

JSON_READER, JSON_WRITER = service("JsonTreeReader"), service("JsonRecordSetWriter")
READER = service("ParquetReader")


def written(text, properties=None):
    return converted(JSON_READER, service("ParquetRecordSetWriter", properties), text.encode())


def rows_of(content):
    return json.loads(converted(READER, JSON_WRITER, content), parse_float=Decimal)


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


class RoundTrips(unittest.TestCase):
    def test_json_values_survive(self):
        for text in ('[{"n": 1, "big": 9223372036854775807, "x": 0.1, "s": "é\\u0000", "b": true, "none": null}]',
                     '[{"n": 123456789012345678901234567890123456789012345}, {"n": -1}]',
                     '[{"x": 0.12345678901234567891}, {"x": -0.5}]',
                     '[{"a": 1, "A": 2, "unit price": 3, "": 4}]',
                     '[{"a": [[1, null], [], null]}, {"a": []}, {"a": null}]',
                     '[{"a": {"b": {"c": null}}}, {"a": {"b": null}}, {"a": null}]',
                     '[{"a": [{"only": 1}, null, {"only": null}]}]',
                     '[{"mixed": 1}, {"mixed": "1"}, {"mixed": [true]}, {"mixed": {"a": 1}}, {"mixed": null}]',
                     '[{"band": {"member0": "Ana", "member1": "Bo"}}]',
                     '[{"empty": {}}, {"empty": null}]',
                     "[]"):
            with self.subTest(text):
                self.assertEqual(rows_of(written(text)), json.loads(text, parse_float=Decimal))

    def test_zero_keeps_its_sign_in_a_column_of_few_values(self):
        text = json.dumps([{"x": 0.0}, {"x": -0.0}] * 20, separators=(",", ":"))
        self.assertEqual(converted(READER, JSON_WRITER, written(text)).decode(), text)

    def test_logical_types_survive(self):
        moment = datetime(1969, 12, 31, 23, 59, 59, 123_000, timezone.utc)
        fields = {"small": (logical("bytes", "decimal", precision=4, scale=4), Decimal("-0.0012")),
                  "medium": (logical("bytes", "decimal", precision=18, scale=2), Decimal("9999999999999999.99")),
                  "large": (logical("bytes", "decimal", precision=25, scale=0), Decimal(-10**24)),
                  "day": (logical("int", "date"), date(1, 1, 1)),
                  "clock": (logical("int", "time-millis"), time(1, 2, 3, 4000)),
                  "fine_clock": (logical("long", "time-micros"), time(1, 2, 3, 4005)),
                  "at": (logical("long", "timestamp-millis"), moment),
                  "fine_at": (logical("long", "timestamp-micros"), moment.replace(microsecond=123_456)),
                  "ratio": ("float", 0.25),
                  "limit": ("double", float("-inf")),
                  "raw": ("bytes", b"\x00\xff"),
                  "suit": ({"type": "enum", "name": "suit", "symbols": ["HEARTS"]}, "HEARTS"),
                  "counts": ({"type": "map", "values": ["null", "long"]}, {"a": 1, "b": None})}
        row = {name: value for name, (_, value) in fields.items()}
        avro = write_container(record("r", **{name: kind for name, (kind, _) in fields.items()}), [row])
        parquet = converted(service("AvroReader"), service("ParquetRecordSetWriter"), avro)
        self.assertEqual(read_container(converted(READER, service("AvroRecordSetWriter"), parquet))[1], [row])

    def test_each_option_changes_the_bytes_and_no_value(self):
        rows = [{"id": index, "city": f"city {index % 3}", "tags": ["x"] * (index % 4)} for index in range(5000)]
        options = [{"Compression Type": codec} for codec in ("SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4_RAW")]
        options += [{}, {"Row Group Size": "10 KB"}, {"Enable Dictionary Encoding": False},
                    {"Writer Version": "PARQUET_2_0"}]
        files = {written(json.dumps(rows), properties) for properties in options}
        self.assertEqual(len(files), len(options))
        for content in files:
            self.assertEqual(rows_of(content), rows)

    def test_row_groups_that_another_thread_encodes_keep_their_order(self):
        dice = random.Random(0)
        rows = [{"id": index, "note": dice.randbytes(200).hex()} for index in range(17_000)]
        self.assertEqual(rows_of(written(json.dumps(rows), {"Row Group Size": "2 MB"})), rows)

    def test_partitions_are_written_side_by_side(self):
        flow = conversions((JSON_READER, service("ParquetRecordSetWriter", {"Row Group Size": "1 B"})),
                           (READER, JSON_WRITER))
        flow["processors"]["p0"] |= {"type": "PartitionRecord", "terminate": ["original"]}
        flow["processors"]["p0"]["properties"]["k"] = "/k"
        check([{"name": "partitions", "flow": flow,
                "inputs": [{"to": "p0", "content": '{"k":"a","n":1} {"k":"b","n":2} {"k":"a","n":3}'}],
                "expect": {"p1.success": [{"content": '[{"k":"a","n":1},{"k":"a","n":3}]'},
                                          {"content": '[{"k":"b","n":2}]'}]}}])


class Attributes(unittest.TestCase):
    def test_the_count_and_the_type_are_set(self):
        check([{"name": "attributes", "flow": conversions((JSON_READER, service("ParquetRecordSetWriter"))),
                "inputs": [{"to": "p0", "content": '{"a":1} {"a":2}'}],
                "expect": {"p0.success": [{"attributes": {"record.count": "2",
                                                          "mime.type": "application/parquet"}}]}}])

    def test_what_parquet_cannot_hold_fails_with_the_reason(self):
        check([{"name": reason, "flow": conversions((JSON_READER, service("ParquetRecordSetWriter", schema=schema))),
                "inputs": [{"to": "p0", "content": content}],
                "expect": {"p0.failure": [{"content": content, "attributes": {"record.error.message": reason}}]}}
               for schema, content, reason in (
                   (record("r", a="int"), '{"b":1}',
                    "record 1, line 1: field /a: it has no value, and its type does not allow null"),
                   (None, "{}", "record 1, line 1: Parquet cannot hold a record that has no fields"),
                   (record("r", next=["null", "r"]), "{}",
                    "Parquet cannot hold a schema that is recursive, or nests this deep"))])
