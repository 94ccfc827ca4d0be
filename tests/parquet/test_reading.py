"""Files from another writer, which make_files.py describes, and files that are damaged."""

import json
import os
import struct
import subprocess
import tempfile
import unittest
from decimal import Decimal
from pathlib import Path

from flows import binary, check, conversions, converted, refusal, service

READER = service("ParquetReader")
JSON = service("JsonRecordSetWriter", {"Date Format": "yyyy-MM-dd", "Time Format": "HH:mm:ss.SSSSSS",
                                       "Timestamp Format": "yyyy-MM-dd HH:mm:ss.SSSSSSSSS"})
TYPES, INT96, CHECKSUMS, DELTA = (Path(__file__).with_name(f"{name}.parquet").read_bytes()
                                  for name in ("types", "int96", "checksums", "delta"))


def rows_of(content, reader=READER):
    return json.loads(converted(reader, JSON, content), parse_float=Decimal)


def written(rows):
    return converted(service("JsonTreeReader"), service("ParquetRecordSetWriter"), json.dumps(rows).encode())


def with_footer_changed(content, old, new):
    start = len(content) - 8 - struct.unpack("<I", content[-8:-4])[0]
    footer = content[start:-8].replace(old, new)
    return content[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1"


class OtherWriters(unittest.TestCase):
    def test_every_type_keeps_its_value(self):
        expected = {"a": -128, "A": 2**32 - 1, "huge": 2**64 - 1, "half": 1.5,
                    "wide": Decimal("-1234567890123456789012345678901234567890.0123456789"),
                    "id": "00112233-4455-6677-8899-aabbccddeeff", "raw": [0, -1], "day": "1969-12-31",
                    "time": "23:59:59.999999", "utc": "2024-02-29 10:00:00.123456789",
                    "local": "2024-02-29 10:00:00.000000000", "names": {"1": "last", "2": None},
                    "items": [{"tags": ["x", None]}, None, {"tags": []}]}
        self.assertEqual(rows_of(TYPES), [expected, dict.fromkeys(expected)])
        self.assertEqual(rows_of(converted(READER, service("ParquetRecordSetWriter"), TYPES)), rows_of(TYPES))
        self.assertEqual(rows_of(INT96), [{"utc": expected["utc"]}, {"utc": None}])

    def test_a_timestamp_without_a_zone_shows_the_same_clock_in_any_zone(self):
        text = service("FreeFormTextRecordSetWriter", {"Text": "${local}"})
        test = {"name": "local", "flow": conversions((READER, text)), "inputs": [{"to": "p0", **binary(TYPES)}],
                "expect": {"p0.success": [{"content": "2024-02-29 10:00:00\n\n"}]}}
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "tests.json")
            path.write_text(json.dumps({"tests": [test]}))
            subprocess.run([os.environ["SLUICE"], "test", path], env=os.environ | {"TZ": "Asia/Tokyo"}, check=True)

    def test_the_element_of_an_old_style_list_stays_a_record(self):
        old_style = with_footer_changed(written([{"a": [1, 2]}]), b"\x04list", b"\x05array")
        self.assertEqual(rows_of(old_style), [{"a": [{"element": 1}, {"element": 2}]}])

    def test_a_stated_schema_picks_and_converts_columns(self):
        schema = {"type": "record", "name": "r", "fields": [{"name": "huge", "type": ["null", "string"]}]}
        self.assertEqual(rows_of(TYPES, service("ParquetReader", schema=schema)),
                         [{"huge": str(2**64 - 1)}, {"huge": None}])


class Damage(unittest.TestCase):
    def test_each_fault_is_named(self):
        self.assertEqual(rows_of(CHECKSUMS), [{"text": "checked"}])
        check([refusal(READER, cause, content) for cause, content in (
            ("is not a Parquet file", b"id,name\n1,Ana\n"),
            ("does not begin with PAR1", b""),
            ("it has no footer", b"PAR1"),
            ("may be truncated", TYPES[:-1]),
            ("is encrypted", b"PARE" + TYPES[4:-4] + b"PARE"),
            ("claims more bytes than the file has", TYPES[:-8] + b"\xff\xff\xff\x7fPAR1"),
            ("its metadata is damaged", b"PAR1" + b"\xff" * 20 + struct.pack("<I", 20) + b"PAR1"),
            ("the header of a page is damaged", TYPES[:4] + b"\xff" * 12 + TYPES[16:]),
            ("does not match its checksum", CHECKSUMS.replace(b"checked", b"chucked")),
            ("field /text: its text is not valid UTF-8", written([{"text": "abcd"}]).replace(b"abcd", b"ab\xffd")))])

    def test_a_page_that_crashes_the_decoder_fails_alone(self):
        # A block of no values, where the page says 128, makes DuckDB write past a buffer.
        crashing = DELTA.replace(b"\x80\x01\x04\x02", b"\x80\x00\x04\x02")
        check([{"name": "crash", "flow": conversions((READER, JSON)),
                "inputs": [{"to": "p0", **binary(one)} for one in (DELTA, crashing, DELTA)],
                "expect": {"p0.success": [{"content": '[{"text":"abc"},{"text":"abd"}]'}] * 2,
                           "p0.failure": [binary(crashing)]}}])

    def test_no_changed_byte_ends_the_engine(self):
        flow = conversions((READER, JSON))
        flow["processors"]["done"] = {"type": "UpdateAttribute"}
        flow["connections"] += [{"from": "p0", "on": way, "to": "done"} for way in ("success", "failure")]
        changed = [TYPES[:at] + bytes([TYPES[at] ^ 1 << at % 8]) + TYPES[at + 1:] for at in range(0, len(TYPES), 11)]
        check([{"name": "all arrive", "flow": flow, "inputs": [{"to": "p0", **binary(one)} for one in changed],
                "expect": {"done.success": [{}] * len(changed)}}])
