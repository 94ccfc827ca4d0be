"""A cluster of a released version is upgraded. It runs only with OLD_SLUICE set to the command of 0.5.0."""

import os
import signal
import unittest

from clustered import SLUICE, ClusterTest, lines, spreading

OLD_SLUICE = os.environ.get("OLD_SLUICE")
KEYED = sorted(f"k{number % 30} {number}" for number in range(180))


@unittest.skipUnless(OLD_SLUICE, "OLD_SLUICE is not set")
class Upgrade(ClusterTest):
    def test_new_nodes_wait_for_the_old_to_stop_and_then_deliver_what_was_in_transit(self):
        self.cluster.sluice = OLD_SLUICE
        sender, absent, last = nodes = self.start(spreading({"attribute": "key"}))
        absent.signal(signal.SIGSTOP)
        self.drop_lines(sender, KEYED[::2])
        self.wait_for("a transfer to be stored", lambda: sender.get("statistics")["exchange"]["unconfirmed"])
        absent.kill()
        sender.stop()

        self.cluster.sluice = sender.command[0] = SLUICE
        sender.start()
        self.wait_for("it to wait", lambda: "runs an older version" in (sender.directory / "log").read_text())
        self.assertEqual((sender.data / "sluice.format").read_text().split()[0], "1")
        self.assertEqual(self.listed(last)["state"], "connected")
        last.stop()
        self.wait_for("it to join", lambda: sender.try_get("cluster"))

        last.start()
        self.assertEqual(last.wait(), 2)
        self.assertIn("the cluster is from another version of Sluice", (last.directory / "log").read_text())

        absent.command[0] = last.command[0] = SLUICE
        self.cluster.start(absent, last)
        self.drop_lines(sender, KEYED[1::2])
        self.await_lines(len(KEYED), *nodes)
        self.stop_and_check()
        self.assertEqual(lines(*nodes), KEYED)
        self.assertEqual(sum(len({line.split()[0] for line in lines(node)}) for node in nodes), 30)
