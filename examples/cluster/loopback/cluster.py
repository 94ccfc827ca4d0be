"""Nodes that share a ZooKeeper, an authority and a flow."""

import json
import subprocess
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .node import Node
from .system import ClusterError, Result, reserve_port, wait_for


class Cluster:
    """All is below `root`. Closing `owner` kills the nodes that are left."""

    def __init__(self, owner: ExitStack, sluice: Path, root: Path, zookeeper_port: int, name: str,
                 patience_seconds: float = 120) -> None:
        self.sluice = sluice
        self.root = root
        self.name = name
        self.certificates = root / "certs"
        self.patience_seconds = patience_seconds
        self.nodes: list[Node] = []
        self._owner = owner
        self._zookeeper_port = zookeeper_port

    def add(self, name: str, flow: object, *options: str, core: int | None = None,
            zookeeper_port: int | None = None) -> Node:
        """Does not start it. A second node of one name shares the first's data directory. The flow may be None."""
        first = next((it for it in self.nodes if it.name == name), None)
        if not first:
            self.run("cluster", "init", name, "--certs", self.certificates)
        directory = self.root / (f"{name}-{len(self.nodes)}" if first else name)
        directory.mkdir()
        if flow is not None:
            (directory / "flow.json").write_text(json.dumps(flow, indent=2))
        data, port = first.data if first else directory / "data", reserve_port(self._owner)
        node = Node(name, directory, data, port, [
            *(() if core is None else ("taskset", "--cpu-list", str(core))), self.sluice, "run", "--data", data,
            "--node", name, "--listen", f"127.0.0.1:{port}", *self.options(zookeeper_port), *options])
        self._owner.callback(node.kill)
        self.nodes.append(node)
        return node

    def start(self, *nodes: Node) -> None:
        """Starts them, or else all, and waits until they hear each other and have a primary."""
        for node in nodes or self.nodes:
            node.start()
        self.await_whole()

    def await_whole(self, nodes: Sequence[Node] | None = None) -> None:
        """Until each of those, or of all that run, has figures from all of them, and they agree on a primary."""
        members = nodes or [it for it in self.nodes if it.process]
        names = {it.name for it in members}

        def primary_of(node: Node) -> str | None:
            answering = [it for it in (node.try_get("cluster") or {"nodes": []})["nodes"] if it["statistics"]]
            is_whole = names <= {it["name"] for it in answering}
            return next((it["name"] for it in answering if it["primary"] and is_whole), None)

        def is_agreed() -> bool:
            primary = primary_of(members[0])
            return primary in names and all(primary_of(it) == primary for it in members[1:])

        self.wait_for(f"{', '.join(sorted(names))} to hear each other", is_agreed)

    def wait_for(self, what: str, condition: Callable[[], Result | None]) -> Result:
        """Gives up at once if a node ends unasked."""
        def checked() -> Result | None:
            for node in self.nodes:
                node.check_alive()
            return condition()

        return wait_for(what, checked, self.patience_seconds)

    def options(self, zookeeper_port: int | None = None) -> list[str | Path]:
        return ["--cluster", f"127.0.0.1:{zookeeper_port or self._zookeeper_port}/{self.name}",
                "--certs", self.certificates]

    def run(self, *words: str | Path, statuses: Sequence[int] = (0,)) -> str:
        command = f"`sluice {' '.join(map(str, words))}`"
        try:
            done = subprocess.run([self.sluice, *words], capture_output=True, text=True, cwd=self.root,
                                  timeout=self.patience_seconds)
        except subprocess.TimeoutExpired as error:
            raise ClusterError(f"{command} did not end in {error.timeout:g} s") from error
        if done.returncode not in statuses:
            raise ClusterError(f"{command} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def order(self, *words: str, statuses: Sequence[int] = (0,)) -> str:
        return self.run("cluster", *words, *self.options(), statuses=statuses)

    def status(self) -> Any:
        return json.loads(self.order("status", "--json", statuses=(0, 1)))

    def await_rest(self) -> None:
        """Until no node that runs holds a flowfile, or waits for a transfer to be confirmed."""
        def is_at_rest(node: Node) -> bool:
            now = node.try_get("statistics")
            return bool(now) and now["remaining"] == 0 == now["exchange"]["unconfirmed"]

        self.wait_for("the nodes to be empty", lambda: all(is_at_rest(it) for it in self.nodes if it.process))
