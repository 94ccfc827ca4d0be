"""Programs, ports and waiting."""

import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")


class ClusterError(Exception):
    """The cluster cannot start, or did not do what was awaited."""


def wait_for(what: str, condition: Callable[[], Result | None], seconds: float) -> Result:
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise ClusterError(f"waited {seconds:g} s in vain for {what}")
        time.sleep(0.02)
    return result


def reserve_port(owner: ExitStack) -> int:
    """The socket never listens. So a server can, and the kernel gives the port to nobody else while that is down."""
    holder = owner.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return int(holder.getsockname()[1])


def spawn(command: Sequence[str | Path], directory: Path) -> subprocess.Popen[bytes]:
    """It writes to `log` there. Ctrl-C does not reach it, and it dies with the calling thread at the latest."""
    with (directory / "log").open("ab") as log:
        return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command], cwd=directory, stdin=subprocess.DEVNULL,
                                stdout=log, stderr=log, start_new_session=True)


def end_of_log(directory: Path, lines: int = 40) -> str:
    return "\n".join((directory / "log").read_text(errors="replace").splitlines()[-lines:])
