"""One `sluice run` of a cluster, and its API."""

import http.client
import json
import signal
import subprocess
import urllib.parse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .system import ClusterError, end_of_log, spawn


@dataclass(eq=False)
class Node:
    name: str
    directory: Path  # where it runs, with its flow.json and its log
    data: Path
    api_port: int
    command: list[str | Path]
    process: subprocess.Popen[bytes] | None = None

    def start(self, *options: str) -> None:
        """Does not wait for it to come up."""
        flow: Sequence[str] = ["flow.json"] if (self.directory / "flow.json").exists() else []
        self.process = spawn([*self.command, *flow, *options], self.directory)

    @property
    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def signal(self, number: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.wait()

    def stop(self) -> int | None:
        self.signal(signal.SIGTERM)
        return self.wait()

    def wait(self) -> int | None:
        """Its exit status. From here on nobody expects it to run."""
        try:
            status = self.process.wait(60) if self.process else None
        except subprocess.TimeoutExpired as error:
            raise ClusterError(f"the node {self.name} does not end") from error
        self.process = None
        return status

    def check_alive(self) -> None:
        if self.process and not self.is_running:
            raise ClusterError(f"the node {self.name} has ended with status {self.process.returncode}:\n"
                               f"{end_of_log(self.directory)}")

    @property
    def token(self) -> str:
        return (self.data / "control" / "admin.token").read_text().strip()

    def request(self, method: str, path: str, body: object = None, **query: object) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.api_port, timeout=60)
        try:
            connection.request(method, f"{path}?{urllib.parse.urlencode(query)}",
                               None if body is None else json.dumps(body), {"Authorization": f"Bearer {self.token}"})
            response = connection.getresponse()
            return response.status, response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            raise ClusterError(f"the node {self.name} does not answer {path}: {error}") from error
        finally:
            connection.close()

    def call(self, method: str, path: str, body: object = None, **query: object) -> Any:
        status, text = self.request(method, f"/api/{path}", body, **query)
        if status != 200:
            raise ClusterError(f"the node {self.name} answers {method} {path} with {status}: {text}")
        return json.loads(text)

    def get(self, path: str, **query: object) -> Any:
        return self.call("GET", path, **query)

    def try_get(self, path: str) -> Any:
        """None while it is not up."""
        try:
            return self.get(path)
        except ClusterError:
            return None

    def taken(self, processor: str) -> int:
        """The flowfiles that the processor has taken here, since this node's start."""
        figures = next(it for it in self.get("statistics")["processors"] if it["name"] == processor)
        return int(figures["total"]["in"]["count"])
