"""Messages from and to Kafka, beside kcat. All runs share one broker on loopback, which is warmed first."""

import json
import os
import subprocess
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path

from harness import kernel
from harness.engine import run_once
from harness.figures import CPU, MEMORY, TIME, Figures, expect
from harness.process import Process
from harness.sample import Sample
from harness.workspace import Workspace
from kafka_server import Kafka

from .engines import FLOWS, Engine, read_flow
from .stream_peers import kafka_broker

_PARTITIONS = 4
_REMAINS = 1  # the exit status of a single pass that leaves flowfiles behind

# With its defaults kcat waits up to a second whenever its queue is full, and half a second at the end.
_FAST_READING = ("-X", "queued.max.messages.kbytes=2097151", "-X", "queued.min.messages=10000000",
                 "-X", "fetch.wait.max.ms=10")


@cache
def _warm_broker(space: Workspace) -> None:
    """It handles the input twice each way, so that its code is compiled."""
    for _ in range(2):
        with _new_topic() as (server, name):
            _fill(server, name, space)
            subprocess.run(_reading(server, name), stdout=subprocess.DEVNULL, check=True)


def _topic(space: Workspace) -> AbstractContextManager[tuple[Kafka, str]]:
    """A new one, on a warm broker."""
    _warm_broker(space)
    return _new_topic()


@contextmanager
def _new_topic() -> Iterator[tuple[Kafka, str]]:
    server = kafka_broker()
    name = uuid.uuid4().hex
    server.create_topic(name, _PARTITIONS, {"file.delete.delay.ms": "0"})
    kernel.sync_file_system(server.directory)
    try:
        yield server, name
    finally:
        server.delete_topic(name)


def _writing(server: Kafka, topic: str, path: Path, *options: str) -> list[str | Path]:
    return ["kcat", "-q", "-P", "-b", server.address, "-t", topic, "-X", f"transactional.id={topic}", "-X", "acks=all",
            *options, "-l", path]


def _reading(server: Kafka, topic: str, layout: str = "%s\\n") -> list[str]:
    return ["kcat", "-q", "-C", "-b", server.address, "-t", topic, "-o", "beginning", "-e", "-f", layout,
            "-X", "isolation.level=read_committed", *_FAST_READING]


def _fill(server: Kafka, topic: str, space: Workspace) -> None:
    """The first word of each line is its key."""
    with Process(_writing(server, topic, space.input, "-K", " "), space.timeout_seconds) as process:
        process.finish()
    kernel.sync_file_system(server.directory)


def _checksum(lines: Iterable[bytes]) -> tuple[int, int]:
    sums = [zlib.crc32(line) for line in lines]
    return len(sums), sum(sums)


def _input_checksum(space: Workspace) -> tuple[int, int]:
    with space.input.open("rb") as file:
        return _checksum(file)


def _check_topic(server: Kafka, topic: str, expected: tuple[int, int]) -> None:
    with subprocess.Popen(_reading(server, topic), stdout=subprocess.PIPE) as reader:
        found = _checksum(reader.stdout or ())
    expect({"the topic's count and checksum": found}, {"the topic's count and checksum": expected})


def _flow(space: Workspace, name: str, server: Kafka, topic: str) -> Path:
    path = space.scratch / f"with-broker-{name}"
    path.write_text(json.dumps(read_flow(space, FLOWS / name,
                                         {"broker": server.address, "topic": topic, "group": topic})))
    return path


def consume_with_flow(_: Engine, space: Workspace, sample: Sample) -> Figures:
    with _topic(space) as (server, topic):
        _fill(server, topic, space)
        space.touch_memory()
        run = run_once(space, _flow(space, "kafka-consume.json", server, topic), status=_REMAINS)
    expect({"taken": run.sent["consume.success"], "stored": run.remaining},
           {"taken": sample.lines, "stored": sample.lines})
    return {TIME: run.last_commit_seconds} | {metric: run.figures[metric] for metric in (CPU, MEMORY)}


def consume_with_kcat(space: Workspace, _: Sample) -> Figures:
    with _topic(space) as (server, topic):
        _fill(server, topic, space)
        space.touch_memory()
        command = ["bash", "-c", 'exec "${@:2}" > "$1"', "bash", str(space.output),
                   *_reading(server, topic, "%k %s\\n")]
        with Process(command, space.timeout_seconds) as process, space.output.open("ab+") as file:
            figures = process.finish()
            os.fdatasync(file)
            figures[TIME] = process.seconds_since_start()
            file.seek(0)
            expect({"count and checksum": _checksum(file)}, {"count and checksum": _input_checksum(space)})
    return {metric: figures[metric] for metric in (TIME, CPU, MEMORY)}


def publish_with_flow(flow: str, engine: Engine, space: Workspace, _: Sample) -> Figures:
    expected = _input_checksum(space)
    with _topic(space) as (server, topic):
        space.touch_memory()
        outcome = engine.drain(space, _flow(space, flow, server, topic))
        _check_topic(server, topic, expected)
    return outcome.figures


def publish_with_kcat(space: Workspace, _: Sample) -> Figures:
    """In one transaction."""
    expected = _input_checksum(space)
    with _topic(space) as (server, topic):
        space.touch_memory()
        with Process(_writing(server, topic, space.input), space.timeout_seconds) as process:
            figures = process.finish()
        _check_topic(server, topic, expected)
    return {metric: figures[metric] for metric in (TIME, CPU, MEMORY)}
