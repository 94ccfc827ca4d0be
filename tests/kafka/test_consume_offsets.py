"""Where ConsumeKafka starts, which topics it reads, and when a pass ends."""

import json
import shutil

from consumer_flows import ConsumerTest, numbered
from kafka_server import library
from running import eventually
from scripted_server import ScriptedServer, response


class Offsets(ConsumerTest):
    def read_once(self, flow=None, status=0):
        self.stderr = self.run_once(flow, status).stderr
        return self.take_numbers()

    def recreate_topic(self):
        self.server.delete_topic(self.topic)
        eventually(lambda: self.topic not in self.admin().list_topics(timeout=60).topics)
        self.server.create_topic(self.topic)
        eventually(lambda: not self.server.committed(self.group, self.topic))

    def admin(self):
        return library(".admin").AdminClient(self.server.client_settings())

    def test_the_group_wins_if_it_was_reset_or_has_moved_on(self):
        self.offer(range(10))
        self.assertEqual(self.read_once(self.consuming()), list(range(10)))
        self.assertEqual(self.server.committed(self.group, self.topic), {0: 10})
        self.assertEqual(self.read_once(), [])
        for offset in (0, 0, 7):
            self.reset_group(offset)
            self.assertEqual(self.read_once(), list(range(offset, 10)))
        self.offer(range(10, 20))
        self.reset_group(15)
        self.assertEqual(self.read_once(), list(range(15, 20)))
        self.assertEqual(self.read_once(self.consuming({"Group ID": self.unique("group")})), list(range(20)))

    def test_its_own_offset_wins_if_a_crash_has_kept_it_from_the_group(self):
        self.offer(range(10))
        self.reset_group(2)
        with self.make_link() as link:
            self.start({**self.consuming(), "services": self.services(link.port, self.secret)})
            self.await_committed(10)
            has_cut = link.cut_at(rb"sluice:[0-9a-f]{8}-", False, self.process.kill)
            self.offer(range(10, 20))
            self.assertTrue(has_cut.wait(60))
            self.process.wait()
        self.assertEqual(self.server.committed(self.group, self.topic), {0: 10})
        self.assertEqual(self.read_once(self.consuming()), list(range(2, 20)))
        self.assertEqual(self.server.committed(self.group, self.topic), {0: 20})

    def test_latest_skips_nothing_that_came_after_the_first_start(self):
        self.offer(range(10))
        with self.make_link() as link:
            # The member's id is in its request to join, so it dies before it has any partition.
            has_cut = link.cut_at(rb"sluice-[0-9a-f]{8}-", False, lambda: process.kill())
            flow = self.consuming({"Auto Offset Reset": "latest"})
            process = self.start_another({**flow, "services": self.services(link.port, self.secret)}, "sluice-data")
            self.assertTrue(has_cut.wait(60))
            process.wait()
        self.assertEqual(self.server.committed(self.group, self.topic), {})
        self.offer(range(10, 20))
        self.assertEqual(self.read_once(flow), list(range(10, 20)))

    def test_none_reads_nothing_without_an_offset(self):
        self.offer(range(10))
        self.assertEqual(self.read_once(self.consuming({"Auto Offset Reset": "none"}), status=1), [])
        self.assertIn("the group has no offset for partition 0", self.stderr)
        self.reset_group(8)
        self.assertEqual(self.read_once(), [8, 9])

    def test_without_commits_the_offsets_stay_on_the_node(self):
        for numbers in (range(10), range(10, 15)):
            self.offer(numbers)
            self.assertEqual(self.read_once(self.consuming({"Commit Offsets": False})), list(numbers))
        self.assertEqual(self.server.committed(self.group, self.topic), {})

    def test_a_topic_that_was_made_again_is_read_from_its_start(self):
        self.offer(range(10))
        self.assertEqual(self.read_once(self.consuming()), list(range(10)))
        for numbers in (range(100, 130), range(200, 229), range(300, 305)):
            self.recreate_topic()
            self.offer(numbers)
            self.assertEqual(self.read_once(), list(numbers))
            self.assertIn("deleted and made again", self.stderr)

    def test_it_goes_on_when_the_group_has_lost_its_offsets(self):
        self.offer(range(10))
        self.read_once(self.consuming())
        self.delete_group()
        self.offer(range(10, 20))
        self.assertEqual(self.read_once(), list(range(10, 20)))
        self.assertEqual(self.server.committed(self.group, self.topic), {0: 20})

    def test_an_offset_beyond_the_end_is_reported(self):
        self.offer(range(10))
        self.reset_group(50)
        self.assertEqual(self.read_once(self.consuming(), status=1), list(range(10)))
        self.assertIn("ends before the group's offset, 50", self.stderr)

    def test_messages_that_retention_has_deleted_are_reported_and_counted(self):
        self.reset_group(0)
        self.offer(range(20))
        self.delete_messages_before(10)
        self.assertEqual(self.read_once(self.consuming({"Auto Offset Reset": "none"}), status=1), [])
        self.start(self.consuming({"Auto Offset Reset": "latest"}))
        self.await_numbers(range(10, 20))
        self.await_reason("the offsets 0 to 9 of partition 0 .* were deleted before they were read")
        self.assertEqual(self.processor("consume")["dropped_messages"], 10)

    def test_a_crash_just_after_a_loss_to_retention_repeats_nothing(self):
        def kill_once_they_are_written():
            eventually(lambda: len(self.numbers()) == 10, 60)
            process.kill()

        self.reset_group(0)
        self.offer(range(20))
        self.delete_messages_before(10)
        with self.make_link() as link:
            # A commit of the offset 10 or 20. The leader's epoch and the length of the mark come in between.
            has_cut = link.cut_at(rb"(?s)\x00{7}[\x0a\x14].{5,6}sluice:", False, kill_once_they_are_written)
            flow = {**self.consuming(), "services": self.services(link.port, self.secret)}
            process = self.start_another(flow, "sluice-data")
            self.assertTrue(has_cut.wait(90))
            process.wait()
        self.assertEqual(self.server.committed(self.group, self.topic), {0: 0})
        self.assertEqual(self.read_once(self.consuming()), list(range(10, 20)))

    def test_a_pass_waits_for_no_marker_and_no_open_transaction(self):
        producer = library().Producer(self.server.client_settings({"transactional.id": self.unique("id")}))
        producer.init_transactions(60)
        for first, end in ((0, producer.commit_transaction), (5, producer.abort_transaction), (10, producer.flush)):
            producer.begin_transaction()
            for message in numbered(range(first, first + 5)):
                producer.produce(self.topic, message.value)
            producer.flush(60)
            end(60)
        self.assertEqual(self.read_once(self.consuming()), list(range(5)))
        self.assertEqual(self.server.committed(self.group, self.topic), {0: 12})
        self.start(None)
        eventually(lambda: self.lags() == {0: 0})
        producer.commit_transaction(60)
        self.await_numbers(range(10, 15))
        self.await_committed(18)
        self.assertEqual(self.lags(), {0: 0})

    def test_a_pattern_matches_whole_names_and_finds_new_topics(self):
        stem = self.unique("stem")
        for number, name in enumerate((f"{stem}.1", f"{stem}.1x", f"x{stem}.1")):
            self.server.create_topic(name)
            self.offer([number], name)
        flow = self.consuming({"Topic Format": "pattern", "Topics": rf"\Q{stem}.\E\d++|__.*",
                               "Auto Offset Reset": "latest"}, {"metadata.max.age.ms": "500"})
        self.assertEqual(self.read_once(flow), [])
        self.start(None)
        self.server.create_topic(f"{stem}.2")
        for number, name in enumerate((f"{stem}.2", f"{stem}.1", f"{stem}.1x"), 10):
            self.offer([number], name)
        self.await_numbers([10, 11])

    def test_a_missing_topic_is_reported_and_not_made_and_the_others_are_read(self):
        missing = self.unique("missing")
        self.offer(range(5))
        self.start(self.consuming({"Topics": f" {self.topic}, {missing},"}))
        self.await_reason(f"cannot read the topic '{missing}'")
        self.await_numbers(range(5))
        self.server.create_topic(missing)
        self.offer(range(5, 10), missing)
        self.await_numbers(range(10))
        eventually(lambda: self.ask("getHealth").json["healthy"])

    def test_topics_that_change_during_a_crash_are_read(self):
        other = self.new_topic()
        self.offer(range(5))
        self.start(self.consuming())
        self.await_committed(5)
        self.kill()
        self.offer(range(5, 10), other)
        self.assertEqual(self.read_once(self.consuming({"Topics": f"{self.topic},{other}"})), list(range(10)))

    def test_a_copy_of_the_data_directory_becomes_a_second_member(self):
        self.offer(range(5))
        self.read_once(self.consuming())
        shutil.copytree(self.root / "sluice-data", self.root / "copy", copy_function=shutil.copy2)
        self.start(None)
        self.await_members(1)
        self.start_another(self.consuming(), "copy")
        self.await_members(2)
        self.assertIn("another process has taken this task's place", self.log.read_text())
        self.offer(range(5, 10))
        self.await_numbers(range(5, 10))

    def test_each_run_of_a_schedule_takes_all_that_is_there(self):
        self.offer(range(1000))
        self.start(self.consuming(client={"Max Poll Records": 100}, every="1 hour"))
        self.await_numbers(range(1000))
        self.await_committed(1000)
        self.assertGreaterEqual(len(self.written()), 10)
        self.offer(range(1000, 1005))
        eventually(lambda: self.lags() == {0: 5})

    def test_a_failed_poll_gives_its_messages_again(self):
        schema = {"type": "record", "name": "Row", "fields": [{"name": "number", "type": "int"}]}
        found = response(200, json.dumps({"schema": json.dumps(schema)}).encode())
        down = {"/schemas/ids/2"}
        registry = ScriptedServer(self, lambda request: response(503, b"") if request.path in down else found)
        # Confluent's framing, with schema 2 from the 30th on, and then a small number in Avro.
        self.server.produce(self.topic, [bytes([0, 0, 0, 0, 1 + it // 30, 2 * it]) for it in range(60)])
        flow = self.consuming({"Processing Strategy": "RECORD", "Message Demarcator": None, "Record Reader": "avro",
                               "Record Writer": "to json"}, {"Max Poll Records": 20})
        flow["services"] |= {
            "registry": {"type": "ConfluentSchemaRegistry", "properties": {"Schema Registry URLs": registry.url}},
            "ids": {"type": "ConfluentEncodedSchemaReferenceReader"},
            "avro": {"type": "AvroReader", "properties": {"Schema Access Strategy": "schema-reference-reader",
                                                          "Schema Registry": "registry",
                                                          "Schema Reference Reader": "ids"}}}
        self.start(flow)
        eventually(lambda: "503" in json.dumps(self.processor("consume")["outage"]))
        self.await_numbers(range(20))
        self.await_committed(20)
        down.clear()
        self.await_numbers(range(60))

    def test_validate_refuses_cooperative_rebalances(self):
        self.file.write_text(json.dumps(self.consuming(client={"partition.assignment.strategy": "cooperative-sticky"})))
        self.assertIn("use range or roundrobin", self.sluice("validate", "flow.json", status=2))

    def test_validate_refuses_what_cannot_be_a_topic(self):
        for properties, words in (({"Topics": "orders.*"}, "set 'Topic Format' to 'pattern'"),
                                  ({"Topics": " , "}, "it names no topic"),
                                  ({"Topics": "(", "Topic Format": "pattern"}, "Topics")):
            self.file.write_text(json.dumps(self.consuming(properties)))
            self.assertIn(words, self.sluice("validate", "flow.json", status=2))
