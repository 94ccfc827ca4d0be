"""Exact counts through kill -9. SEED repeats the choice of moments."""

import os
import random
import time

from clustered import JobTest


class Kills(JobTest):
    def test_each_node_is_killed_in_turn_thirty_times_while_it_holds_work(self):
        chance = random.Random(os.environ.get("SEED", "0"))
        nodes = self.start(self.flow)
        primaries_killed = 0
        with self.feeding():
            for turn in range(30):
                victim = nodes[turn % len(nodes)]
                self.await_progress()
                primaries_killed += victim is self.primary()
                time.sleep(chance.uniform(0, 0.2))
                self.await_work_on(victim)
                victim.kill()
                if chance.random() < 0.3:
                    self.await_absence(victim)
                self.cluster.start(victim)
        self.finish()
        self.assertGreater(primaries_killed, 0)
        print(f"{len(self.dropped)} files; the primary was killed {primaries_killed} times")

    def test_all_nodes_are_killed_at_once(self):
        nodes = self.start(self.flow)
        with self.feeding():
            self.await_progress()
            self.await_work_on(nodes[1])
            for node in nodes:
                node.kill()
            self.cluster.start()
            self.await_progress()
        self.finish()
