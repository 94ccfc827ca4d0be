"""PutFile on a file system that can share blocks between files."""

import os
import subprocess

from file_flows import FileFlowTest, processor, reader

MEGABYTE = 1 << 20


class Cloning(FileFlowTest):
    def setUp(self):
        super().setUp()
        (self.root / "xfs").mkdir()
        script = "truncate --size 400M image && PATH=$PATH:/usr/sbin mkfs.xfs -q image && mount -o loop image xfs"
        if subprocess.run(script, shell=True, cwd=self.root, capture_output=True).returncode != 0:
            self.skipTest("it cannot mount an XFS image")
        self.root /= "xfs"
        self.addCleanup(self.unmount, self.root)

    def free_bytes(self):
        status = os.statvfs(self.root)
        return status.f_bfree * status.f_frsize

    def test_two_copies_take_no_space_and_a_change_to_one_leaves_the_other(self):
        content = os.urandom(40 * MEGABYTE + 7)
        self.write("in/large", content)
        self.flow(reader("GetFile"), processor("PutFile", {"Directory": "a"}),
                  processor("PutFile", {"Directory": "b"}, ["success"]), write=False)
        free_before = self.free_bytes()
        self.once()
        self.assertLess(free_before - self.free_bytes(), 30 * MEGABYTE)
        with (self.root / "a/large").open("r+b") as file:
            self.assertTrue(file.read() == content)
            file.seek(0)
            file.write(b"changed")
        self.assertTrue((self.root / "b/large").read_bytes() == content)

    def test_the_start_of_a_file_is_not_taken_for_all_of_it(self):
        content = os.urandom(8 * MEGABYTE)
        self.write("in/large", content)
        self.flow(reader("GetFile"), processor("ModifyBytes", {"End Offset": "1 MB"}))
        self.once()
        self.assertTrue(self.written() == [content[:-MEGABYTE]])
