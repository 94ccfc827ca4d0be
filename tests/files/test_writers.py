"""Files that are still being written, or cannot be taken, as a user who does not own them meets them."""

import os
import re
import time
from pathlib import Path

from file_flows import FileFlowTest, eventually, fetcher, processor, reader

UNIT = Path(__file__).resolve().parents[2] / "examples" / "operating" / "sluice.service"
MOVE = {"Completion Strategy": "Move File", "Move Destination Directory": "done"}


class Writers(FileFlowTest):
    def upload(self):
        """Its first half was written two minutes ago."""
        file = self.enterContext((self.root / "in" / ".a").open("wb", buffering=0))
        file.write(b"first")
        os.utime(file.fileno(), (time.time() - 120,) * 2)
        os.rename(self.root / "in" / ".a", self.root / "in" / "a")
        return file

    def test_with_the_units_capabilities_it_sees_a_paused_upload(self):
        capabilities = ",".join("+" + it.lower() for it in re.findall(r"\bCAP_(\w+)", UNIT.read_text()))
        self.assertIn("+lease", capabilities)
        self.run_as_nobody(f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}")
        self.flow(reader("GetFile"))
        upload = self.upload()
        self.assertIn("in/a is still being written", self.once(1))
        upload.write(b" second")
        upload.close()
        self.assertEqual(self.once(), "")
        self.assertEqual((self.taken(), self.names("in")), ([b"first second"], []))

    def test_without_them_a_few_seconds_of_stillness_are_not_enough(self):
        self.run_as_nobody()
        self.write("in/paused", b"half", age=5)
        self.write("in/old", b"whole", age=120)
        for chain in ([reader("ListFile"), fetcher()], [reader("GetFile")]):
            self.write("in/paused", b"", age=5)
            self.flow(*chain)
            self.start()
            eventually(self.written)
            self.stop()
            self.assertEqual(self.taken(), [b"whole"])
            self.assertEqual(self.log().count("cannot see whether"), 1)

    def test_a_file_that_grows_after_it_was_taken_is_taken_again_whole(self):
        self.run_as_nobody()
        quick = {"Quiet Period": "2 sec"}
        for chain in ([reader("GetFile", **quick)],
                      [reader("ListFile", **quick), fetcher({"Completion Strategy": "Delete File", **quick})],
                      [reader("ListFile", **quick), fetcher({**MOVE, **quick})]):
            self.flow(*chain)
            upload = self.upload()
            self.once()
            self.assertEqual(self.taken(), [b"first"])
            self.assertNotIn("a", self.names("in"))
            upload.write(b" second")
            upload.close()
            self.assertRegex(self.once(1), "in/a changed after it was (taken|fetched)")
            self.once()
            self.assertEqual(self.taken(), [b"first second"])

    def test_the_hidden_original_goes_after_fifteen_quiet_periods(self):
        self.run_as_nobody()
        self.flow(reader("GetFile", Quiet_Period="50 millis"))
        self.write("in/a", b"a")
        self.start()
        eventually(lambda: self.written() and not self.names("in"))

    def test_fetchfile_does_not_take_half_of_a_file_that_it_is_to_delete(self):
        self.flow(processor("GenerateFlowFile"),
                  fetcher({"File to Fetch": "in/a", "Completion Strategy": "Delete File"}))
        self.upload()
        self.assertIn("open for writing", self.once(1))
        self.assertEqual((self.taken(), self.names("in")), ([], ["a"]))


class Stuck(FileFlowTest):
    def test_an_unreadable_file_shows_in_the_status_until_it_is_taken(self):
        self.run_as_nobody()
        self.flow(reader("GetFile"))
        path = self.write("in/a", b"a", age=120)
        path.chmod(0o600)
        self.start()
        eventually(lambda: "in/a: Permission denied" in self.status())
        path.chmod(0o644)
        eventually(lambda: self.written() and "Permission denied" not in self.status())

    def test_a_single_pass_fails_for_what_it_cannot_read_or_remove(self):
        self.run_as_nobody()
        self.write("in/a", b"a\n", age=120).chmod(0o600)
        for source in (reader("GetFile"), reader("ListFile"), processor("TailFile", {"File(s) to Tail": "in/a"})):
            self.flow(source)
            self.assertIn("in/a: Permission denied", self.once(1))
        os.chown(self.root / "in", 0, 0)
        self.flow(reader("GetFile"))
        self.assertIn("cannot remove files from", self.once(1))

    def test_what_a_rule_passes_over_is_no_trouble(self):
        self.run_as_nobody()
        self.write("in/a.txt", b"a").chmod(0o600)
        (self.root / "in" / "lost+found").mkdir(0o700)
        os.mkfifo(self.root / "in" / "pipe.csv")
        self.flow(reader("GetFile", File_Filter=r".*\.csv"))
        self.assertIn("pipe.csv is a pipe", self.once(0))

    def test_a_fetched_file_that_could_not_be_deleted_is_deleted_by_a_later_run(self):
        self.run_as_nobody()
        self.flow(reader("ListFile"), fetcher({"Completion Strategy": "Delete File"}))
        self.write("in/a", b"a", age=120)
        os.chown(self.root / "in", 0, 0)
        (self.root / "in").chmod(0o1777)
        self.assertIn("in/a has been fetched, and cannot be deleted yet", self.once(1))
        (self.root / "in").chmod(0o777)
        self.once()
        self.assertEqual(self.taken(), [b"a"])
        self.assertNotIn("a", self.names("in"))

    def test_a_name_with_a_line_break_is_taken(self):
        self.flow(reader("GetFile"))
        self.write("in/report.csv\r", b"a")
        self.once()
        self.assertEqual(self.taken(), [b"a"])

    def test_a_file_whose_owner_cannot_be_set_is_not_written(self):
        self.run_as_nobody()
        self.flow(processor("GenerateFlowFile"),
                  processor("PutFile", {"Directory": "in", "Owner": "root"}, ["success"]), write=False)
        self.assertIn("cannot set the owner", self.once(1))
        self.assertEqual(self.names("in"), [])
