"""What a scenario asks of an engine, and Sluice as one."""

import json
import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import kernel
from harness.engine import PROJECT, run_once
from harness.figures import CPU, EXIT, MEMORY, TIME, Figures
from harness.ports import free_port
from harness.process import Process
from harness.workspace import Workspace

from .metrics import IDLE_ANONYMOUS, IDLE_RESIDENT

FLOWS = PROJECT / "bench" / "flows"

Json = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    figures: Figures
    ended: dict[str, int]  # flowfiles that took a terminated relationship, by `processor.relationship`

    def timed_until_exit(self) -> Figures:
        """To compare with DuckDB, which is timed so. Sluice's time then includes the last of its provenance."""
        return self.figures | {TIME: self.figures.get(EXIT, self.figures[TIME])}


class Server(Process):
    """An engine that runs until it is stopped."""

    def __init__(self, command: Sequence[str | Path], space: Workspace, report: Path | None, log: int | None) -> None:
        """With `log`, a descriptor, its standard error goes there."""
        if log is not None:
            os.set_inheritable(log, True)
            command = ["bash", "-c", f'exec "$@" 2>&{log}', "bash", *command]
        super().__init__(command, space.timeout_seconds, report)

    def await_listener(self, port: int) -> None:
        while self._watch():
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    return
        raise self._failure(f"ended without listening on port {port}")

    def memory(self) -> Figures:
        status = Path(f"/proc/{self._pid}/status").read_bytes()
        return {IDLE_RESIDENT: kernel.size_in(status, b"VmRSS"), IDLE_ANONYMOUS: kernel.size_in(status, b"RssAnon")}


class Engine(ABC):
    """Flows have their parameters `in` and `out` set to the workspace's folders."""

    # Whether it compiles its code as it runs, and so must work for a while before a rate or a latency is taken.
    needs_warming: bool

    @abstractmethod
    def drain(self, space: Workspace, flow: Path, report: Path | None = None) -> Outcome:
        """Runs the flow until its input is used up. If there is a `report`, the work counts as done with that file."""

    @abstractmethod
    def serve(self, space: Workspace, flow: Path, parameters: Mapping[str, object], report: Path | None = None,
              log: int | None = None) -> Server:
        """Starts the flow."""

    @abstractmethod
    def stop(self, server: Server) -> dict[str, int]:
        """Gives where flowfiles ended, as in an Outcome."""

    @abstractmethod
    def page_port(self) -> int | None:
        """Where the latest server has its page, if it has one."""


class Sluice(Engine):
    needs_warming = False

    def __init__(self, settings: Json | None = None) -> None:
        self._settings = settings
        self._page_port = 0
        self._flow: Json = {}

    def drain(self, space: Workspace, flow: Path, report: Path | None = None) -> Outcome:
        run = run_once(space, self._write(space, flow, {}), report)
        seconds = run.figures[TIME] if report else run.last_commit_seconds
        return Outcome({TIME: seconds} | {metric: run.figures[metric] for metric in (EXIT, CPU, MEMORY)},
                       self._ended(run.sent))

    def serve(self, space: Workspace, flow: Path, parameters: Mapping[str, object], report: Path | None = None,
              log: int | None = None) -> Server:
        self._page_port = free_port()
        return Server([space.sluice, "run", self._write(space, flow, parameters), "--data", space.data, "--json",
                       "--listen", f"127.0.0.1:{self._page_port}"], space, report, log)

    def stop(self, server: Server) -> dict[str, int]:
        server.stop()
        return self.ended_in(server)

    def ended_in(self, server: Server) -> dict[str, int]:
        """As `stop`, for a server that has been stopped."""
        return self._ended({f"{processor['name']}.{relationship}": load["count"]
                            for processor in json.loads(server.output())["processors"]
                            for relationship, load in processor["sent"].items()})

    def page_port(self) -> int:
        return self._page_port

    def _write(self, space: Workspace, flow: Path, parameters: Mapping[str, object]) -> Path:
        self._flow = read_flow(space, flow, parameters)
        if self._settings:
            self._flow["settings"] = self._settings
        path = space.scratch / flow.name
        path.write_text(json.dumps(self._flow))
        return path

    def _ended(self, sent: Mapping[str, int]) -> dict[str, int]:
        connected = {f"{connection['from']}.{connection['on']}" for connection in self._flow["connections"]}
        return {end: count for end, count in sent.items() if count and end not in connected}


def with_parameters(space: Workspace, name: str, **parameters: str) -> Path:
    """A copy of one of the benchmark's flows, with other values for some parameters."""
    flow = json.loads((FLOWS / name).read_text())
    flow["parameters"] |= parameters
    path = space.scratch / f"with-parameters-{name}"
    path.write_text(json.dumps(flow))
    return path


def read_flow(space: Workspace, path: Path, parameters: Mapping[str, object]) -> Json:
    flow: Json = json.loads(path.read_text())
    values: Json = {"in": str(space.input.parent), "out": str(space.output.parent), **parameters}
    flow["parameters"] = {name: values.get(name, default) for name, default in flow["parameters"].items()}
    return flow
