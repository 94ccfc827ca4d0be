"""From one topic to another through a filter, exactly once and in order, through kills and restarts of the broker."""

import json
import random
import subprocess
import time
from collections import Counter

from consumer_flows import ConsumerTest
from kafka_server import Message, library
from running import SLUICE

KEYS = 1009


def passes(number):
    return number % 11 != 0


class TopicToTopic(ConsumerTest):
    partitions = 4

    def copying(self, target, **publishing):
        consume = self.connector(**{"Processing Strategy": "FLOW_FILE", "Message Demarcator": None})
        route = {"type": "RouteOnContent", "terminate": ["unmatched"], "properties": {"wanted": "keep.*"}}
        publish = {"type": "PublishKafka", "terminate": ["success"], "properties": {
            "Kafka Connection Service": "kafka", "Topic Name": target, **publishing}}
        # With short queues the work between two kills takes several transactions.
        return self.flow({"consume": consume, "filter": route, "publish": publish},
                         [{"from": "consume", "on": "success", "to": "filter", "max_count": 4000},
                          {"from": "filter", "on": "wanted", "to": "publish", "max_count": 4000}])

    def copy_with_kills(self, count, kills, restarts, **publishing):
        """Returns the key and the number of each message that a `read_committed` reader then finds."""
        self.server.produce(self.topic, (Message(b"%s %d" % (b"keep" if passes(it) else b"drop", it),
                                                 b"key %d" % (it % KEYS)) for it in range(count)), {"linger.ms": 50})
        target = self.new_topic(self.partitions)
        self.file.write_text(json.dumps(self.copying(target, **publishing)))
        wanted, chance = sum(map(passes, range(count))), random.Random(1)
        restart_rounds = {kills * it // (restarts + 1) for it in range(1, restarts + 1)}
        watcher = self.enterContext(self.other_client(**{"isolation.level": "read_uncommitted", "group.id": "watcher"}))

        def written():
            """Offsets, with those of markers and of messages that are not committed."""
            ends = [library().TopicPartition(target, it, library().OFFSET_END) for it in range(self.partitions)]
            try:
                return sum(it.offset for it in watcher.offsets_for_times(ends, 10))
            except library().KafkaException:
                return 0

        def await_written(least, process):
            deadline = time.monotonic() + 120
            while (now := written()) < least:
                self.assertIsNone(process.poll())
                self.assertLess(time.monotonic(), deadline, (self.root / "log").read_text()[-3000:])
                time.sleep(0.005)
            return now

        for number in range(kills):
            with (self.root / "log").open("a") as log, subprocess.Popen([SLUICE, "run", "flow.json"], cwd=self.root,
                                                                        stdout=log, stderr=log) as process:
                try:
                    # Each process has published before it dies: more than the markers of an abort.
                    reached = await_written(max(written() + 100, wanted * number * 4 // (5 * kills)), process)
                    if number in restart_rounds:
                        self.server.crash()
                        self.server.start()
                        await_written(max(reached, written()) + 100, process)
                    time.sleep(chance.uniform(0, 0.015))
                finally:
                    process.kill()

        taken = sum(self.server.committed(self.group, self.topic).values())
        self.assertLess(taken, count, "the last kill must come while there is work")
        self.assertEqual(json.loads(self.run_once().stdout)["remaining"], 0)
        self.assertEqual(sum(self.server.committed(self.group, self.topic).values()), count)
        return [(it.key, int(it.value.split()[1])) for it in self.server.read(target)]

    def test_a_million_messages_arrive_exactly_once_and_in_order_for_each_key(self):
        count = 1_100_000
        found = self.copy_with_kills(count, kills=50, restarts=3)
        times = Counter(number for _, number in found)
        self.assertEqual(sorted(times.keys() ^ set(filter(passes, range(count))))[:10], [], "lost or made up")
        self.assertEqual([number for number, it in times.items() if it > 1][:10], [], "repeated")
        self.assertEqual(len(found), 1_000_000)
        last = {}
        for key, number in found:
            if key != b"key %d" % (number % KEYS) or number < last.get(key, 0):
                self.fail(f"{number} has the key {key}, and follows {last.get(key)}")
            last[key] = number

    def test_without_transactions_the_same_kills_repeat_messages(self):
        count = 440_000
        found = self.copy_with_kills(count, kills=10, restarts=0, **{"Transactions Enabled": False})
        self.assertEqual({number for _, number in found}, set(filter(passes, range(count))))
        self.assertGreater(len(found), 400_000)
