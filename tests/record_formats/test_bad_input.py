"""Damaged content, and content past a limit, goes to `failure` whole and with its cause."""

import random
import tempfile
import unittest
from pathlib import Path

from avro_bytes import block, header, long, sized
from flows import binary, check, conversions, record, refusal, service
from python_avro import write_container


class BadInput(unittest.TestCase):
    def test_damaged_avro_is_refused(self) -> None:
        nulls = {"type": "array", "items": "null"}
        cases = [
            ("not an Avro container", b"a,b\n"),
            ("header cannot be read", header("int")[:-1]),
            ("header cannot be read", b"Obj\x01" + long(1) + long(2**60)),
            ("no codec", header("int", b"lz5")),
            ("may have at most 256 MB", header("int") + long(1) + long(2**40)),
            ("a size is -1", header("int") + long(1) + long(-1)),
            ("record 2: it is cut short", header("int") + block(b"\x02") + long(1) + long(2**27)),
            ("record 2: it is cut short", header("int") + block(b"\x02", 2)),
            ("marker", header("int") + block(b"\x02")[:-1] + b"x"),
            ("after its last record", header("int") + block(b"\x02\x02")),
            ("more than 64 bits", header("long") + block(b"\xff" * 11)),
            ("values for each of its bytes", header("null") + block(b"", 2**62)),
            ("values for each of its bytes", header(nulls) + block(long(5_000_000) + long(0))),
            ("items", header(nulls) + block(long(2**62) + long(0))),
            ("levels deep", header(["null", "r"]) + block(b"\x02" * 2000 + b"\x00")),
            ("field /a: its union has no option 2", header(["null", "int"]) + block(long(2))),
            ("is not an int", header("int") + block(long(2**31))),
            ("is not UTF-8", header("string") + block(sized(b"\xff"))),
            ("twice", header({"type": "map", "values": "null"}) + block(long(2) + sized(b"k") * 2 + long(0))),
            ("too many for a decimal",
             header({"type": "bytes", "logicalType": "decimal", "precision": 9}) + block(sized(b"\x01" * 100_000))),
            ("expands to more than", header("int", b"snappy") + block(b"\xff\xff\xff\xff\x07" + bytes(8))),
            ("cannot be decompressed", header("int", b"snappy") + block(b"\x01\x00\x02" + bytes(4))),
            *(("cannot be decompressed", header("int", codec) + block(b"\x02"))
              for codec in (b"deflate", b"snappy", b"bzip2", b"xz", b"zstandard")),
        ]
        check([refusal(service("AvroReader"), cause, content) for cause, content in cases])

    def test_a_container_that_is_cut_within_a_block_never_passes_for_a_whole_one(self) -> None:
        content = write_container(record("r", a="string"), [{"a": "text"}] * 3, "deflate")
        start = content.index(content[-16:]) + 16
        cuts = random.Random(1).sample(range(start + 1, len(content)), 8)
        check([refusal(service("AvroReader"), "cut short", content[:cut]) for cut in cuts])

    def test_a_container_fails_at_every_cut_in_every_codec_but_between_blocks(self) -> None:
        for codec in ("null", "deflate", "snappy", "bzip2", "zstandard"):
            content = write_container(record("r", a="string"), [{"a": "text"}] * 3, codec)
            first_block = content.index(content[-16:]) + 16
            content += content[first_block:]
            cuts = [content[:cut] for cut in range(len(content))
                    if cut < first_block or not content[:cut].endswith(content[-16:])]
            check([{"name": codec, "flow": conversions((service("AvroReader"), service("JsonRecordSetWriter"))),
                    "inputs": [{"to": "p0", **binary(cut)} for cut in [*cuts, content + b"x", content * 2]],
                    "expect": {"p0.failure": [{}] * (len(cuts) + 2)}}])

    def test_xml_entities_are_never_resolved(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            text, dtd = Path(directory, "text"), Path(directory, "dtd")
            text.write_text("private")
            dtd.write_text('<!ENTITY e "private">')
            laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
            documents = ['<!DOCTYPE r [<!ENTITY e "x">]><r><a>&e;</a></r>',
                         '<!DOCTYPE r [<!ENTITY e "x">]><r a="&e;"/>',
                         f'<!DOCTYPE r [<!ENTITY e SYSTEM "{text}">]><r><a>&e;</a></r>',
                         f'<!DOCTYPE r SYSTEM "{dtd}"><r><a>&e;</a></r>',
                         f'<!DOCTYPE r [<!ENTITY e0 "ha">{laughs}]><r><a>&e12;</a></r>',
                         "<r><a>&nbsp;</a></r>"]
            check([refusal(service("XMLReader"), "never resolved", document.encode()) for document in documents])

    def test_bad_xml_is_refused_with_its_line(self) -> None:
        reader = service("XMLReader", {"Expect Records as Array": True}, record("r", a="int"))
        cases = [("levels deep", b"<a>" * 1001 + b"</a>" * 1001),
                 ("at line 2", b"<rs><r/>\n<r></q></rs>"),
                 ("at line 2", b"<rs><r/></rs>\n<rs/>"),
                 ("UTF-8", b"<rs><r><a>\xe9 </a></r></rs>"),
                 ("takes more than 9 MB", b"<rs><r><a><![CDATA[" + b"x" * 11_000_000 + b"]]></a></r></rs>"),
                 ("outside any record", b"<rs>text<r/></rs>"),
                 ("has only text", b"<r><a>1</a></r>"),
                 ("record 2, line 3", b"<rs>\n<r><a>1</a></r>\n<r><a>x</a></r></rs>")]
        check([refusal(reader, cause, content) for cause, content in cases])

    def test_a_list_is_not_read_as_one_record_of_nulls(self) -> None:
        reader = service("XMLReader", {}, record("r", a=["null", "int"]))
        check([refusal(reader, "one level further in", b"<rs><r><a>1</a></r><r><a>2</a></r></rs>")])
