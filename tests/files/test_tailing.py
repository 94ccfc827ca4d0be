"""Where TailFile cuts, and what it makes of rotations that it did not see."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import zipfile

from file_flows import FileFlowTest, eventually, processor

ROLLING = {"Rolling Filename Pattern": "app.log.*"}
MESSAGES = {"Line Start Pattern": "^20"}


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("app.log", content)
    return packed.getvalue()


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}


class TailTest(FileFlowTest):
    def tail(self, properties=None):
        """Begins anew."""
        for name in ("in", "sluice-data"):
            shutil.rmtree(self.root / name, ignore_errors=True)
        self.flow(processor("TailFile", {"File(s) to Tail": "in/app.log", **(properties or {})}))

    def add(self, content):
        return self.write("in/app.log", content)

    def read(self, status=0):
        self.warnings = self.once(status)
        return self.taken()


class Cuts(TailTest):
    def test_wide_encodings_are_cut_after_whole_line_breaks(self):
        # The bytes of these letters include those of a line feed, a carriage return and zeros.
        letters = "\u0a0d\u0100\u010a"
        for encoding, mark in (("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff"), ("utf-16-le", ""), ("utf-16-be", ""),
                               ("utf-32-le", "\ufeff"), ("utf-32-be", "\ufeff")):
            self.tail()
            self.add(f"{mark}ab\r\n{letters}".encode(encoding))
            self.assertEqual(self.read(), [f"{mark}ab\r\n".encode(encoding)])
            self.add("\n".encode(encoding) + b"x")
            self.assertEqual(self.read(), [f"{letters}\n".encode(encoding)])

    def test_a_long_line_stays_whole(self):
        self.tail()
        line = b"x" * 17_000_000
        self.add(b"a\n" + line)
        self.assertEqual(self.read(), [b"a\n"])
        self.add(b"\n")
        self.assertTrue(self.read() == [line + b"\n"])

    def test_a_long_message_stays_whole(self):
        self.tail(MESSAGES)
        message = b"2024 failed\n" + (b" at" + b"x" * 996 + b"\n") * 9000
        self.add(b"2024 start\n" + message)
        self.assertTrue(self.read() == [b"2024 start\n", message])

    def test_a_single_pass_sends_the_last_message(self):
        self.tail(MESSAGES)
        self.add(b"2024 start\n2024 failed\n  at step 2\n")
        self.assertEqual(self.read(), [b"2024 start\n2024 failed\n  at step 2\n"])

    def test_the_last_message_follows_once_the_file_stands_still(self):
        self.tail(MESSAGES)
        pieces = [text.encode("utf-16-le") for text in ("\ufeff2024 start\n", "2024 failed\n  at step 2\n")]
        self.add(b"".join(pieces))
        self.start()
        eventually(lambda: self.written() == pieces)

    def test_a_last_line_that_is_held_for_long_is_named(self):
        self.tail()
        self.write("in/app.log", b"a\nb", age=120)
        self.start()
        eventually(lambda: "has no line break" in self.log() and self.written() == [b"a\n"])

    def test_a_single_pass_names_what_it_leaves(self):
        for end, warning in ((b"b", "has no line break"), (b"\0\0\0b\n", "left for a later run")):
            self.tail({"Reread when NUL encountered": True})
            self.add(b"a whole line\n" + end)
            self.assertEqual(self.read(), [b"a whole line\n"])
            self.assertIn(warning, self.warnings)


class Rotations(TailTest):
    def pack(self, name, target, change=lambda packed: packed):
        source = self.root / "in" / name
        packed = self.write(f"in/{target}", change(PACKERS[target.split(".")[-1]](source.read_bytes())))
        shutil.copystat(source, packed)
        source.unlink()

    def test_it_reads_on_in_a_compressed_copy_once(self):
        for extension in PACKERS:
            self.tail(ROLLING)
            self.write(f"in/app.log.9.{extension}", PACKERS[extension](b"before\n"))
            self.add(b"one\n")
            self.assertEqual(self.read(), [b"one\n"])
            self.add(b"two\n")
            self.pack("app.log", f"app.log.1.{extension}")
            self.add(b"three\n")
            self.assertEqual((self.read(), self.warnings), ([b"two\n", b"three\n"], ""))
            os.rename(self.root / f"in/app.log.1.{extension}", self.root / f"in/app.log.2.{extension}")
            self.assertEqual(self.read() + self.read(), [])

    def test_it_catches_up_on_several_and_repeats_none_that_is_compressed_later(self):
        self.tail({"Rolling Filename Pattern": "app.log.?"})
        self.add(b"a\n")
        self.read()
        self.write("in/app.log", b"b\n", age=30)
        self.pack("app.log", "app.log.3.gz")
        large = b"".join(b"%07d\n" % number for number in range(3_000_000))
        self.write("in/app.log", large, age=20)
        self.pack("app.log", "app.log.2.gz")
        self.write("in/app.log.1", b"c\n", age=10)
        self.add(b"d\n")
        self.assertTrue(b"".join(self.read()) == b"b\n" + large + b"c\nd\n")
        self.write("in/app.log.1.gz", gzip.compress(b"c\n"))
        self.assertEqual(self.read(), [])
        (self.root / "in/app.log.1").unlink()
        self.assertEqual((self.read() + self.read(), self.warnings), ([], ""))

    def test_a_copy_is_known_even_with_the_inode_of_an_empty_rotated_file(self):
        self.tail(ROLLING)
        self.add(b"")
        self.read()
        os.rename(self.root / "in/app.log", self.root / "in/app.log.1")
        self.add(b"one\n")
        self.assertEqual(self.read(), [b"one\n"])
        self.write("in/app.log.1", b"one\ntwo\n")
        os.truncate(self.root / "in/app.log", 0)
        self.assertEqual((self.read(), self.warnings), ([b"two\n"], ""))

    def test_each_line_comes_once_while_it_runs(self):
        self.tail(ROLLING)
        self.add(b"")
        self.start()
        lines = [b"%d\n" % number for number in range(12)]
        for number, line in enumerate(lines):
            self.add(line)
            if number % 3 == 0:
                eventually(lambda: b"".join(self.written()).endswith(line))
            if number % 2 == 1:
                os.rename(self.root / "in/app.log", self.root / f"in/app.log.{number:02}")
                self.pack(f"app.log.{number:02}", f"app.log.{number:02}.gz")
        self.add(b"end\n")
        eventually(lambda: b"end\n" in self.written())
        self.stop()
        self.assertCountEqual(b"".join(self.read()).splitlines(keepends=True), lines + [b"end\n"])

    def test_it_finds_the_copy_without_a_pattern_and_names_what_it_leaves(self):
        self.tail()
        self.write("in/app.log", b"one\n", age=30)
        self.read()
        self.write("in/app.log", b"two\n", age=20)
        self.pack("app.log", "app.log.2.gz")
        self.write("in/app.log.1", b"between\n", age=10)
        self.add(b"three\n")
        self.assertEqual(self.read(), [b"two\n", b"three\n"])
        self.assertIn("app.log.1 may hold lines", self.warnings)

    def test_a_damaged_copy_gives_nothing_until_it_is_repaired(self):
        def flipped(packed):
            return packed[:-6] + bytes([packed[-6] ^ 1]) + packed[-5:]

        for target, damage in (("app.log.1.gz", lambda packed: packed[:-4]), ("app.log.1.gz", flipped),
                               ("app.log.1.zip", lambda packed: packed[:42])):
            self.tail(ROLLING)
            self.add(b"one\n")
            self.read()
            self.add(b"two\n")
            self.pack("app.log", target, damage)
            self.add(b"three\n")
            self.assertEqual(self.read(1) + self.read(1), [b"three\n"])
            self.assertIn("cannot decompress", self.warnings)
            (self.root / "in" / target).write_bytes(PACKERS[target.split(".")[-1]](b"one\ntwo\n"))
            self.assertEqual(self.read(), [b"two\n"])

    def test_a_gap_is_reported(self):
        for first, status, message in ((b"one\n", 0, "after byte 4 are lost"), (b"one\ntw", 1, "at least 2 bytes")):
            self.tail(ROLLING)
            self.add(first)
            self.read()
            (self.root / "in/app.log").unlink()
            self.add(b"three\n")
            self.assertEqual(self.read(status), [b"three\n"])
            self.assertIn(message, self.warnings)
            self.assertEqual(self.once(), "")

    def test_maximum_age_hides_nothing_that_was_written_since_the_first_start(self):
        self.tail({"Tailing mode": "Multiple files", "Base directory": "in", "File(s) to Tail": ".*",
                   "Maximum age": "1 millis"})
        self.write("in/old.log", b"old\n", age=60)
        self.assertEqual(self.read(), [])
        self.assertIn("old.log is older than Maximum age", self.warnings)
        self.add(b"new\n")
        self.assertEqual(self.read(), [b"new\n"])
