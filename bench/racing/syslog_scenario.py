"""Syslog over one TCP connection, from its first byte until the last message has passed, beside rsyslog."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from harness.figures import MEMORY, Figures, expect
from harness.ports import free_port
from harness.sample import Sample
from harness.workspace import Workspace

from .checks import expect_ends
from .engines import FLOWS, Engine, Server
from .messages import SyslogMessages
from .metrics import MESSAGE_TIME

RSYSLOG = shutil.which("rsyslogd") or "/usr/sbin/rsyslogd"

# It syncs for each message, so its rate is taken on fewer.
_SYNCED_SHARE = 0.02

_SYNCED_QUEUE = ('main_queue(queue.type="Disk" queue.filename="queue" queue.syncqueuefiles="on" '
                 'queue.checkpointInterval="1" queue.maxFileSize="64m" queue.size="2000000")')
_RSYSLOG_RULES = """
global(workDirectory="{scratch}")
{queue}
module(load="imptcp")
input(type="imptcp" address="127.0.0.1" port="{port}")
template(name="host" type="string" string="%hostname%\\n")
if $syslogseverity <= 3 then action(type="omfile" file="{scratch}/severe" template="host")
if $hostname == "last" then action(type="omfile" file="{scratch}/last" template="host" sync="on")
"""


def _send(path: Path, port: int) -> None:
    with socket.create_connection(("127.0.0.1", port)) as link, path.open("rb") as file:
        link.sendfile(file)


def _seconds_to_pass(space: Workspace, server: Server, path: Path, port: int) -> float:
    server.await_listener(port)
    space.touch_memory()
    began = server.seconds_since_start()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(_send, path, port)
        return server.await_report() - began


def receive_with_flow(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    assert isinstance(sample, SyslogMessages)
    port = free_port()
    with engine.serve(space, FLOWS / "syslog.json", {"port": port}, space.output) as server:
        seconds = _seconds_to_pass(space, server, space.input, port)
        ended = engine.stop(server)
    expect_ends(ended, {"route.severe": sample.severe, "route.unmatched": sample.lines - sample.severe - 1,
                        "write.success": 1})
    return {MESSAGE_TIME: seconds / sample.lines, MEMORY: server.peak_bytes}


def receive_with_rsyslog(is_synced: bool, space: Workspace, sample: Sample) -> Figures:
    assert isinstance(sample, SyslogMessages)
    path, port, rules = space.input, free_port(), space.scratch / "rsyslog.conf"
    if is_synced:
        sample, path = replace(sample, lines=max(2, round(sample.lines * _SYNCED_SHARE))), space.scratch / "fewer"
        sample.write(path)
    rules.write_text(_RSYSLOG_RULES.format(scratch=space.scratch, port=port, queue=_SYNCED_QUEUE if is_synced else ""))
    with Server([RSYSLOG, "-n", "-iNONE", "-f", rules], space, space.scratch / "last", None) as server:
        seconds = _seconds_to_pass(space, server, path, port)
        server.stop()
    expect({"severe": (space.scratch / "severe").read_bytes().count(b"\n")}, {"severe": sample.severe})
    return {MESSAGE_TIME: seconds / sample.lines}
