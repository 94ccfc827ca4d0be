"""Flows against one real RabbitMQ, which all the tests share."""

import atexit
import contextlib
import functools
import json
import subprocess

import pika
from private_server import PASSWORD, USER
from rabbitmq_server import RabbitMQ
from running import SLUICE, FlowTest, eventually

QUEUE = "records"
PERSISTENT = pika.BasicProperties(delivery_mode=2)


class SharedBroker(RabbitMQ):
    """A start takes seconds, so stop() only refuses new connections. crash() is real."""

    def stop(self):
        self.evaluate("rabbit_maintenance:suspend_all_client_listeners()")

    def start(self):
        super().start() if self.process is None else self.evaluate("rabbit_maintenance:resume_all_client_listeners()")


@functools.cache
def shared_broker():
    broker = SharedBroker(with_tls=True).__enter__()
    atexit.register(broker.__exit__)
    return broker


class AmqpTest(FlowTest):
    """Each test begins with QUEUE empty."""

    @classmethod
    def setUpClass(cls):
        cls.server = shared_broker()

    def setUp(self):
        super().setUp()
        self.declare(QUEUE)

    @contextlib.contextmanager
    def channel(self):
        with pika.BlockingConnection(pika.URLParameters(self.server.url() + "?heartbeat=0")) as connection:
            yield connection.channel()

    def declare(self, queue, **arguments):
        with self.channel() as channel:
            channel.queue_delete(queue)
            channel.queue_declare(queue, durable=True, arguments={f"x-{name.replace('_', '-')}": value
                                                                  for name, value in arguments.items()})

    def publish(self, bodies, properties=PERSISTENT, queue=QUEUE):
        """Returns once they are on the broker's disk."""
        with self.channel() as channel:
            channel.tx_select()
            for body in bodies:
                channel.basic_publish("", queue, body, properties)
            channel.tx_commit()

    def depth(self, queue=QUEUE):
        with self.channel() as channel:
            return channel.queue_declare(queue, passive=True).method.message_count

    def drain(self, queue=QUEUE):
        """Takes the messages that are there, each as its properties and its body."""
        with self.channel() as channel:
            count = channel.queue_declare(queue, passive=True).method.message_count
            if count == 0:
                return []
            channel.basic_qos(prefetch_count=min(count, 65535))
            deliveries = channel.consume(queue)
            taken = [next(deliveries) for _ in range(count)]
            channel.basic_ack(taken[-1][0].delivery_tag, multiple=True)
            return [(properties, body) for _, properties, body in taken]

    def bodies(self, queue=QUEUE):
        return [body.decode() for _, body in self.drain(queue)]

    def amqp(self, kind, properties, **more):
        """A processor, without the properties that are None."""
        merged = {"Host Name": "127.0.0.1", "Port": self.server.port, "User Name": USER, "Password": PASSWORD,
                  **properties}
        return {"type": kind, "properties": {name: it for name, it in merged.items() if it is not None}, **more}

    def run_once(self, flow):
        self.file.write_text(json.dumps(flow))
        return self.sluice("run", "flow.json", "--once")

    def start_once(self, flow):
        self.file.write_text(json.dumps(flow))
        return subprocess.Popen([SLUICE, "run", "flow.json", "--once"], cwd=self.root, stdout=subprocess.DEVNULL,
                                stderr=subprocess.DEVNULL)

    def is_healthy(self):
        return self.ask("getHealth", token="").json["healthy"]

    def sent(self, processor, relationship="success"):
        return self.processor(processor)["sent"].get(relationship, {}).get("count", 0)

    def dead_letters(self, count):
        """The statistics count a dead letter before it is listed, so this waits for the list."""
        eventually(lambda: len(self.get("listDeadLetters")["dead_letters"]) == count)
        return self.get("listDeadLetters")["dead_letters"]

    def assert_is_small(self, peak_bytes):
        with open(SLUICE, "rb") as file:
            program = file.read()
        if b"libasan" not in program and b"__tsan_init" not in program:
            self.assertLess(peak_bytes, 60e6)
