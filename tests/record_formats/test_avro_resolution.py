"""Avro keeps its branches and numbers, and is read under another schema as its specification says."""

import bz2
import json
import lzma
import struct
import unittest
import zlib
from typing import Any

from avro_bytes import block, header, long, sized
from flows import Json, binary, check, conversions, converted, record, refusal, service

CREATED, DELETED = record("Created", id="int"), record("Deleted", id="int")
SUIT = {"type": "enum", "name": "Suit", "symbols": ["CLUBS", "HEARTS"]}
PAIR = {"type": "fixed", "name": "Pair", "size": 2}
BARE = {"Schema Write Strategy": "no-schema"}
MICROS = 1_700_000_000_123_456


def logical(base: str, name: str, **more: object) -> Json:
    return {"type": base, "logicalType": name, **more}


def with_default(kind: Any, default: Any, name: str = "a") -> Json:
    return {"type": "record", "name": "r", "fields": [{"name": name, "type": kind, "default": default}]}


def converts(reader: Json, writer: Json, given: bytes, wanted: bytes) -> Json:
    return {"name": json.dumps([reader, writer, str(given[-40:])]), "flow": conversions((reader, writer)),
            "inputs": [{"to": "p0", **binary(given)}], "expect": {"p0.success": [binary(wanted)]}}


def rewritten(kind: Any, datum: bytes, wanted: bytes, read_as: Json | None = None,
              written_as: Json | None = None) -> Json:
    return converts(service("AvroReader", schema=read_as), service("AvroRecordSetWriter", BARE, written_as),
                    header(kind) + block(datum), wanted)


def as_json(kind: Any, datum: bytes, wanted: str, read_as: Json | None = None) -> Json:
    return converts(service("AvroReader", schema=read_as), service("JsonRecordSetWriter"),
                    header(kind) + block(datum), f"[{wanted}]".encode())


# Two types, and a datum of each that the other could also hold.
ALIKE: list[tuple[Any, bytes, Any, bytes]] = [
    (CREATED, long(1), DELETED, long(1)),
    (record("a.Event", id="int"), long(1), record("b.Event", id="int"), long(1)),
    (record("Empty"), b"", record("Blank"), b""),
    ({"type": "map", "values": "int"}, long(1) + sized(b"id") + long(1) + long(0), CREATED, long(1)),
    ("double", struct.pack("<d", 0.1), "float", struct.pack("<f", 0.1)),
    ("string", sized(b"NaN"), "double", struct.pack("<d", float("nan"))),
    ("int", long(5), "long", long(5)),
    ("string", sized(b"HEARTS"), SUIT, long(1)),
    (SUIT, long(1), SUIT | {"name": "Other"}, long(1)),
    ("bytes", sized(b"ab"), PAIR, b"ab"),
    (logical("bytes", "decimal", precision=5), sized(b"\x05"), "long", long(5)),
]


