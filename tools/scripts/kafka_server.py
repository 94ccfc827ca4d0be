#!/usr/bin/python3
"""A private Kafka broker on loopback, for the tests, the benchmark and the examples.

As a command, it starts one, prints its address, and removes it when it is interrupted. It needs Java 17 and
python3-confluent-kafka. Its first use needs Maven too, which fetches the jars into ~/.cache/sluice/kafka.
"""

import argparse
import contextlib
import fcntl
import functools
import hashlib
import importlib
import os
import shutil
import signal
import socket
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from private_server import PASSWORD, USER, PrivateServer, output_of

POM = Path(__file__).resolve().parent / "kafka" / "pom.xml"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sluice" / "kafka"
#: Signs in with PASSWORD too. A broker that is_secured lets it do nothing.
UNPRIVILEGED_USER = "guest"

FORMAT_OPTIONS = ["--cluster-id", "AAAAAAAAAAAAAAAAAAAAAg",
                  *(f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512))]
JAVA = ["java", "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info"]
QUICK_START = ["-Xms256m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
FULL_SPEED = ["-Xms1g", "-Xmx1g", "-XX:+UseParallelGC"]

SETTINGS: dict[str, object] = {
    "process.roles": "broker,controller", "node.id": 1, "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAIN", "log.dirs": "data",
    "offsets.topic.replication.factor": 1, "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1, "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1, "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
    "group.initial.rebalance.delay.ms": 0, "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 4 << 20,
    # After a crash, the broker may not register again until its old session has ended.
    "broker.session.timeout.ms": 4000, "broker.heartbeat.interval.ms": 250,
}


class Message(NamedTuple):
    """To produce one, give what matters. A value of None is a tombstone."""

    value: bytes | None
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()
    partition: int = -1
    timestamp: int = 0
    offset: int = -1


def library(part: str = "") -> Any:
    """confluent_kafka, which has no type annotations."""
    return importlib.import_module("confluent_kafka" + part)


def partitions_of(client: Any, topic: str) -> list[int]:
    return list(client.list_topics(topic, 60).topics[topic].partitions)


class Kafka(PrivateServer):
    """One KRaft broker. `settings` are added to its own.

    | listener    | port        | a client needs                                                                   |
    | PLAIN       | `port`      | nothing                                                                          |
    | LINKED      | `sasl_port` | SASL PLAIN. It advertises `link_port`, where a proxy to `sasl_port` must listen  |
    | TLS         | `ports[..]` | TLS 1.2, and to trust `ca.pem` in `directory`. The last three need `is_secured`  |
    | MUTUAL_TLS  | `ports[..]` | TLS, with `client.key` and the chain `client.pem`                                |
    | SASL_TLS    | `ports[..]` | TLS, and PLAIN, SCRAM, or OAUTHBEARER with an unsigned token                     |

    `is_for_benchmark` gives it the optimizing compiler and more memory, at the cost of a slower start.
    """

    clean_stop = signal.SIGTERM

    def __init__(self, settings: Mapping[str, object] | None = None, parent: Path | None = None,
                 is_secured: bool = False, is_for_benchmark: bool = False) -> None:
        super().__init__((), parent)
        self.settings = dict(settings or {})
        self.is_secured, self.is_for_benchmark = is_secured, is_for_benchmark
        self.protocols = {"PLAIN": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", "LINKED": "SASL_PLAINTEXT"}
        if is_secured:
            self.protocols |= {"TLS": "SSL", "MUTUAL_TLS": "SSL", "SASL_TLS": "SASL_SSL"}
        self.reservations = contextlib.ExitStack()
        self.ports = {name: self.reserve_port() for name in self.protocols}
        self.port, self.sasl_port, self.link_port = self.ports["PLAIN"], self.ports["LINKED"], self.reserve_port()
        self.address = f"127.0.0.1:{self.port}"
        self.starts = 0

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.reservations.close()

    def reserve_port(self) -> int:
        """A socket that is bound and does not listen keeps others from drawing the port while the broker is down."""
        holder = self.reservations.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])

    def create(self) -> None:
        shutil.copytree(installation() / "data", self.directory / "data")
        self.configure()
        self.start()

    def configure(self) -> None:
        def listeners(ports: Mapping[str, int]) -> str:
            return ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items())

        security = "org.apache.kafka.common.security"
        users = (f'{security}.plain.PlainLoginModule required user_{USER}="{PASSWORD}" '
                 f'user_{UNPRIVILEGED_USER}="{PASSWORD}";')
        settings: dict[str, object] = {
            **SETTINGS, "controller.quorum.voters": f"1@127.0.0.1:{self.ports['CONTROLLER']}",
            "listeners": listeners(self.ports),
            "advertised.listeners": listeners({**self.ports, "LINKED": self.link_port}),
            "listener.security.protocol.map": ",".join(f"{name}:{it}" for name, it in self.protocols.items()),
            "sasl.enabled.mechanisms": "PLAIN", "listener.name.linked.plain.sasl.jaas.config": users}
        if self.is_secured:
            self.make_certificates()
            sasl = "listener.name.sasl_tls"
            settings |= {
                "ssl.keystore.type": "PEM", "ssl.keystore.location": "broker.keystore",
                "ssl.truststore.type": "PEM", "ssl.truststore.location": "ca.pem",
                "listener.name.tls.ssl.enabled.protocols": "TLSv1.2",
                "listener.name.mutual_tls.ssl.client.auth": "required",
                f"{sasl}.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
                f"{sasl}.plain.sasl.jaas.config": users,
                f"{sasl}.scram-sha-256.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
                f"{sasl}.scram-sha-512.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
                f"{sasl}.oauthbearer.sasl.jaas.config":
                    f'{security}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
                "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users": f"User:ANONYMOUS;User:{USER};User:CN=client"}
        lines = (f"{name}={value}\n" for name, value in {**settings, **self.settings}.items())
        (self.directory / "server.properties").write_text("".join(lines))

    def make_certificates(self) -> None:
        for name, issuer in (("ca", ""), ("broker", "ca"), ("intermediate", "ca"), ("client", "intermediate")):
            signed = ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key", "-addext", "subjectAltName=IP:127.0.0.1",
                      "-addext", f"basicConstraints=critical,CA:{'TRUE' if name == 'intermediate' else 'FALSE'}"]
            output_of(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                       "-days", "30", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem",
                       *(signed if issuer else [])], cwd=self.directory)
        for whole, parts in (("broker.keystore", ("broker.key", "broker.pem")),
                             ("client.pem", ("client.pem", "intermediate.pem"))):
            (self.directory / whole).write_text("".join((self.directory / part).read_text() for part in parts))

    def java(self) -> list[str]:
        home = installation()
        return [*JAVA, *(FULL_SPEED if self.is_for_benchmark else QUICK_START),
                f"-XX:SharedArchiveFile={home}/classes.jsa", *class_path(home)]

    def command(self) -> list[str]:
        return [*self.java(), f"-Djava.io.tmpdir={self.directory}", "kafka.Kafka", "server.properties"]

    def start(self) -> None:
        self.starts = self.starts_in_log()
        super().start()

    def starts_in_log(self) -> int:
        log = self.directory / "log"
        return log.read_bytes().count(b"Kafka Server started") if log.exists() else 0

    def is_ready(self) -> bool:
        return self.starts_in_log() > self.starts

    def service(self, port: int | None = None, password: str = PASSWORD) -> dict[str, Any]:
        """The service for a flow file. With a port, which is that of a proxy on `link_port`, it signs in."""
        properties = {"Bootstrap Servers": f"127.0.0.1:{port or self.port}"}
        if port:
            properties |= {"Security Protocol": "SASL_PLAINTEXT", "SASL Mechanism": "PLAIN", "SASL Username": USER,
                           "SASL Password": password}
        return {"type": "Kafka3ConnectionService", "properties": properties}

    def client_settings(self, more: Mapping[str, object] | None = None) -> dict[str, object]:
        """For a client of confluent_kafka's."""
        return {"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 200, **(more or {})}

    def create_topic(self, topic: str, partitions: int = 1, settings: Mapping[str, str] | None = None) -> None:
        """Returns once every partition takes messages."""
        admin = library(".admin")
        client = admin.AdminClient(self.client_settings())
        client.create_topics([admin.NewTopic(topic, partitions, 1, config=dict(settings or {}))])[topic].result(60)
        deadline = time.monotonic() + 60
        while True:
            found = client.list_topics(timeout=60).topics.get(topic)
            if found and len(found.partitions) == partitions and all(it.leader > 0 for it in found.partitions.values()):
                return
            if time.monotonic() > deadline:
                raise RuntimeError(f"the topic {topic} got no leader")
            time.sleep(0.02)

    def delete_topic(self, topic: str) -> None:
        client = library(".admin").AdminClient(self.client_settings())
        client.delete_topics([topic])[topic].result(60)

    def produce(self, topic: str, messages: Iterable[Message | bytes | str],
                settings: Mapping[str, object] | None = None) -> None:
        """Returns once the broker has them all, each once. A key goes where Java's client would put it."""
        errors: list[object] = []
        producer = library().Producer(self.client_settings({
            "enable.idempotence": True, "partitioner": "murmur2_random", "delivery.report.only.error": True,
            "on_delivery": lambda error, _: errors.append(error), **(settings or {})}))
        # Otherwise the producer looks the topic up only a second later.
        producer.list_topics(topic, timeout=60)
        for it in messages:
            message = it if isinstance(it, Message) else Message(it.encode() if isinstance(it, str) else it)
            while True:
                try:
                    producer.produce(topic, message.value, message.key, message.partition, timestamp=message.timestamp,
                                     headers=list(message.headers))
                    break
                except BufferError:
                    producer.poll(0.05)
        if producer.flush(120) or any(errors):
            raise RuntimeError(f"cannot produce to {topic}: {errors[:1] or 'timed out'}")

    def read(self, topic: str, isolation: str = "read_committed") -> list[Message]:
        """What the topic has now, up to the first open transaction, by partition and offset."""
        kafka = library()
        consumer = kafka.Consumer(self.client_settings({
            "group.id": "reader", "enable.auto.commit": False, "enable.partition.eof": True,
            "isolation.level": isolation, "fetch.wait.max.ms": 10, "fetch.error.backoff.ms": 20,
            "queued.min.messages": 10_000_000, "queued.max.messages.kbytes": 1 << 20}))
        with contextlib.closing(consumer):
            found: dict[int, list[Message]] = {it: [] for it in partitions_of(consumer, topic)}
            consumer.assign([kafka.TopicPartition(topic, it, kafka.OFFSET_BEGINNING) for it in found])
            unfinished, deadline = set(found), time.monotonic() + 300
            while unfinished:
                if time.monotonic() > deadline:
                    raise RuntimeError(f"cannot read to the end of {topic}")
                for it in consumer.consume(10_000, 0.02):
                    if not it.error():
                        found[it.partition()].append(Message(it.value(), it.key(), it.headers() or (), it.partition(),
                                                             it.timestamp()[1], it.offset()))
                    elif it.error().code() == kafka.KafkaError._PARTITION_EOF:
                        unfinished.discard(it.partition())
        return [message for partition in sorted(found) for message in found[partition]]

    def committed(self, group: str, topic: str) -> dict[int, int]:
        """The group's offset for each partition that has one."""
        kafka = library()
        with contextlib.closing(kafka.Consumer(self.client_settings({"group.id": group}))) as consumer:
            partitions = [kafka.TopicPartition(topic, it) for it in partitions_of(consumer, topic)]
            return {it.partition: it.offset for it in consumer.committed(partitions, 60) if it.offset >= 0}


def class_path(home: Path) -> list[str]:
    return ["-cp", ":".join(sorted(map(str, home.glob("jars/*.jar"))))]


class FirstRun(Kafka):
    """Formats the data directory that every broker copies, and leaves an archive of the classes that it loaded."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        self.home = home

    def create(self) -> None:
        self.configure()
        output_of([*JAVA, *QUICK_START, *class_path(self.home), "kafka.tools.StorageTool", "format", *FORMAT_OPTIONS,
                   "--config", "server.properties"], cwd=self.directory)
        shutil.copytree(self.directory / "data", self.home / "data")
        self.start()

    def java(self) -> list[str]:
        return [*JAVA, *QUICK_START, f"-XX:ArchiveClassesAtExit={self.home}/classes.jsa", *class_path(self.home)]


@functools.cache
def installation() -> Path:
    """The directory with the jars, made by the first process that needs it while the others wait."""
    java = Path(shutil.which("java") or "java").resolve(strict=True)
    inputs = f"{POM.read_text()} {FORMAT_OPTIONS} {java} {java.stat().st_mtime}"
    home = CACHE / hashlib.sha256(inputs.encode()).hexdigest()[:12]
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "complete").exists():
            shutil.rmtree(home, ignore_errors=True)
            output_of(["sh", "-c", 'mvn "$@" >&2', "mvn", "-q", "-B", "-f", str(POM), "dependency:copy-dependencies",
                       f"-DoutputDirectory={home}/jars"])
            with FirstRun(home) as server:
                server.create_topic("first")
                server.produce("first", ["message"])
                server.read("first")
                server.committed("first", "first")
                server.stop()
            (home / "complete").touch()
    return home


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--topic", action="append", default=[], metavar="NAME[:PARTITIONS]", help="create this topic")
    parser.add_argument("--benchmark", action="store_true", help="start more slowly, and run faster")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), Kafka(is_for_benchmark=arguments.benchmark) as server:
        for topic in arguments.topic:
            name, _, partitions = topic.partition(":")
            server.create_topic(name, int(partitions or 1))
        print(server.address, flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
