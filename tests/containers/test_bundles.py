"""Other programs read what MergeContent writes, and the same members give the same bytes."""

import io
import random
import tarfile
import unittest
import zipfile

from flows import binary, check, record
from python_avro import read_container, write_container
from samples import case, merged, named

FILES = {"é.txt": b"text " * 40_000, "empty": b"", "noise": random.Random(1).randbytes(300_000)}
MEMBERS = [named(name, content) for name, content in FILES.items()]


class Archives(unittest.TestCase):
    def test_a_zip_is_deflated_at_every_level_and_is_read_back(self) -> None:
        for level in ("0", "1", "9"):
            bundle = merged({"Merge Format": "ZIP", "Compression Level": level}, MEMBERS)
            with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
                self.assertEqual({name: archive.read(name) for name in archive.namelist()}, FILES)
                # Java refuses an entry that is stored, and has its size after its data.
                self.assertEqual({entry.compress_type for entry in archive.infolist()}, {zipfile.ZIP_DEFLATED})
            self.assertEqual(len(bundle) > sum(map(len, FILES.values())), level == "0")
            check([case(level, "UnpackContent", {"Packaging Format": "zip"}, [binary(bundle)],
                        success=MEMBERS, original=[{}])])

    def test_an_entry_has_the_time_of_its_member_and_never_that_of_the_merge(self) -> None:
        members = [named("dated", b"1", **{"file.lastModifiedTime": "2001-09-09T03:46:40+0200"}), named("other", b"2")]
        with zipfile.ZipFile(io.BytesIO(merged({"Merge Format": "ZIP"}, members))) as archive:
            self.assertEqual([entry.date_time for entry in archive.infolist()],
                             [(2001, 9, 9, 1, 46, 40), (1980, 1, 2, 0, 0, 0)])
        with tarfile.open(fileobj=io.BytesIO(merged({"Merge Format": "TAR"}, members))) as tar:
            self.assertEqual([entry.mtime for entry in tar], [1_000_000_000, 315_619_200])


SCHEMA = record("row", n="int", text="string")
AVRO = {"Merge Format": "Avro"}


def with_metadata(container: bytes, value: bytes) -> bytes:
    return container[:4] + b"\x02\x02k\x02" + value + container[4:]


class Avro(unittest.TestCase):
    def test_containers_are_joined_and_the_bytes_are_always_the_same(self) -> None:
        rows = [{"n": n, "text": random.Random(n).randbytes(2000).hex()} for n in range(200)]

        def bundle(codec: str) -> bytes:
            parts = [(SCHEMA, rows[:150]), (SCHEMA, []), (SCHEMA | {"doc": "The same"}, rows[150:])]
            return merged(AVRO, [binary(write_container(schema, part, codec)) for schema, part in parts])

        for codec in ("null", "deflate"):
            self.assertEqual(read_container(bundle(codec)), (codec, rows))
        self.assertEqual(bundle("null"), bundle("null"))

    def test_a_member_of_another_schema_or_codec_is_left_out_and_fails(self) -> None:
        row = {"n": 1, "text": "a"}
        others = [binary(write_container(record("row", n="int"), [{"n": 2}])),
                  binary(write_container(SCHEMA, [row], "deflate"))]
        bundle = merged(AVRO, [binary(write_container(SCHEMA, [row])), *others], failure=others)
        self.assertEqual(read_container(bundle)[1], [row])

    def test_each_metadata_strategy(self) -> None:
        plain = write_container(SCHEMA, [{"n": 1, "text": "a"}])
        one, other = with_metadata(plain, b"1"), with_metadata(plain, b"2")
        for strategy, first, second, joins, keeps in (("Do Not Merge Uncommon Metadata", one, one, True, True),
                                                      ("Do Not Merge Uncommon Metadata", plain, one, False, False),
                                                      ("Keep Only Common Metadata", plain, one, True, False),
                                                      ("Keep Only Common Metadata", one, other, False, True),
                                                      ("Use First Metadata", one, other, True, True),
                                                      ("Ignore Metadata", one, other, True, False)):
            bundle = merged(AVRO | {"Metadata Strategy": strategy}, [binary(first), binary(second)],
                            failure=[] if joins else [binary(second)])
            self.assertEqual(len(read_container(bundle)[1]), 2 if joins else 1, strategy)
            self.assertEqual(b"\x02k\x021" in bundle, keeps, strategy)

    def test_a_member_that_is_cut_short_or_no_container_fails_its_bin(self) -> None:
        whole = write_container(SCHEMA, [{"n": 1, "text": "a"}])
        check([case("fails", "MergeContent", AVRO | {"Minimum Number of Entries": 2}, [binary(whole), binary(bad)],
                    failure=[binary(whole), binary(bad)]) for bad in (whole[:-1], whole[:20], b"", b"text")])