class Branches(unittest.TestCase):
    def test_a_value_keeps_its_branch_whatever_the_order_of_the_union(self) -> None:
        tests = []
        for one, first, other, second in ALIKE:
            union, turned = [one, "null", other], record("r", a=[other, "null", one])
            for index, datum in ((0, first), (2, second)):
                given, moved = long(index) + datum, long(2 - index) + datum
                listed = long(1) + given + long(0)
                tests += [rewritten(union, given, given),
                          rewritten({"type": "array", "items": union}, listed, listed),
                          rewritten(union, given, moved, read_as=turned),
                          rewritten(union, given, moved, written_as=turned)]
        check(tests)

    def test_other_processors_keep_the_branch(self) -> None:
        tests = []
        for one, first, other, second in ALIKE:
            datums = long(0) + first + long(1) + second
            grown = long(0) + first + long(0) + sized(b"x") + long(1) + second + long(0) + sized(b"x")
            for kind, properties, expect in (
                    ("UpdateRecord", {"/b": "x"}, {"p0.success": [binary(grown)]}),
                    ("QueryRecord", {"all": "SELECT * FROM FLOWFILE"},
                     {"p0.all": [binary(datums)], "p0.original": [{}]}),
                    ("SplitRecord", {"Records Per Split": 2}, {"p0.splits": [binary(datums)], "p0.original": [{}]}),
                    ("MergeRecord", {}, {"p0.merged": [binary(datums)], "p0.original": [{}]})):
                test = rewritten([one, other], b"", b"") | {"name": f"{kind} {one} {other}", "expect": expect}
                test["flow"]["processors"]["p0"]["type"] = kind
                test["flow"]["processors"]["p0"]["properties"] |= properties
                tests.append(test | {"inputs": [{"to": "p0", **binary(header([one, other]) + block(datums, 2))}]})
        check(tests)

    def test_each_branch_grows_to_hold_what_is_set_in_it(self) -> None:
        for path, wanted in (("/a/note", [{"id": 1, "note": "x"}, {"id": 2, "note": "x"}]),
                             ("/a/id", [{"id": "x"}] * 2)):
            content = header([CREATED, DELETED]) + block(long(0) + long(1) + long(1) + long(2), 2)
            flow = conversions((service("AvroReader"), service("AvroRecordSetWriter")),
                               (service("AvroReader"), service("JsonRecordSetWriter")))
            flow["processors"]["p0"]["type"] = "UpdateRecord"
            flow["processors"]["p0"]["properties"][path] = "x"
            check([{"name": path, "flow": flow, "inputs": [{"to": "p0", **binary(content)}],
                    "expect": {"p1.success": [{"content_json": [{"a": event} for event in wanted]}]}}])

    def test_sql_compares_the_values_of_a_union_whatever_their_branch(self) -> None:
        datums = long(1) + long(1) + long(0) + sized(b"HEARTS") + long(1) + long(0)
        content = header(["string", SUIT]) + block(datums, 3)
        queries = {"SELECT COUNT(*) AS n FROM FLOWFILE WHERE a = 'HEARTS'": [{"n": 2}],
                   "SELECT COUNT(*) AS n FROM FLOWFILE WHERE a IN ('CLUBS') AND a LIKE 'C%'": [{"n": 1}],
                   "SELECT a, COUNT(*) AS n FROM FLOWFILE GROUP BY a ORDER BY a":
                       [{"a": "CLUBS", "n": 1}, {"a": "HEARTS", "n": 2}],
                   "SELECT COUNT(*) AS n FROM FLOWFILE x JOIN FLOWFILE y ON x.a = y.a": [{"n": 5}]}
        flow = conversions((service("AvroReader"), service("JsonRecordSetWriter")))
        flow["processors"]["p0"]["type"] = "QueryRecord"
        flow["processors"]["p0"]["properties"] |= {f"q{index}": query for index, query in enumerate(queries)}
        answers = {f"p0.q{index}": [{"content_json": rows}] for index, rows in enumerate(queries.values())}
        check([{"name": "queries", "flow": flow, "inputs": [{"to": "p0", **binary(content)}],
                "expect": answers | {"p0.original": [{}]}}])

    def test_a_record_is_matched_by_its_name_or_an_alias_and_never_by_its_fields(self) -> None:
        union, datum = [CREATED, DELETED], long(1) + long(7)
        removed = record("Removed", id="long")
        check([rewritten(union, datum, datum, read_as=record("r", a=[CREATED, record("new.Deleted", id="long")])),
               rewritten(union, datum, datum, read_as=record("r", a=[CREATED, removed | {"aliases": ["Deleted"]}])),
               refusal(service("AvroReader", schema=record("r", a=[CREATED, removed])), "no record of the name",
                       header(union) + block(datum))])

    def test_the_written_type_picks_the_branch_of_a_stated_union_and_the_value_does_not(self) -> None:
        cases: list[tuple[Any, bytes, list[Any], bytes]] = [
            ("long", long(5), ["int", "double"], struct.pack("<d", 5)),
            ("int", long(5), ["string", "double", "long"], struct.pack("<d", 5)),
            ("string", sized(b"12"), ["int", "bytes"], sized(b"12")),
            ("string", sized(b"HEARTS"), [SUIT, "bytes"], sized(b"HEARTS")),
            ("bytes", sized(b"ab"), [PAIR, "string"], sized(b"ab")),
            (logical("int", "date"), long(3), ["long", "int"], long(3)),
            (logical("int", "date"), long(3), ["boolean", "double", "float"], struct.pack("<d", 3)),
            (logical("bytes", "decimal", precision=4, scale=2), sized(b"\x04\xd2"), ["int", "bytes"],
             sized(b"\x04\xd2"))]
        check([rewritten(kind, datum, long(1) + wanted, read_as=record("r", a=union))
               for kind, datum, union, wanted in cases])

    def test_a_float_that_is_read_as_a_double_is_the_same_number(self) -> None:
        datum = struct.pack("<f", 0.1)
        check([rewritten("float", datum, struct.pack("<d", *struct.unpack("<f", datum)),
                         read_as=record("r", a="double"))])


