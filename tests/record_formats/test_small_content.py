"""The fast paths for small messages give what the general ones give."""

import json
import random
import struct
import tempfile
import unittest
from pathlib import Path

from flows import binary, check, conversions, converted, record, refusal, service

JSON_READER, JSON_WRITER = service("JsonTreeReader"), service("JsonRecordSetWriter")


class SmallContent(unittest.TestCase):
    def test_a_lone_object_is_read_as_it_is_within_an_array(self) -> None:
        wide = json.dumps({f"f{number}": number for number in range(100)}, separators=(",", ":"))
        cases = [(r' {"a\n": "\u00e9\"", "": [1.50, {"b": true}, []], "c": {}} ',
                  r'{"a\n":"é\"","":[1.50,{"b":true},[]],"c":{}}'),
                 ('{"a": 1, "b": {"c": 2, "c": 3}, "a": 4}', '{"a":4,"b":{"c":3}}'),
                 ('{"a": 1} {"a": 2}', '{"a":1},{"a":2}'), ("{}", "{}"), (wide, wide)]
        inputs = [{"to": "p0", "content": text} for given, _ in cases
                  for text in [given, f"[{given.replace('} {', '},{')}]"]]
        expected = [{"content": f"[{printed}]"} for _, printed in cases for _ in range(2)]
        typed = service("JsonTreeReader", schema=record("r", a="int"))
        check([{"name": "alike", "flow": conversions((JSON_READER, JSON_WRITER)), "inputs": inputs,
                "expect": {"p0.success": expected}},
               refusal(typed, "record 1, line 3", b'\n\n{"a": "x"}'), refusal(typed, "not valid JSON", b'{"a": 1} x')])

    def test_odd_content_is_read_as_it_is_when_it_is_large(self) -> None:
        values = [b"-0", b"1E400", b"01", b"1.", b"NaN", b"9" * 2000, b"tru", b"[1,]", b'"\xff"', b'"\xed\xa0\x80"',
                  b'"\t"', b'"\0"', rb'"\ud800"', rb'"\ud83d\ude00\u0000\/"', rb'"\x"', b'"\xf0\x9f\x98\x80"',
                  rb'1, "\u0061": 2', b"1,", b"1 /* */", *(b"[" * depth + b"]" * depth for depth in (30, 200, 2000))]
        with tempfile.TemporaryDirectory() as directory:
            flow = conversions((JSON_READER, JSON_WRITER))
            flow["processors"]["p0"]["terminate"] = ["failure"]
            flow["processors"]["keep"] = {"type": "PutFile", "terminate": ["success"],
                                          "properties": {"Directory": directory + "/${padding}"}}
            flow["connections"].append({"from": "p0", "on": "success", "to": "keep"})
            inputs = [{"to": "p0", "attributes": {"filename": str(number), "padding": str(padding)},
                       **binary(b'{"a": %s}' % value + b" " * padding)}
                      for number, value in enumerate(values) for padding in (0, 20_000)]
            check([{"name": "odd", "flow": flow, "live": ["keep"], "inputs": inputs, "expect": {"keep.failure": []}}])
            small, large = ({it.name: it.read_bytes() for it in Path(directory, name).iterdir()}
                            for name in ("0", "20000"))
        self.assertEqual(small, large)
        self.assertTrue(0 < len(small) < len(values))

    def test_a_double_gets_its_shortest_digits(self) -> None:
        chance = random.Random(1)
        numbers = [1e-4, 100.0, 2.0 ** 53 - 1, -0.1]
        numbers += [chance.uniform(1, 10) * 10.0 ** chance.randint(-4, 14) for _ in range(2000)]
        printed = converted(service("AvroReader", schema=record("r", x="double")), JSON_WRITER,
                            struct.pack(f"<{len(numbers)}d", *numbers))
        self.assertEqual([it["x"] for it in json.loads(printed, parse_float=str)], [repr(it) for it in numbers])

    def test_a_float_gets_its_shortest_digits(self) -> None:
        texts = ["0.1", "0.0001", "16777215.0", "16777216.0", "33554470.0", "1.5", "-100.0"]
        printed = converted(service("AvroReader", schema=record("r", x="float")), JSON_WRITER,
                            struct.pack(f"<{len(texts)}f", *map(float, texts)))
        self.assertEqual([it["x"] for it in json.loads(printed, parse_float=str)], texts)
