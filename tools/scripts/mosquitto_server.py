"""A private Mosquitto on loopback, for the tests and the benchmark."""

import os
import shutil
import signal
import socket
from collections.abc import Sequence
from pathlib import Path

from private_server import PASSWORD, USER, PrivateServer, output_of


class Mosquitto(PrivateServer):
    """It keeps 100 million messages for a session. stop() saves the sessions, and crash() loses them.

    `settings` are further lines for mosquitto.conf. They follow the listener, and so may set up its TLS.
    """

    clean_stop = signal.SIGTERM

    def __init__(self, settings: Sequence[str] = (), parent: Path | None = None) -> None:
        super().__init__(parent=parent)
        self.settings = list(settings)

    @property
    def uri(self) -> str:
        return f"tcp://127.0.0.1:{self.port}"

    def client_options(self) -> list[str]:
        """For mosquitto_pub and mosquitto_sub."""
        return ["-h", "127.0.0.1", "-p", str(self.port), "-u", USER, "-P", PASSWORD]

    def create(self) -> None:
        passwords = self.directory / "passwords"
        output_of(["mosquitto_passwd", "-c", "-b", str(passwords), USER, PASSWORD])
        # Started by root, it would otherwise become a user who cannot read the directory. With no limit to its queues,
        # it would close the connection of a client whose message it refuses.
        lines = ["user root", f"password_file {passwords}", "max_queued_messages 100000000", "persistence true",
                 f"persistence_location {self.directory}/", f"listener {self.port} 127.0.0.1", *self.settings]
        (self.directory / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.start()

    def command(self) -> list[str]:
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or "mosquitto"
        return [program, "-c", "mosquitto.conf"]

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
