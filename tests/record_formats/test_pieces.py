"""Large content is cut into pieces for all threads, and read with a guessed schema. Neither may change a result."""

import csv
import io
import json
import os
import random
import tempfile
import unittest
from pathlib import Path

from flows import check, converted, record, service, sluice

SEED = int(os.environ.get("SEED", "1"))
FILES = int(os.environ.get("FILES", "8"))

# Content of this size is cut into 16 pieces.
SIZE = 300_000

TEXTS = ["plain", "a, comma", 'a "quote"', "two\nlines", "1,a,x\n2,b,y\n3,c,z\n4,d,w\n", '"\n"', "é\U0001F600",
         " padded ", "", '},{"id":1},{"id":2}', "}\n{", "back\\slash", "\r\n"]
LATE_VALUES = [1.5, 2**40, 10**25, "007", "True", "word", None]
LATE_CELLS = ["7" * 32, "0" + "7" * 31, "7" * 29 + "e12", "True", "TRUE", "08", "8", " 8", "1e5", ""]
CSV_FAULTS = [b"1,a,x,surplus\n", b"1\n", b'1,"open\n', b'1,"a"b,c\n', b"1,\xff,x\n", b"x,a,b\n", b"1,a,x,\n",
              b"\n,,\n", b"1,a,\n", b"1,a," + b"long" * 70_000 + b"\n"]
JSON_FAULTS = [b"7", b"null", b'{"id":}', b'{"id":1,"id":2}', b'{"k":"\xff"}', b'[{"id":1}]', b'{"id":"x"}', b"]",
               b'\xef\xbb\xbf{"id":1}', b'{"new":{"a":[null]}}', b'{"note":"' + b"long" * 70_000 + b'"}']

CSV, JSON = service("CSVReader"), service("JsonTreeReader")
SCHEMA = record("r", id=["null", "long"], k=["null", "string"], note=["null", "string"])
TO_JSON, TO_CSV = service("JsonRecordSetWriter"), service("CSVRecordSetWriter")

# Each has a type, a writer, properties, and the relationships that are kept.
JOBS = [
    ("ConvertRecord", service("JsonRecordSetWriter", {"Schema Write Strategy": "full-schema-attribute"}), {},
     ["success"]),
    ("ConvertRecord", TO_CSV, {}, ["success"]),
    ("ConvertRecord", service("AvroRecordSetWriter"), {}, ["success"]),
    ("UpdateRecord", service("JsonRecordSetWriter", {"Pretty Print JSON": True}),
     {"/k": "${field.value:toUpper()}", "/id": "${field.value:replace('777', 'x')}", "/new": "1"}, ["success"]),
    ("UpdateRecord", TO_CSV, {"/n": "${record.index}"}, ["success"]),
    ("PartitionRecord", TO_JSON, {"k": "/k"}, ["success", "original"]),
    ("PartitionRecord", service("AvroRecordSetWriter"), {"k": "/k"}, ["success", "original"]),
    ("ValidateRecord", TO_CSV, {}, ["valid", "invalid"]),
    ("LookupRecord", TO_JSON, {"Lookup Service": "table", "key": "/id", "Result RecordPath": "/found"}, ["success"]),
    ("JoltTransformRecord", TO_JSON, {"Jolt Transform": "Shift", "Jolt Specification": '{"id": "a.b", "k": "c"}'},
     ["success", "original"]),
    ("SplitRecord", TO_CSV, {"Records Per Split": 4000}, ["splits", "original"]),
    ("CalculateRecordStats", None, {"k": "/k", "id": "/id"}, ["success"]),
]


