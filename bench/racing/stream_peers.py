"""The other end, on loopback, for the processors of brokers and sockets. The brokers last until the race ends."""

import atexit
import importlib
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import Thread
from typing import TypeVar

from harness.figures import BenchError
from harness.ports import free_port
from kafka_server import Kafka
from mosquitto_server import Mosquitto
from private_server import PrivateServer, output_of
from rabbitmq_server import RabbitMQ

#: Has the messages ready under the name, as a topic or a queue, and gives its port.
Peer = Callable[[str, Sequence[bytes]], AbstractContextManager[int]]
_Server = TypeVar("_Server", bound=PrivateServer)


def _started(server: _Server) -> _Server:
    try:
        server.__enter__()
    except RuntimeError as error:
        raise BenchError(str(error)) from error
    atexit.register(server.__exit__)
    return server


@cache
def kafka_broker() -> Kafka:
    return _started(Kafka(is_for_benchmark=True))


@cache
def _mosquitto() -> Mosquitto:
    return _started(Mosquitto())


@cache
def _rabbitmq() -> RabbitMQ:
    return _started(RabbitMQ(threads=2))


@contextmanager
def kafka(name: str, messages: Sequence[bytes]) -> Iterator[int]:
    kafka_broker().create_topic(name)
    kafka_broker().produce(name, messages)
    yield kafka_broker().port
    kafka_broker().delete_topic(name)


@contextmanager
def mqtt(name: str, messages: Sequence[bytes]) -> Iterator[int]:
    """The messages wait in the session of the client `name`."""
    options = [*_mosquitto().client_options(), "-V", "5", "-q", "1", "-t", name]
    if messages:
        output_of(["mosquitto_sub", *options, "-c", "-i", name, "-x", "3600", "-E"])
        # It loses count of its acknowledgements once their 16-bit numbers repeat.
        for first in range(0, len(messages), 50_000):
            output_of(["mosquitto_pub", *options, "-l"], b"\n".join(messages[first:first + 50_000]).decode() + "\n")
    yield _mosquitto().port


@contextmanager
def amqp(name: str, messages: Sequence[bytes]) -> Iterator[int]:
    pika = importlib.import_module("pika")  # it has no type annotations
    with pika.BlockingConnection(pika.URLParameters(_rabbitmq().url() + "?heartbeat=0")) as connection:
        channel = connection.channel()
        channel.queue_declare(name, durable=True)
        for message in messages:
            channel.basic_publish("", name, message, pika.BasicProperties(delivery_mode=2))
        while channel.queue_declare(name, passive=True).method.message_count < len(messages):
            time.sleep(0.01)
        yield _rabbitmq().port
        channel.queue_delete(name)


@contextmanager
def tcp_receiver(_: str, __: Sequence[bytes]) -> Iterator[int]:
    def discard(listener: socket.socket) -> None:
        with suppress(OSError), listener.accept()[0] as link:
            while link.recv(1 << 20):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        Thread(target=discard, args=(listener,), daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def udp_receiver(_: str, __: Sequence[bytes]) -> Iterator[int]:
    """It reads nothing."""
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        yield receiver.getsockname()[1]


@contextmanager
def unused_port(_: str, __: Sequence[bytes]) -> Iterator[int]:
    yield free_port()


def send_lines(port: int, lines: Sequence[bytes], timeout_seconds: float) -> None:
    """Returns once the listener has read them all."""
    with socket.create_connection(("127.0.0.1", port), timeout_seconds) as link:
        link.sendall(b"\n".join(lines) + b"\n")
        link.shutdown(socket.SHUT_WR)
        link.recv(1)


def send_datagrams(port: int, lines: Sequence[bytes], timeout_seconds: float) -> None:
    """A few at a time, so that none is dropped. Returns once the listener has read them all."""
    deadline = time.monotonic() + timeout_seconds

    def await_empty_socket() -> None:
        while not any(fields[1] == f"0100007F:{port:04X}" and fields[4].endswith(":00000000")
                      for fields in map(str.split, Path("/proc/net/udp").read_text().splitlines())):
            if time.monotonic() > deadline:
                raise BenchError("wrong result: the listener does not read its datagrams")

    await_empty_socket()
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for first in range(0, len(lines), 100):
            for line in lines[first:first + 100]:
                sender.sendto(line, ("127.0.0.1", port))
            await_empty_socket()
