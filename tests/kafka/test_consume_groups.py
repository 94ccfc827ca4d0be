"""ConsumeKafka as one of several members of its group, and under back pressure."""

import contextlib
import json
import threading
import time
from collections import Counter

from consumer_flows import ConsumerTest, numbered
from kafka_server import library
from running import eventually

SHORT_SESSION = {"session.timeout.ms": "6000", "max.poll.interval.ms": "6000", "heartbeat.interval.ms": "200"}


class Groups(ConsumerTest):
    partitions = 4

    @contextlib.contextmanager
    def steady_input(self):
        """Messages keep coming within the `with` statement. `self.offered` counts them."""
        producer = library().Producer(self.server.client_settings({"enable.idempotence": True}))
        is_over, self.offered = threading.Event(), 0

        def feed():
            while not is_over.wait(0.02):
                for message in numbered(range(self.offered, self.offered + 20), self.partitions):
                    producer.produce(self.topic, message.value, partition=message.partition)
                self.offered += 20
                producer.poll(0)

        thread = threading.Thread(target=feed)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
        self.assertEqual(producer.flush(60), 0)

    def await_progress(self):
        """Returns when every partition has moved on."""
        before = self.server.committed(self.group, self.topic)
        eventually(lambda: sum(offset > before.get(partition, 0) for partition, offset
                               in self.server.committed(self.group, self.topic).items()) == self.partitions, 90)

    def test_a_process_that_joins_and_leaves_loses_and_repeats_nothing(self):
        client = {"heartbeat.interval.ms": "200"}
        with self.steady_input():
            self.start(self.consuming(client=client, tasks=2))
            self.await_members(2)
            self.await_progress()
            for _ in range(2):
                second = self.start_another(self.consuming(client=client), "second")
                self.await_members(3)
                eventually(lambda: 0 < len(self.lags()) < self.partitions, 60)
                self.await_progress()
                self.stop_cleanly(second)
                self.await_members(2)
                self.await_progress()
        self.await_committed(self.offered)
        self.sluice("run", "second.json", "--data", "second", "--once")
        self.await_numbers(range(self.offered))

    def test_a_dead_process_loses_nothing_and_only_its_last_moments_are_repeated(self):
        with self.steady_input():
            self.start(self.consuming(client=SHORT_SESSION))
            second = self.start_another(self.consuming(client=SHORT_SESSION), "second")
            self.await_members(2)
            self.await_progress()
            committed = self.server.committed(self.group, self.topic)
            second.kill()
            offered_at_death = self.offered + 20
            self.await_members(1)
            self.await_progress()
        self.await_committed(self.offered)
        self.sluice("run", "second.json", "--data", "second", "--once")
        eventually(lambda: len(set(self.numbers())) == self.offered)
        for number in (it for it, times in Counter(self.numbers()).items() if times > 1):
            self.assertLess(number, offered_at_death)
            self.assertGreaterEqual(number // self.partitions, committed[number % self.partitions])

    def test_after_a_kill_each_task_has_its_partitions_again_without_a_rebalance(self):
        client = {"session.timeout.ms": "240000", "heartbeat.interval.ms": "200"}
        with self.other_client(**{"partition.assignment.strategy": "range", "heartbeat.interval.ms": 200}) as other:
            assignments = []
            other.subscribe([self.topic], on_assign=lambda _, partitions: assignments.append(partitions))
            self.start(self.consuming(client=client, tasks=2))
            eventually(lambda: other.poll(0.05) or len(self.members() or "") == 3, 90)
            eventually(lambda: other.poll(0.05) or len(self.lags()) + len(other.assignment()) == self.partitions, 90)
            own = [it for it in range(40) if it % self.partitions in self.lags()]
            self.offer(range(20))
            self.await_numbers(own[:len(own) // 2])
            self.kill()
            assignments.clear()
            self.offer(range(20, 40))
            self.start(None)
            self.await_numbers(own)
            other.consume(100, 0.1)
            self.assertEqual(assignments, [])

    def test_a_pass_with_several_tasks_reads_every_partition_and_leaves_the_group(self):
        self.offer(range(5000))
        self.run_once(self.consuming(client={"heartbeat.interval.ms": "200"}, tasks=3))
        self.assertEqual(self.numbers(), list(range(5000)))
        self.await_committed(5000)
        self.await_members(0)

    def test_under_back_pressure_it_stays_in_its_group_shows_its_lag_and_keeps_the_order(self):
        self.offer(range(1000))
        flow = self.consuming(client={**SHORT_SESSION, "Max Poll Records": 50, "queued.min.messages": "100"},
                              queue={"max_count": 3})
        flow["processors"]["count"] = {"type": "UpdateAttribute", "disabled": True, "properties": {
            "Store State": "Store state locally", "Stateful Variables Initial Value": "0",
            "filename": "${getStateValue('filename'):plus(1)}"}, "terminate": ["set state fail"]}
        flow["connections"] = [{**flow["connections"][0], "to": "count"},
                               {"from": "count", "on": "success", "to": "write"}]
        self.start(flow)
        eventually(lambda: self.queued("consume -> count") >= 3 and len(self.lags()) == self.partitions)
        taken = 1000 - eventually(lambda: sum(self.lags().values()))
        self.await_committed(taken)
        members, paused_at = self.members(), time.monotonic()
        self.offer(range(1000, 2000))
        eventually(lambda: sum(self.lags().values()) == 2000 - taken)
        time.sleep(max(0, paused_at + 8 - time.monotonic()))  # beyond max.poll.interval.ms
        self.assertEqual(self.members(), members)

        with self.other_client(**{"heartbeat.interval.ms": 200}) as other:
            other.subscribe([self.topic])
            eventually(lambda: (other.poll(0.05), len(other.assignment()))[1] == 2, 60)
        self.get("start", processor="count")
        self.await_numbers(range(2000))
        files = sorted(self.written().items(), key=lambda it: int(it[0]))
        in_order = [json.loads(line)["number"] for _, text in files for line in text.splitlines()]
        for partition in range(self.partitions):
            self.assertEqual([it for it in in_order if it % 4 == partition], list(range(partition, 2000, 4)))

    def test_an_offset_that_was_out_of_range_before_a_rebalance_moves_nothing_after_it(self):
        def commit(client, offsets):
            client.commit(offsets=[library().TopicPartition(self.topic, *it) for it in offsets], asynchronous=False)

        self.server.produce(self.topic, numbered(range(40), 2))
        self.delete_messages_before(10, partition=1)
        with self.other_client() as other:
            commit(other, [(0, 0), (1, 0)])
        # Back pressure leaves the error of partition 1 in the buffer, behind the messages of partition 0.
        flow = self.consuming({"Auto Offset Reset": "latest"}, {"Max Poll Records": 1, "heartbeat.interval.ms": "200"},
                              queue={"max_count": 1})
        flow["processors"]["write"]["disabled"] = True
        self.start(flow)
        eventually(lambda: self.queued("consume -> write") == 1, 60)
        with self.other_client(**{"heartbeat.interval.ms": 200}) as other:
            other.subscribe([self.topic])
            eventually(lambda: (other.poll(0.05), other.assignment())[1], 60)
            commit(other, [(1, 15)])
        eventually(lambda: len(self.lags()) == self.partitions, 60)
        self.get("start", processor="write")
        self.await_committed(40)
        eventually(lambda: self.queued("consume -> write") == 0)
        self.assertEqual([it for it in self.numbers() if it % 2 and it > 30], [31, 33, 35, 37, 39])

    def test_an_idle_consumer_commits_nothing(self):
        self.offer(range(10))
        self.start(self.consuming())
        self.await_numbers(range(10))
        self.await_committed(10)

        def is_quiet():
            before = self.get("getStatistics")["commits"]
            time.sleep(2)
            return self.get("getStatistics")["commits"] == before
        eventually(is_quiet)
