"""The base of the private servers that the tests, the benchmark and the examples start on loopback."""

import abc
import contextlib
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

USER, PASSWORD = "sluice", "never-shown-8d1f"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class InTemporaryDirectory(abc.ABC):
    """Use it in a `with` statement, whose end removes the directory."""

    def __init__(self, parent: Path | None = None) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="sluice-server-", dir=parent))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.directory)


class PrivateServer(InTemporaryDirectory):
    """It runs from the start of the `with` statement. `options` go to the server's command line."""

    clean_stop: signal.Signals

    def __init__(self, options: Sequence[str] = (), parent: Path | None = None) -> None:
        super().__init__(parent)
        self.options = list(options)
        self.port = free_port()
        self.process: subprocess.Popen[bytes] | None = None
        self.as_owner: dict[str, Any] = {}

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            cleanup.push(self)
            self.create()
            cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        super().__exit__()

    @abc.abstractmethod
    def create(self) -> None:
        """Makes the files, starts the server, and adds the user."""

    @abc.abstractmethod
    def command(self) -> list[str]:
        """Runs the server in the foreground."""

    @abc.abstractmethod
    def is_ready(self) -> bool:
        """Whether it takes connections."""

    def start(self) -> None:
        log = self.directory / "log"
        with log.open("a") as output:
            self.process = subprocess.Popen([*self.command(), *self.options], cwd=self.directory, stdout=output,
                                            stderr=output, stdin=subprocess.DEVNULL, **self.as_owner)
        deadline = time.monotonic() + 120
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"the server did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.05)

    def stop(self) -> None:
        self.end_by(self.clean_stop)

    def crash(self) -> None:
        """Ends it without a chance to write anything, so that its next start must recover."""
        self.end_by(signal.SIGKILL)

    def end_by(self, number: signal.Signals) -> None:
        if self.process is not None:
            self.process.send_signal(number)
            self.process.wait()
            self.process = None


def output_of(command: Sequence[str], text: str = "", **options: Any) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{Path(command[0]).name}: {done.stderr.strip()}")
    return str(done.stdout)