def rows_of(dice):
    texts = dice.sample(TEXTS, dice.randint(1, 5))
    rows = [{"id": index, "k": dice.choice("abc"), "note": dice.choice(texts) + "x" * dice.choice([0, 0, 150])}
            for index in range(SIZE // 55)]
    if dice.random() < 0.5:
        dice.choice(rows[len(rows) // 2:])["id"] = dice.choice(LATE_VALUES)
    return rows


def hashes_content(dice):
    rows = [[str(index), dice.choice("abc"), f"{dice.getrandbits(124):031x}f"] for index in range(SIZE // 40)]
    for _ in range(dice.randint(1, 4)):
        dice.choice(rows[len(rows) * 2 // 3:-600])[dice.choice([1, 2])] = dice.choice(LATE_CELLS)
    return "\n".join(["id,k,note", *map(",".join, rows)]).encode()


def with_faults(dice, parts, faults):
    for fault in dice.sample(faults, dice.choice([0, 1, 1, 2])):
        parts.insert(dice.randrange(len(parts) // 3, len(parts) + 1), fault)
    return parts


def csv_content(dice):
    ending = dice.choice(["\n", "\n", "\r\n", "\n\n", ",\n"])
    quoting = dice.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    lines = []
    for row in rows_of(dice):
        text = io.StringIO()
        csv.writer(text, quoting=quoting).writerow(row.values())
        lines.append((text.getvalue()[:-2] + ending).encode())
    content = dice.choice([b"", b"\xef\xbb\xbf"]) + b"id,k,note\n" + b"".join(with_faults(dice, lines, CSV_FAULTS))
    return content[:dice.choice([None, None, -1, -4])]


def json_content(dice):
    rows = rows_of(dice)
    for row in dice.sample(rows, dice.choice([0, 1, len(rows)])):
        row["items"] = [{"id": index} for index in range(dice.choice([0, 2, 9]))]
    indent, is_ascii = dice.choice([None, None, 1]), dice.random() < 0.5
    parts = [json.dumps(row, indent=indent, ensure_ascii=is_ascii).encode() for row in rows]
    opening, separator, closing = dice.choice(
        [(b"", b"\n", b"\n"), (b"", b"\r\n", b""), (b"", b"", b""), (b"[", b",", b"]"), (b"[\n", b" ,\n", b"]\n")])
    return opening + separator.join(with_faults(dice, parts, JSON_FAULTS)) + closing


def flow_of(reader, directory, threads):
    """Writes each result of each job to a file, and its attributes to another."""
    described = "(?!uuid|fragment.identifier|file\\.|absolute|path).*"
    processors = {
        "get": {"type": "GetFile", "properties": {"Input Directory": str(directory / "in")}},
        "describe": {"type": "AttributesToJSON", "properties": {
            "Destination": "flowfile-content", "Attributes Regular Expression": described}},
        "put": {"type": "PutFile", "properties": {"Directory": str(directory / "content")}},
        "put attributes": {"type": "PutFile", "properties": {"Directory": str(directory / "attributes")},
                           "terminate": ["success"]}}
    services = {"reader": reader, "table": service("SimpleKeyValueLookupService", {"3000": "a", "4000": "b"})}
    links = [("put", "success", "describe"), ("describe", "success", "put attributes")]
    for index, (kind, writer, properties, relationships) in enumerate(JOBS):
        name = f"{kind}{index}"
        processors[name] = {"type": kind, "properties": {"Record Reader": "reader", **properties}}
        if writer:
            services[f"writer{index}"] = writer
            processors[name]["properties"]["Record Writer"] = f"writer{index}"
        links.append(("get", "success", name))
        for relationship in (*relationships, "failure"):
            label = f"{name}-{relationship}"
            processors[label] = {"type": "UpdateAttribute",
                                 "properties": {"filename": "${filename}-" + label + "-${fragment.index}"}}
            links += [(name, relationship, label), (label, "success", "put")]
    return {"settings": {"threads": threads}, "services": services, "processors": processors,
            "connections": [{"from": source, "on": on, "to": target} for source, on, target in links]}


def results(reader, contents, threads):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "in").mkdir()
        for index, content in enumerate(contents):
            (directory / "in" / str(index)).write_bytes(content)
        (directory / "flow.json").write_text(json.dumps(flow_of(reader, directory, threads)))
        sluice("run", directory / "flow.json", "--once", "--data", directory / "data")
        return {path.name: (json.loads(path.read_text()), (directory / "content" / path.name).read_bytes())
                for path in (directory / "attributes").iterdir()}


class Pieces(unittest.TestCase):
    def check_agreement(self, reader, make_content):
        dice = random.Random(f"{SEED} {reader}")
        contents = [make_content(dice) for _ in range(FILES)]
        alone, shared = results(reader, contents, threads=1), results(reader, contents, threads=4)
        self.assertGreaterEqual(len(alone), len(contents) * len(JOBS))
        self.assertEqual(sorted(shared), sorted(alone))
        for name, (attributes, content) in alone.items():
            self.assertEqual(shared[name][0], attributes, name)
            self.assertTrue(shared[name][1] == content, f"the content of {name} differs")

    def test_csv_gives_the_same_on_one_thread_and_on_four(self):
        self.check_agreement(CSV, csv_content)

    def test_so_does_csv_with_a_stated_schema_and_escapes(self):
        properties = {"Treat First Line as Header": True, "Escape Character": "\\", "Comment Marker": "2"}
        self.check_agreement(service("CSVReader", properties, SCHEMA), csv_content)

    def test_so_do_words_with_late_cells_that_look_like_numbers(self):
        self.check_agreement(CSV, hashes_content)

    def test_so_does_json(self):
        self.check_agreement(JSON, json_content)

    def test_so_does_json_in_a_nested_field(self):
        reader = service("JsonTreeReader", {"Starting Field Strategy": "NESTED_FIELD", "Starting Field Name": "all"})
        self.check_agreement(reader, lambda dice: b'{"all":[' + json.dumps(rows_of(dice)).encode()[1:] + b',"other":' +
                             json.dumps(rows_of(dice)).encode() + b"}")


class GuessedSchemas(unittest.TestCase):
    """The odd record is far from the start, the middle and the end, which are sampled."""

    def test_a_late_code_makes_all_earlier_cells_strings(self):
        cells = [str(index) for index in range(200_000)]
        cells[150_000] = "007"
        self.assertEqual(json.loads(converted(CSV, TO_JSON, "\n".join(["a", *cells]).encode())),
                         [{"a": cell} for cell in cells])

    def test_cells_among_words_are_compared_alike_wherever_the_first_number_is(self):
        for odd in (["08", "007"], ["True", "007"], ["08", "1e5"], ["1e5", "08"], ["1e5", "word"]):
            cells = ["word"] * 200_000
            cells[140_000], cells[170_000] = odd
            update = {"Record Reader": "in", "Record Writer": "out", "/a[. = '7']": "hit", "/a[. = '8']": "hit",
                      "/a[. = 'true']": "hit"}
            flow = {"services": {"in": CSV, "out": TO_CSV},
                    "processors": {"update": {"type": "UpdateRecord", "properties": update}}}
            expected = ["hit" if cell in ("08", "007", "True") else cell for cell in cells]
            check([{"name": str(odd), "flow": flow, "inputs": [{"to": "update", "content": "\n".join(["a", *cells])}],
                    "expect": {"update.success": [{"content": "\n".join(["a", *expected, ""])}]}}])

    def test_a_late_field_gets_a_column(self):
        lines = ['{"a":1}'] * 200_000
        lines[150_000] = '{"b":2,"a":1}'
        self.assertTrue(converted(JSON, TO_CSV, "\n".join(lines).encode()) ==
                        b"a,b\n" + b"1,\n" * 150_000 + b"1,2\n" + b"1,\n" * 49_999)

    def test_a_late_null_or_wide_number_changes_the_schema(self):
        for odd, item in (("[null]", ["int", "null"]), ("[3000000000]", "long"), ("[2]", "int")):
            lines = ['{"a":[1]}'] * 60_000
            lines[45_000] = '{"a":' + odd + "}"
            with self.subTest(odd):
                content = converted(JSON, service("AvroRecordSetWriter"), "\n".join(lines).encode())
                schema, _ = json.JSONDecoder().raw_decode(content[content.index(b'{"type"'):].decode("latin-1"))
                self.assertIn({"type": "array", "items": item}, schema["fields"][0]["type"])
