"""One ZooKeeper server, from Debian's package."""

import shutil
import socket
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from .system import ClusterError, end_of_log, reserve_port, spawn, wait_for

JAR = Path("/usr/share/java/zookeeper.jar")
# The jar's own class path lacks this, which a secure port needs.
CLASS_PATH = f"{JAR}:/usr/share/java/netty-codec.jar"
IS_INSTALLED = JAR.exists() and shutil.which("java") is not None


class ZooKeeper:
    """Runs, in the new folder `directory`, until `owner` is closed."""

    def __init__(self, owner: ExitStack, directory: Path, more_settings: Mapping[str, object] | None = None) -> None:
        if not IS_INSTALLED:
            raise ClusterError(f"ZooKeeper is not installed: it takes java and {JAR}, which "
                               "`sudo apt-get install zookeeper` brings")
        self.port = reserve_port(owner)
        self.directory = directory
        self._process: subprocess.Popen[bytes] | None = None
        directory.mkdir()
        settings = {"dataDir": "data", "clientPort": self.port, "clientPortAddress": "127.0.0.1",
                    "admin.enableServer": "false", "tickTime": 100, "maxSessionTimeout": 120_000, "maxClientCnxns": 0,
                    "preAllocSize": 1024, **(more_settings or {})}
        (directory / "zoo.cfg").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        owner.callback(self.kill)
        self.start()

    def start(self) -> None:
        self._process = spawn(["java", "-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
                               "-Dzookeeper.jmx.log4j.disable=true", "-cp", CLASS_PATH,
                               "org.apache.zookeeper.server.ZooKeeperServerMain", "./zoo.cfg"], self.directory)
        wait_for("ZooKeeper to start", self._is_serving, 120)

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def _is_serving(self) -> bool:
        if self._process and self._process.poll() is not None:
            raise ClusterError(f"ZooKeeper has ended:\n{end_of_log(self.directory)}")
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=2) as connection:
                connection.sendall(b"srvr")
                return connection.recv(4096).startswith(b"Zookeeper version")
        except OSError:
            return False
