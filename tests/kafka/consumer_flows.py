"""Flows in which ConsumeKafka leads to PutFile. Each message is a number, and becomes a line in `out`."""

import contextlib
import json
import re
import signal
import socket
import struct
import subprocess
from collections import Counter

from kafka_flows import KafkaTest
from kafka_server import Message, library
from running import SLUICE, eventually


def numbered(numbers, partitions=1, padding=0):
    return (Message(b'{"number":%d%s}' % (it, b" " * padding), partition=it % partitions) for it in numbers)


class ConsumerTest(KafkaTest):
    partitions = 1

    def setUp(self):
        super().setUp()
        self.topic, self.group = self.new_topic(self.partitions), self.unique("group")

    def offer(self, numbers, topic=None, **options):
        self.server.produce(topic or self.topic, numbered(numbers, self.partitions, **options))

    def connector(self, **properties):
        """A property that is None is left out."""
        properties = {"Kafka Connection Service": "kafka", "Group ID": self.group, "Topics": self.topic,
                      "Auto Offset Reset": "earliest", "Processing Strategy": "DEMARCATOR", "Message Demarcator": "\n",
                      **properties}
        return {"type": "ConsumeKafka", "properties": {name: it for name, it in properties.items() if it is not None}}

    def consuming(self, properties=None, client=None, queue=None, **keys):
        """`client` has properties for the service, and `keys` are further keys of the processor."""
        write = {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}
        return self.flow({"consume": {**self.connector(**(properties or {})), **keys}, "write": write},
                         [{"from": "consume", "on": "success", "to": "write", **(queue or {})}],
                         kafka=self.service(**(client or {})))

    def numbers(self):
        return sorted(json.loads(line)["number"] for text in self.written().values() for line in text.splitlines())

    def take_numbers(self):
        found = self.numbers()
        for name in self.written():
            (self.root / "out" / name).unlink()
        return found

    def await_numbers(self, numbers):
        with contextlib.suppress(AssertionError):
            eventually(lambda: set(self.numbers()) >= set(numbers), 60)
        found, wanted = Counter(self.numbers()), Counter(numbers)
        self.assertEqual({"lost": list(wanted - found)[:10], "too many": list(found - wanted)[:10]},
                         {"lost": [], "too many": []}, self.log.read_text()[-3000:])

    def await_committed(self, total):
        eventually(lambda: sum(self.server.committed(self.group, self.topic).values()) == total, 60)

    def start_another(self, flow, data):
        """A further Sluice, which writes to the same `out`. Its log is `data`.log."""
        (self.root / f"{data}.json").write_text(json.dumps(flow))
        with (self.root / f"{data}.log").open("w") as log:
            process = subprocess.Popen([SLUICE, "run", f"{data}.json", "--data", data], cwd=self.root,
                                       stdout=subprocess.DEVNULL, stderr=log)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def stop_cleanly(self, process):
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(60), 0)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextlib.contextmanager
    def other_client(self, **settings):
        settings = self.server.client_settings({"group.id": self.group, "enable.auto.commit": False, **settings})
        with contextlib.closing(library().Consumer(settings)) as consumer:
            yield consumer

    def reset_group(self, offset):
        """As `kafka-consumer-groups --reset-offsets` does. It fails unless the group is empty."""
        with self.other_client() as consumer:
            consumer.commit(offsets=[library().TopicPartition(self.topic, 0, offset)], asynchronous=False)

    def members(self):
        """Their ids, unless the group is rebalancing or a new broker is still loading it."""
        admin = library(".admin").AdminClient(self.server.client_settings())
        try:
            found = next(iter(admin.list_groups(self.group, timeout=60)), None)
        except library().KafkaException as error:
            if error.args[0].name() != "COORDINATOR_LOAD_IN_PROGRESS":
                raise
            return None
        return sorted(it.id for it in found.members) if found and found.state in ("Stable", "Empty") else None

    def request(self, api_key, *fields):
        """Version 0 of a request that confluent_kafka lacks. A field is a text, or bytes as they are."""
        parts = (struct.pack(">h", len(it)) + it.encode() if isinstance(it, str) else it for it in ("test", *fields))
        request = struct.pack(">hhi", api_key, 0, 1) + b"".join(parts)
        with socket.create_connection(("127.0.0.1", self.server.port), 60) as broker, broker.makefile("rb") as answer:
            broker.sendall(struct.pack(">i", len(request)) + request)
            self.assertEqual(answer.read(int.from_bytes(answer.read(4)))[-2:], b"\0\0", "the error code")

    def delete_group(self):
        self.request(42, struct.pack(">i", 1), self.group)

    def delete_messages_before(self, offset, partition=0):
        self.request(21, struct.pack(">i", 1), self.topic, struct.pack(">iiqi", 1, partition, offset, 60_000))

    def await_members(self, count):
        """For less time than a session lasts by default, so a member that has stopped must have left."""
        eventually(lambda: (found := self.members()) is not None and len(found) == count, 40)

    def lags(self):
        return {int(it["name"].rpartition("-")[2]): it["messages"] for it in self.processor("consume")["lags"]}

    def await_reason(self, pattern):
        eventually(lambda: re.search(pattern, " ".join(self.ask("getHealth").json["reasons"])), 60)
