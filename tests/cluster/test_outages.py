"""Exact counts while nodes freeze, links fail and ZooKeeper is away."""

import random
import signal
import time
from contextlib import suppress

from clustered import QUICK, ClusterTest, JobTest, lines, spreading, written


class Outages(JobTest):
    def input_age(self):
        with suppress(FileNotFoundError):
            return max((time.time() - it.stat().st_mtime for it in written(self.inbox)), default=0)
        return 0

    def test_a_node_is_frozen_and_then_the_primary(self):
        primary, other, _ = self.start(self.flow)
        with self.feeding():
            for victim in (other, primary):
                self.await_work_on(victim)
                victim.signal(signal.SIGSTOP)
                self.await_absence(victim)
                self.await_progress()
                victim.signal(signal.SIGCONT)
                self.cluster.await_whole()
                self.await_progress()
        self.finish()

    def test_a_node_is_cut_off_from_all_and_then_the_primary(self):
        self.use_proxies()
        primary, other, _ = self.start(self.flow)
        with self.feeding():
            for victim in (other, primary):
                self.await_work_on(victim)
                self.network.part(victim.name, "a", "b", "c", "zookeeper")
                self.await_absence(victim)
                self.await_progress()
                self.wait_for("its health to fail", lambda: victim.request("GET", "/health")[0] == 503)
                self.assertIn("ZooKeeper", victim.request("GET", "/health")[1])
                self.network.heal()
                self.cluster.await_whole()
                self.wait_for("its health to return", lambda: victim.request("GET", "/health")[0] == 200)
        self.finish()

    def test_a_node_is_cut_off_from_the_others_but_not_from_zookeeper(self):
        self.use_proxies()
        _, victim, _ = self.start(self.flow)
        with self.feeding():
            self.await_work_on(victim)
            self.network.part(victim.name, "a", "b", "c")
            self.await_absence(victim)
            self.await_progress()
            self.network.heal()
            self.cluster.await_whole()
        self.finish()

    def test_links_are_cut_at_random_bytes(self):
        self.use_proxies()
        self.start(self.flow)
        chance = random.Random(0)
        with self.feeding():
            for cuts in range(10, 51, 10):
                self.network.cut_after(lambda: chance.randrange(60_000))
                self.wait_for(f"{cuts} cuts", lambda: self.network.cuts >= cuts)
                self.network.heal()
                self.await_progress()
        self.finish()

    def test_zookeeper_is_restarted_at_once_and_then_after_the_sessions_have_run_out(self):
        nodes = self.start(self.flow)
        with self.feeding():
            for is_long in (False, True):
                self.await_work_on(nodes[1])
                self.zookeeper.kill()
                if is_long:
                    self.wait_for("all to miss it", lambda: all(it.request("GET", "/health")[0] == 503 for it in nodes))
                    self.wait_for("a file to lie unread for longer than two sessions", lambda: self.input_age() > 4)
                self.zookeeper.start()
                self.cluster.await_whole()
                self.await_progress()
        self.finish()


class Transfers(ClusterTest):
    def test_content_arrives_whole_and_once_though_its_transfers_are_cut(self):
        self.use_proxies()
        nodes = self.start(spreading("round_robin", QUICK, compress="all"))
        chance, sent = random.Random(0), []
        self.network.cut_after(lambda: chance.randrange(30_000))
        while self.network.cuts < 25:
            batch = [f"k{len(sent) + it} {chance.randbytes(chance.randrange(1500)).hex()}" for it in range(12)]
            self.drop_lines(chance.choice(nodes), batch)
            sent += batch
            self.await_lines(len(sent) - 24, *nodes)
            self.assertLess(len(sent), 20_000, "nothing crosses")
        self.network.heal()
        self.await_lines(len(sent), *nodes)
        self.stop_and_check()
        self.assertEqual(lines(*nodes), sorted(sent))

    def test_a_flowfile_crosses_a_link_that_never_lasts_for_all_of_it(self):
        self.use_proxies()
        nodes = self.start(spreading("round_robin", QUICK))
        sent = [f"k{it} {'x' * 60_000}" for it in range(3)]
        self.network.cut_after(lambda: 30_000)
        self.drop_lines(nodes[0], sent)
        self.await_lines(len(sent), *nodes)
        self.assertGreater(self.network.cuts, 1)
        self.network.heal()
        self.stop_and_check()
        self.assertEqual(lines(*nodes), sent)
