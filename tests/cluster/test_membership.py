"""Nodes that come, leave, stay dead, or are replaced by a standby."""

import signal
import time

from clustered import QUICK, ClusterTest, JobTest, lines, names, spreading


def steer(order, processor, *nodes):
    for node in nodes:
        node.call("POST", f"processors/{order}", processor=processor)


def queued(node, target):
    return sum(it["queued"]["count"] for it in node.get("statistics")["queues"] if it["to"] == target)


def parked(node, processor):
    return next(it["parked"] for it in node.get("statistics")["processors"] if it["name"] == processor)


class Membership(JobTest):
    def strand_a_file_on(self, node, count=None):
        """A stop by hand ends with the process, so whoever next runs on its disk goes on with the chunks."""
        steer("stop", "split-records", node)
        name = self.drop(count)
        self.wait_for(f"chunks on {node.name}", lambda: queued(node, "split-records") > 0)
        self.wait_for("the file to be claimed", lambda: not (self.inbox / name).exists())
        return name

    def add_standby(self, owner):
        standby = self.add(owner.name, self.flow, "--standby")
        standby.start()
        self.wait_for("the standby to say that it waits", (standby.directory / "log").read_text)
        return standby

    def test_a_node_is_added_and_another_drained_in_mid_run(self):
        _, leaver, _ = self.start(self.flow)
        with self.feeding():
            self.await_progress()
            newcomer = self.add("d", self.flow)
            self.cluster.start(newcomer)
            self.wait_for("the new node to take work", lambda: newcomer.taken("route") > 0)
            self.await_work_on(leaver)
            self.drain(leaver)
            self.await_progress()
        self.finish()

    def test_the_primary_is_drained_with_its_waiters_and_their_signals(self):
        primary, *others = self.start(self.flow)
        steer("stop", "mark-kept", *others)
        for _ in range(3):
            self.drop()
        self.wait_for("parked files", lambda: parked(primary, "wait-chunks") == 3 and primary.taken("notify-chunk") > 0)
        self.wait_for("parked chunks", lambda: all(parked(it, "wait-records") > 0 for it in others))
        self.drain(primary)
        self.wait_for("the waiters to be there", lambda: sum(parked(it, "wait-chunks") for it in others) == 3)
        self.assertEqual(names(self.outbox), [])
        steer("start", "mark-kept", *others)
        self.drop()
        self.finish()

    def test_a_drain_is_killed_half_way_and_resumed(self):
        self.use_proxies()
        _, leaver, _ = self.start(self.flow)
        self.strand_a_file_on(leaver, 150_000)
        self.wait_for("its third of the chunks", lambda: queued(leaver, "split-records") >= 400)

        def bytes_sent():
            return leaver.get("statistics")["exchange"]["bytes_sent"]

        before = bytes_sent()
        self.network.is_slow = True
        self.cluster.order("drain", leaver.name, "--no-wait")
        self.wait_for("the handover to begin", lambda: bytes_sent() > before + 50_000)
        leaver.kill()
        self.assertNotEqual(self.listed(leaver)["state"], "left")
        self.network.heal()
        leaver.start()
        self.drain(leaver)
        self.finish()

    def check_that_work_goes_on_without(self, victim):
        stranded = self.strand_a_file_on(victim)
        victim.kill()
        self.await_absence(victim)
        self.wait_for("the status to show it", lambda: self.listed(victim)["state"] == "disconnected")
        self.cluster.order("status", statuses=(1,))
        self.await_reports(*(self.drop() for _ in range(5)))
        self.assertNotIn(stranded, names(self.outbox))
        self.cluster.start(victim)
        self.finish()

    def test_new_work_finishes_while_a_node_stays_dead_and_it_finishes_its_own_on_return(self):
        self.check_that_work_goes_on_without(self.start(self.flow)[1])

    def test_the_same_holds_for_the_primary(self):
        self.check_that_work_goes_on_without(self.start(self.flow)[0])

    def test_a_standby_takes_over_from_the_primary_under_the_default_settings(self):
        del self.flow["settings"]
        primary, *_ = self.start(self.flow)
        standby = self.add_standby(primary)
        stranded = self.strand_a_file_on(primary)
        with self.feeding():
            self.await_work_on(primary)
            primary.kill()
            died = time.monotonic()
            self.await_reports(stranded)
            seconds = time.monotonic() - died
            self.await_progress()
        print(f"The standby had finished the dead node's file after {seconds:.1f} s. The target is 15 s.")
        self.assertLess(seconds, 45)
        self.assertGreater(standby.taken("split-records"), 0)
        self.finish()

    def test_a_standby_leaves_a_frozen_owner_its_directory(self):
        _, owner, _ = self.start(self.flow)
        standby = self.add_standby(owner)
        stranded = self.strand_a_file_on(owner)
        owner.signal(signal.SIGSTOP)
        self.await_absence(owner)
        self.wait_for("its session to end", lambda: self.listed(owner)["state"] == "disconnected")
        for _ in range(5):
            self.await_reports(self.drop())
        self.assertIsNone(standby.try_get("statistics"))
        self.assertNotIn(stranded, names(self.outbox))
        owner.kill()
        self.cluster.await_whole()
        self.finish()

    def test_a_node_whose_disk_is_lost_is_forgotten(self):
        primary, victim, _ = self.start(self.flow)
        self.await_reports(self.drop())
        self.cluster.await_rest()
        victim.kill()
        self.wait_for("its session to end", lambda: self.listed(victim)["state"] == "disconnected")
        self.cluster.order("forget", victim.name)
        self.cluster.nodes.remove(victim)
        self.cluster.order("status")
        self.wait_for("the API to drop it", lambda: len(primary.get("cluster")["nodes"]) == 2)
        self.drop()
        self.finish()


class Partitioned(ClusterTest):
    def test_data_meant_for_a_dead_node_goes_elsewhere_and_its_disk_is_adopted(self):
        flow = spreading({"attribute": "key"}, QUICK)
        source, victim, third = self.start(flow)
        steer("stop", "hold", victim)
        early, late = ([f"k{number} {time}" for number in range(60)] for time in ("early", "late"))
        self.drop_lines(source, early)
        self.wait_for("all to be placed", lambda: len(lines(source, third)) + queued(victim, "hold") == 60)
        self.wait_for("all to be confirmed", lambda: source.get("statistics")["exchange"]["unconfirmed"] == 0)
        stranded = queued(victim, "hold")
        self.assertGreater(stranded, 0)
        victim.kill()
        self.await_absence(victim)
        self.drop_lines(source, late)
        self.await_lines(120 - stranded, source, third)

        heir = self.add(victim.name, flow, "--standby")
        self.cluster.start(heir)
        self.await_lines(stranded, heir)
        self.stop_and_check()
        self.assertEqual(lines(source, third, heir), sorted(early + late))
