"""Apache NiFi as an engine, through the launcher in bench/nifi."""

import json
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.engine import PROJECT
from harness.figures import CPU, MEMORY, TIME, BenchError
from harness.process import Process
from harness.workspace import Workspace

from .engines import Engine, Json, Outcome, Server, read_flow

HOME = PROJECT / "bench" / "nifi"

SHIPPED: Json = {"java": ["-Xms1g", "-Xmx1g"]}
SYNCED: Json = {"properties": {"nifi.flowfile.repository.always.sync": True,
                               "nifi.content.repository.always.sync": True}}

# Whatever the tuning. NiFi counts what a bin holds towards the back pressure threshold of 10,000, so a larger bin would
# never fill. It also has no single pass, at whose end Sluice sends the last bin on.
_SMALLER_BINS = {"processors": {"merge": {"properties": {
    "Minimum Number of Entries": 5000, "Maximum Number of Entries": 10000, "Max Bin Age": "1 sec"}}}}
ADAPTATIONS: Json = {"logs": {"flow": _SMALLER_BINS}}

_ALWAYS = (
    "-Djava.net.preferIPv4Stack=true", "--enable-native-access=ALL-UNNAMED", "-XX:+ExitOnOutOfMemoryError",
    # A JVM that is killed would leave this file behind.
    "-XX:-UsePerfData",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
    "-Dorg.slf4j.simpleLogger.log.org.apache.nifi.processors.standard.LogMessage=warn",
)


@dataclass(frozen=True)
class Launcher:
    java: str
    class_path: str


def build_launcher() -> Launcher:
    """The first call needs the network."""
    built = subprocess.run([HOME / "build"], stdout=subprocess.PIPE, text=True)
    if built.returncode:
        raise BenchError("NiFi's launcher could not be built")
    return Launcher(*built.stdout.splitlines())


def merged(base: Json, changes: Json) -> Json:
    """Objects are merged key by key, and all else is replaced."""
    return base | {key: merged(base[key], value) if isinstance(value, dict) and key in base else value
                   for key, value in changes.items()}


class Nifi(Engine):
    needs_warming = True

    def __init__(self, launcher: Launcher, tuning: Json) -> None:
        self._launcher = launcher
        self._tuning = tuning

    def drain(self, space: Workspace, flow: Path, report: Path | None = None) -> Outcome:
        command = self._command(space, read_flow(space, flow, {}), {"drain": str(space.input.parent)})
        with Process(command, space.timeout_seconds, report) as process:
            figures = process.finish()
            summary = _summary(process)
        return Outcome({TIME: summary["seconds"], CPU: figures[CPU], MEMORY: figures[MEMORY]}, summary["ended"])

    def serve(self, space: Workspace, flow: Path, parameters: Mapping[str, object], report: Path | None = None,
              log: int | None = None) -> Server:
        return Server(self._command(space, read_flow(space, flow, parameters), {}), space, report, log)

    def stop(self, server: Server) -> dict[str, int]:
        server.stop()
        return dict(_summary(server)["ended"])

    def page_port(self) -> None:
        return None

    def _command(self, space: Workspace, flow: Json, more: Json) -> list[str | Path]:
        order = space.scratch / "order.json"
        order.write_text(json.dumps(
            self._tuning | more | {"flow": merged(flow, self._tuning.get("flow", {})), "data": str(space.data)}))
        return [self._launcher.java, *_ALWAYS, f"-Djava.io.tmpdir={space.scratch}", *self._tuning["java"],
                "-cp", self._launcher.class_path, "Launcher", order]


def _summary(process: Process) -> Json:
    # The JVM prints its own warnings to standard output too.
    return dict(json.loads(process.output().splitlines()[-1]))
