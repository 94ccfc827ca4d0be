"""A compressed or encoded stream that is cut short or damaged never gives a part of its content."""

import base64
import random
import unittest

from flows import Json, binary, check
from samples import case, flipped, named, refused, sent

TEXT = b"one two three, one two three, four five six\n" * 3

WITH_CHECKSUM = ("gzip", "deflate", "bzip2", "xz-lzma2", "snappy framed", "lz4-framed", "zstd")
WITHOUT_CHECKSUM = ("lzma", "snappy", "brotli")

# These formats have no mark at their end, so a header alone is a whole stream of nothing.
HEADER_BYTES = {"snappy": 16, "snappy framed": 10}


def packed(name: str) -> bytes:
    return sent("CompressContent", {"Compression Format": name}, [named("a", TEXT)], "success", 1)[0]


def unpacking(name: str) -> Json:
    return {"Mode": "decompress", "Compression Format": name}


class Compression(unittest.TestCase):
    def test_streams_in_a_row_are_read_and_a_cut_or_anything_else_fails(self) -> None:
        for name in WITH_CHECKSUM + WITHOUT_CHECKSUM:
            stream = packed(name)
            self.assertEqual(packed(name), stream, name)
            parts = [stream[:cut] for cut in range(len(stream)) if cut != HEADER_BYTES.get(name)]
            check([refused(f"{name}, cut", "CompressContent", unpacking(name), parts),
                   refused(f"{name}, second cut", "CompressContent", unpacking(name),
                           [stream + part for part in parts if part]),
                   refused(f"{name}, followed", "CompressContent", unpacking(name), [stream + b"and some other text"]),
                   case(f"{name}, twice", "CompressContent", unpacking(name), [binary(stream * 2)],
                        success=[binary(TEXT * 2)])])

    def test_the_type_that_identify_mime_type_gives_is_decompressed(self) -> None:
        for name in ("gzip", "deflate", "bzip2", "xz-lzma2", "lz4-framed", "zstd"):
            test = case(name, "CompressContent", {"Mode": "decompress"}, [], success=[binary(TEXT)])
            test["flow"]["processors"]["identify"] = {"type": "IdentifyMimeType"}
            test["flow"]["connections"] = [{"from": "identify", "on": "success", "to": "p"}]
            check([test | {"inputs": [{"to": "identify", **binary(packed(name))}]}])

    def test_a_flipped_bit_fails_or_does_no_harm(self) -> None:
        chance = random.Random(1)
        for name in WITH_CHECKSUM:
            stream = packed(name)
            masks = [(at, mask) for at in range(len(stream)) for mask in (0x80, 0xFF, 1 << chance.randrange(7))]
            test = case(name, "CompressContent", unpacking(name), [binary(flipped(stream, *where)) for where in masks])
            test["flow"]["processors"]["p"]["terminate"] = ["failure"]
            test["flow"]["processors"]["same"] = {"type": "RouteOnContent", "terminate": ["whole"],
                                                  "properties": {"whole": TEXT.decode()}}
            test["flow"]["connections"] = [{"from": "p", "on": "success", "to": "same"}]
            test["expect"] = {"same.unmatched": []}
            check([test])


class Encodings(unittest.TestCase):
    def test_digits_that_end_within_a_byte_fail(self) -> None:
        for name, encode, group in (("base64", base64.b64encode, 4), ("base32", base64.b32encode, 8),
                                    ("hex", base64.b16encode, 2)):
            digits = encode(b"\xff" * 15)
            check([refused(name, "EncodeContent", {"Mode": "Decode", "Encoding": name},
                           [digits[:cut] for cut in range(len(digits)) if cut % group != 0])])

    def test_text_that_is_cut_or_malformed_is_not_rewritten(self) -> None:
        samples = {"UTF-16LE": ["aé".encode("utf-16le")[:-1], "a😀".encode("utf-16le")[:-2], b"\x00\xdca\x00"],
                   "Shift_JIS": ["a日".encode("shift_jis")[:-1]], "US-ASCII": [b"a\xe9"]}
        replacing = {"Search Value": "a", "Replacement Value": "b"}
        for charset, contents in samples.items():
            check([refused(charset, "ConvertCharacterSet",
                           {"Input Character Set": charset, "Output Character Set": "UTF-8"}, contents),
                   refused(charset, "RouteText", {"Character Set": charset, "Matching Strategy": "Contains", "r": "a"},
                           contents),
                   *(refused(charset, "ReplaceText", replacing | {"Character Set": charset, "Evaluation Mode": mode},
                             contents) for mode in ("Line-by-Line", "Entire text"))])
        widening = {"Input Character Set": "UTF-8", "Output Character Set": "UTF-16"}
        check([refused("UTF-8", "ConvertCharacterSet", widening, [b"caf\xe9 noir", "a€".encode()[:-1]])])

    def test_utf16_is_not_split_within_its_characters(self) -> None:
        check([refused("UTF-16", "SplitText", {"Line Split Count": 1},
                       ["\ufeffa\nb\n".encode(order) for order in ("utf-16le", "utf-16be")])])
