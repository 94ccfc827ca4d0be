"""CSV, JSON and XML that is cut short or damaged fails whole, in every record processor."""

import unittest

from flows import binary, check, record, service

SCHEMA = record("row", id="int", city=["null", "string"])

PROCESSORS = {
    "ConvertRecord": {},
    "ValidateRecord": {},
    "SplitRecord": {"Records Per Split": 1},
    "MergeRecord": {},
    "PartitionRecord": {"id": "/id"},
    "UpdateRecord": {"/city": "x"},
    "QueryRecord": {"all": "SELECT * FROM FLOWFILE"},
}


def fails(kind, reader, content):
    properties = {"Record Reader": "r", "Record Writer": "w", **PROCESSORS[kind]}
    flow = {"services": {"r": reader, "w": service("JsonRecordSetWriter")},
            "processors": {"p": {"type": kind, "properties": properties}}}
    return {"name": f"{kind} {content!r}", "flow": flow, "inputs": [{"to": "p", **binary(content)}],
            "expect": {"p.failure": [binary(content)]}}


def check_cuts(kind, properties, sound, rest):
    """Each cut in `rest` goes to ConvertRecord. One of them, and a bad byte in its place, go to all the processors."""
    tests = []
    middle = len(rest) // 2
    for reader in (service(kind, properties), service(kind, properties, SCHEMA)):
        tests += [fails("ConvertRecord", reader, sound + rest[:cut]) for cut in range(1, len(rest))]
        for processor in PROCESSORS:
            tests.append(fails(processor, reader, sound + rest[:middle]))
            tests.append(fails(processor, reader, sound + rest[:middle] + b"\xff" + rest[middle:]))
    check(tests)


class CutText(unittest.TestCase):
    def test_a_quoted_cell(self):
        check_cuts("CSVReader", {"Treat First Line as Header": True}, b"id,city\n1,a\n2,", '"é,\nb"'.encode())

    def test_a_json_array(self):
        check_cuts("JsonTreeReader", {}, b'[{"id":1}', ',{"id":2,"city":"é"}]'.encode())

    def test_json_lines(self):
        check_cuts("JsonTreeReader", {}, b'{"id":1}\n', b'{"id":22}')

    def test_what_follows_the_starting_field(self):
        nested = {"Starting Field Strategy": "NESTED_FIELD", "Starting Field Name": "rows"}
        check_cuts("JsonTreeReader", nested, b'{"rows":[{"id":1}]', b',"more":[1]}')

    def test_an_xml_element(self):
        check_cuts("XMLReader", {"Expect Records as Array": True}, b"<r><x><id>1</id></x>", b"<x><id>2</id></x></r>")


if __name__ == "__main__":
    unittest.main()
