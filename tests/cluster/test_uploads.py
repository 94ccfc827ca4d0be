"""A node that leaves while it has taken files from a share, where writers cannot be seen."""

import shutil
import subprocess
import time

from clustered import QUICK, ClusterTest, chain, names, reader, writer


class Uploads(ClusterTest):
    def test_a_drain_does_not_delete_an_upload_that_has_only_paused(self):
        share = self.root / "share"
        share.mkdir()
        if not shutil.which("bindfs") or subprocess.run(["bindfs", share, self.inbox]).returncode != 0:
            self.skipTest("it cannot mount")
        self.addCleanup(subprocess.run, ["fusermount", "-uz", self.inbox])
        read = {**reader(self.inbox), "primary_only": True}
        read["properties"]["Quiet Period"] = "4 sec"
        primary, *_ = self.start({"settings": QUICK, "processors": {"read": read, "write": writer(self.outbox)},
                                  "connections": chain("read", "write")})
        with (share / "a").open("wb", buffering=0) as upload:
            upload.write(b"first")
            self.wait_for("the first part", lambda: names(self.outbox) == ["a"])
            self.cluster.order("drain", primary.name, "--no-wait")
            time.sleep(3)
            self.assertEqual(len(list(share.iterdir())), 1)
            upload.write(b" second")
        self.assertEqual(primary.wait(), 0)
        self.wait_for("the whole file", lambda: (self.outbox / "a").read_bytes() == b"first second")