class LogicalTypes(unittest.TestCase):
    def test_a_logical_type_and_the_number_under_it_are_the_same(self) -> None:
        tests = []
        for base, name, count in (("long", "timestamp-micros", MICROS), ("long", "timestamp-micros", -1),
                                  ("long", "timestamp-nanos", MICROS * 1000 + 7), ("long", "timestamp-millis", 5),
                                  ("long", "time-micros", 1234), ("int", "time-millis", 5), ("int", "date", 19_000)):
            kind, datum = logical(base, name), long(count)
            tests += [rewritten(kind, datum, datum),
                      rewritten(kind, datum, datum, written_as=record("r", a=base)),
                      rewritten(base, datum, datum, read_as=record("r", a=kind)),
                      *(as_json(kind, datum, f'{{"a":{count}}}', record("r", a=plain))
                        for plain in (base, "long", ["null", base], ["string", base]))]
        check(tests)

    def test_a_decimal_and_the_bytes_under_it_are_the_same(self) -> None:
        decimal = {"logicalType": "decimal", "precision": 4, "scale": 2}
        for plain, datum in (({"type": "bytes"}, sized(b"\x04\xd2")), (PAIR, b"\xff\xfe"), (PAIR, b"\x00\x00")):
            check([rewritten(plain | decimal, datum, datum, read_as=record("r", a=plain)),
                   rewritten(plain, datum, datum, read_as=record("r", a=plain | decimal))])

    def test_microseconds_go_to_text_as_milliseconds_and_come_back(self) -> None:
        kind = logical("long", "timestamp-micros")
        reader = service("JsonTreeReader", schema=record("r", a=kind))
        check([as_json(kind, long(MICROS), '{"a":1700000000123}'),
               as_json(kind, long(MICROS), '{"a":1700000000123}', record("r", a=kind)),
               as_json(logical("long", "time-micros"), long(3_723_456_789), '{"a":3723456}'),
               converts(reader, service("AvroRecordSetWriter", BARE), b'{"a":1700000000123}', long(MICROS - 456)),
               converts(reader, service("AvroRecordSetWriter", BARE), b'{"a":%d}' % MICROS, long(MICROS))])

    def test_an_invalid_one_is_ignored(self) -> None:
        decimals: list[Json] = [{}, {"precision": 0}, {"precision": 2, "scale": 3}, {"precision": 2, "scale": -1},
                                {"precision": "2"}]
        check([*(as_json(logical("bytes", "decimal", **more), sized(b"\x01"), '{"a":[1]}') for more in decimals),
               as_json(PAIR | {"logicalType": "decimal", "precision": 5}, b"\x00\x01", '{"a":[0,1]}'),
               as_json(PAIR | {"logicalType": "decimal", "precision": 4}, b"\x00\x01", '{"a":1}'),
               as_json(logical("long", "date"), long(3), '{"a":3}')])


