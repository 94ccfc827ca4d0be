"""UnpackContent gives all of an archive or nothing."""

import random
import tarfile
import unittest
import zipfile

from flows import Json, binary, check
from samples import case, flipped, hard_link, merged, named, refused, tar_of, zip_of

TAR = {"Packaging Format": "tar"}
ZIP = {"Packaging Format": "zip"}


def unpacks(name: str, properties: Json, archive: bytes, files: list[Json]) -> Json:
    return case(name, "UnpackContent", properties, [binary(archive)], success=files, original=[{}])


class Tar(unittest.TestCase):
    def test_it_fails_whole_wherever_it_is_cut_before_its_end(self) -> None:
        for dialect in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
            tar = tar_of(("a", b"1"), ("empty", b""), ("long" * 30, b"2" * 512), dialect=dialect)
            end = len(tar) - 1024
            cuts = [at + step for at in range(0, end + 1, 512) for step in (0, 1, 156, 511)]
            check([refused("cut", "UnpackContent", TAR, [tar[:cut] for cut in cuts]),
                   *(unpacks(f"{zeros} zeros", TAR, tar[:end] + bytes(zeros), [{}] * 3)
                     for zeros in (512, 700, 1024, 100_000))])

    def test_a_wiped_or_damaged_header_fails_it_whole(self) -> None:
        tar = tar_of(("a", b""), ("b", bytes(1024)), ("c", b""), ("d", b"4"))
        headers = (0, 512, 2048, 2560)
        chance = random.Random(1)
        check([refused("wiped", "UnpackContent", TAR, [tar[:at] + bytes(512) + tar[at + 512:] for at in headers]),
               refused("flipped", "UnpackContent", TAR,
                       [flipped(tar, at + chance.randrange(148), 0x10) for at in headers * 10]),
               refused("followed", "UnpackContent", TAR, [tar + tar, tar + bytes(70_000) + b"x"]),
               refused("a later volume", "UnpackContent", TAR, [tar_of(("rest", b"x", {"type": b"M"}))])])

    def test_damage_after_more_files_than_one_commit_holds_lets_none_out(self) -> None:
        tar = tar_of(*((str(number), b"") for number in range(6000)))
        check([refused("cut", "UnpackContent", TAR, [tar[:-1024]])])

    def test_a_hard_link_has_the_content_of_its_target(self) -> None:
        tar = tar_of(("./a", b"old"), hard_link("b", "a"), ("./a", b"newer"), hard_link("c", "./a"),
                     hard_link("d", "b"), hard_link("d", "d"))
        link = named("b", b"old", **{"file.size": "3", "file.linkTarget": "a"})
        check([unpacks("all", TAR, tar, [named("a", b"old"), link, named("a", b"newer"), named("c", b"newer"),
                                         named("d", b"old"), named("d", b"old")]),
               unpacks("the link alone", TAR | {"File Filter": "b"}, tar, [link]),
               refused("no target", "UnpackContent", TAR, [tar_of(hard_link("b", "a"), ("a", b"late"))])])

    def test_a_hard_link_is_found_after_more_files_than_the_first_pass_keeps(self) -> None:
        tar = tar_of(("a", b"first"), *((str(number), b"") for number in range(3000)), hard_link("z", "a"))
        check([unpacks("far", TAR, tar, [{}] * 3001 + [named("z", b"first")])])

    def test_a_hard_link_to_a_sparse_file_has_its_holes(self) -> None:
        sparse = {"GNU.sparse.major": "1", "GNU.sparse.minor": "0", "GNU.sparse.name": "a",
                  "GNU.sparse.realsize": "2048"}
        stored = b"1\n1024\n512\n".ljust(512, b"\0") + b"x" * 512
        tar = tar_of(("s", stored, {"pax_headers": sparse}), hard_link("b", "a"), dialect=tarfile.PAX_FORMAT)
        whole = bytes(1024) + b"x" * 512 + bytes(512)
        check([unpacks("sparse", TAR, tar, [named("a", whole), named("b", whole)])])


class Zip(unittest.TestCase):
    def test_an_archive_within_or_beside_it_does_not_pass_for_the_whole(self) -> None:
        inner = zip_of(("inner", b"1"))
        outer = zip_of(("first", b"2"), ("inner.zip", inner), ("last", b"3"))
        check([refused("cut", "UnpackContent", ZIP, [outer[:cut] for cut in range(len(outer))]),
               refused("in a row", "UnpackContent", ZIP, [inner + outer, inner + outer[:40]])])

    def test_damage_to_its_directory_hides_and_renames_no_entry(self) -> None:
        archive = zip_of(("a", b"1"), ("b", b"2"), method=zipfile.ZIP_DEFLATED)
        record = archive.index(b"PK\1\2")
        comment_size, name = record + 32, record + 46
        check([refused("damaged", "UnpackContent", ZIP, [flipped(archive, comment_size, 47), flipped(archive, name, 2),
                                                         flipped(archive, name, ord("a") ^ ord("/"))])])


class MediaTypes(unittest.TestCase):
    def test_the_other_usual_names_of_tar_and_zip_are_unpacked(self) -> None:
        check([case(kind, "UnpackContent", {}, [named("in", pack(("a", b"1")), **{"mime.type": f"application/{kind}"})],
                    success=[named("a", b"1")], original=[{}])
               for kind, pack in (("x-gtar", tar_of), ("x-zip-compressed", zip_of))])


class Packages(unittest.TestCase):
    def test_each_gives_all_its_flowfiles_and_fails_if_it_is_cut_within_one(self) -> None:
        members = [named("a", b"first"), named("b", b"other")]
        for packed_as, name in (("Stream, v3", "stream-v3"), ("Stream, v2", "stream-v2"), ("Tar, v1", "tar-v1")):
            package = merged({"Merge Format": f"FlowFile {packed_as}"}, members)
            half = len(package) // 2
            cuts = [cut for cut in range(0, len(package), 64 if name == "tar-v1" else 1)
                    if cut == 0 or 0 < cut % half < half - (512 if name == "tar-v1" else 0)]
            properties = {"Packaging Format": f"flowfile-{name}"}
            check([unpacks(name, properties, package, members),
                   refused(name, "UnpackContent", properties, [package[:cut] for cut in cuts] + [package + b"x"])])