class Defaults(unittest.TestCase):
    def test_a_missing_field_has_its_default_in_the_type_of_the_field(self) -> None:
        decimal = logical("bytes", "decimal", precision=5, scale=2)
        cases = [("bytes", "\u00ff\u0000", sized(b"\xff\x00")), (PAIR, "\u00ff\u0080", b"\xff\x80"),
                 (decimal, "\u0004\u00d2", sized(b"\x04\xd2")), (decimal, "1", sized(b"1")), (SUIT, "HEARTS", long(1)),
                 ([SUIT, "string"], "HEARTS", long(0) + long(1)),
                 (["float", "double"], 1.5, long(0) + struct.pack("<f", 1.5)),
                 ([logical("int", "date"), "string"], 3, long(0) + long(3)),
                 ({"type": "array", "items": "bytes"}, ["\u00ff"], long(1) + sized(b"\xff") + long(0)),
                 (record("Inner", on=logical("int", "date"), raw="bytes"), {"on": 3, "raw": "\u00ff"},
                  long(3) + sized(b"\xff"))]
        check([rewritten("int", long(1), wanted, **{role: with_default(kind, default, "b")})
               for kind, default, wanted in cases for role in ("read_as", "written_as")])

    def test_a_null_stays_null(self) -> None:
        kind = ["string", "null"]
        stated = with_default(kind, "x")
        check([rewritten(kind, long(1), long(1), read_as=stated), rewritten(kind, long(1), long(1), written_as=stated),
               as_json(kind, long(1), '{"a":null}', stated),
               refusal(service("AvroReader", schema=with_default("string", "x")), "field /a: it is null",
                       header(kind) + block(long(1)))])

    def test_a_symbol_that_the_reader_lacks_is_the_default_of_its_enum(self) -> None:
        fewer = SUIT | {"symbols": ["CLUBS", "UNKNOWN"]}
        check([as_json(SUIT, long(1), '{"a":"UNKNOWN"}', record("r", a=fewer | {"default": "UNKNOWN"})),
               as_json(SUIT, long(0), '{"a":"CLUBS"}', record("r", a=fewer | {"default": "UNKNOWN"})),
               refusal(service("AvroReader", schema=record("r", a=fewer)), "symbols", header(SUIT) + block(long(1)))])

    def test_a_missing_field_that_has_no_default_and_allows_no_null_fails(self) -> None:
        content = header(CREATED) + block(long(1))
        check([refusal(service("AvroReader", schema=record("r", b="int")), "field /b: the data has no such", content),
               refusal(service("AvroReader", schema=record("r", a=record("Created", b="int"))), "field /a/b", content),
               as_json(CREATED, long(1), '{"b":null}', record("r", b=["null", "int"]))])


class Files(unittest.TestCase):
    def test_the_same_records_give_the_same_bytes(self) -> None:
        first, second = (converted(service("CSVReader"), service("AvroRecordSetWriter"), b"a\n1\n") for _ in range(2))
        self.assertEqual(first, second)

    def test_a_flipped_bit_in_a_block_with_a_checksum_fails_or_does_no_harm(self) -> None:
        datums = b"".join(map(long, range(8)))
        rows = json.dumps([{"a": number % 8} for number in range(16)], separators=(",", ":"))
        blocks = {b"deflate": zlib.compress(datums)[2:-1], b"bzip2": bz2.compress(datums), b"xz": lzma.compress(datums),
                  b"snappy": b"\x08\x1c" + datums + struct.pack(">I", zlib.crc32(datums))}
        for codec, packed in blocks.items():
            start, last = header("int", codec) + block(packed, 8), block(packed, 8)
            test = converts(service("AvroReader"), service("JsonRecordSetWriter"), start + last, rows.encode())
            check([test])
            flow = test["flow"]
            flow["processors"]["p0"]["terminate"] = ["failure"]
            flow["processors"]["same"] = {"type": "RouteOnContent", "terminate": ["whole"],
                                          "properties": {"whole": rf"\Q{rows}\E"}}
            flow["connections"].append({"from": "p0", "on": "success", "to": "same"})
            damaged = [last[:at] + bytes([last[at] ^ mask]) + last[at + 1:]
                       for at in range(len(last)) for mask in (2, 0x40)]
            check([test | {"inputs": [{"to": "p0", **binary(start + end)} for end in damaged],
                           "expect": {"same.unmatched": []}}])

    def test_the_fast_reader_setting_changes_no_record(self) -> None:
        check([converts(service("AvroReader", {"Fast Reader Enabled": value}), service("JsonRecordSetWriter"),
                        header("int") + block(long(1)), b'[{"a":1}]') for value in (True, False)])
