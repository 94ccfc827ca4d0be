"""Runs one program and measures it from outside."""

import os
import select
import shlex
import signal
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self

from . import kernel
from .figures import CPU, EXIT, MEMORY, TIME, WRITTEN, BenchError, Figures

# The kernel keeps no peak of anonymous memory, so it is sampled: seldom enough to leave the cores to the program.
SAMPLE_SECONDS = 0.005
# The same for the memory of its children, which takes longer to find.
CHILDREN_SECONDS = 0.2


class Process:
    """A running program. Leaving the `with` block kills it if it is still there."""

    def __init__(self, command: Sequence[str | Path], timeout_seconds: float, report: Path | None = None) -> None:
        """Starts it. Its work counts as done when the file `report` appears or, with none, when it exits."""
        self._command = [str(word) for word in command]
        self._timeout_seconds = timeout_seconds
        self._report = report
        self._report_seconds: float | None = None
        self.peak_bytes = 0
        self._children_bytes = 0
        self._children_due = CHILDREN_SECONDS
        self._reaped = False
        self._open = ExitStack()
        self._poll = select.poll()

        # In memory, so that they neither count as bytes written nor fill up as a pipe would.
        self._stdout, self._stderr = (self._own(os.memfd_create(name)) for name in ("stdout", "stderr"))
        self._arrival = self._open.enter_context(closing(kernel.Arrival(report))) if report else None

        self.started_epoch_ns = time.time_ns()
        self._started = time.monotonic()
        self._pid = os.posix_spawnp(self._command[0], self._command, os.environ, file_actions=[
            (os.POSIX_SPAWN_DUP2, self._stdout, 1), (os.POSIX_SPAWN_DUP2, self._stderr, 2)])
        self._status = self._own(os.open(f"/proc/{self._pid}/status", os.O_RDONLY))
        self._exit = self._own(os.pidfd_open(self._pid))
        # In this order, a poll that sees the exit also sees a report written just before it.
        self._poll.register(self._exit, select.POLLIN)
        if self._arrival:
            self._poll.register(self._arrival.descriptor, select.POLLIN)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._reaped:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
        self._open.close()

    def seconds_since_start(self) -> float:
        return time.monotonic() - self._started

    def await_report(self) -> float:
        """The seconds from its start until the report appeared."""
        while self._report_seconds is None:
            if not self._watch() and self._report_seconds is None:
                raise self._failure(f"ended without writing {self._report}")
        return self._report_seconds

    def finish(self, expected_status: int = 0) -> Figures:
        """Waits for it to exit, which it must do with that status."""
        while self._watch():
            pass
        exit_seconds = time.monotonic() - self._started
        _, status, usage = os.wait4(self._pid, 0)
        self._reaped = True
        if os.waitstatus_to_exitcode(status) != expected_status:
            raise self._failure(f"ended with status {os.waitstatus_to_exitcode(status)}")
        figures = {
            TIME: exit_seconds,
            EXIT: exit_seconds,
            CPU: usage.ru_utime + usage.ru_stime,
            MEMORY: self.peak_bytes,
            WRITTEN: usage.ru_oublock * 512,
        }
        if self._report:
            if self._report_seconds is None:
                raise self._failure(f"ended without writing {self._report}")
            figures[TIME] = self._report_seconds
        return figures

    def stop(self) -> Figures:
        os.kill(self._pid, signal.SIGTERM)
        return self.finish()

    def cores_used_over(self, seconds: float) -> float:
        """Waits that long, and gives the CPU time that it took meanwhile as a share of one core."""
        clock = kernel.cpu_clock(self._pid)
        before, started = time.clock_gettime(clock), time.monotonic()
        if select.select([self._exit], [], [], seconds)[0]:
            raise self._failure("ended while it should have stayed idle")
        return (time.clock_gettime(clock) - before) / (time.monotonic() - started)

    def output(self) -> str:
        return _contents(self._stdout)

    def _own(self, descriptor: int) -> int:
        self._open.callback(os.close, descriptor)
        return descriptor

    def _watch(self) -> bool:
        """Waits for one event or one sampling period, and tells whether it still runs."""
        ready = dict(self._poll.poll(SAMPLE_SECONDS * 1000))
        elapsed = time.monotonic() - self._started
        if self._arrival and self._arrival.descriptor in ready and self._arrival.read():
            self._report_seconds = elapsed
            self._poll.unregister(self._arrival.descriptor)
        if elapsed > self._timeout_seconds:
            raise self._failure(f"was not done after {self._timeout_seconds:g} s (--timeout allows more)")
        if elapsed >= self._children_due:
            self._children_bytes = _anonymous_bytes_of_children(self._pid)
            self._children_due = elapsed + CHILDREN_SECONDS
        own_bytes = kernel.size_in(os.pread(self._status, 4096, 0), b"RssAnon")
        self.peak_bytes = max(self.peak_bytes, own_bytes + self._children_bytes)
        return self._exit not in ready

    def _failure(self, what: str) -> BenchError:
        return BenchError(f"`{shlex.join(self._command)}` {what}\n{self.output()}{_contents(self._stderr)}".strip())


def _anonymous_bytes_of_children(pid: int) -> int:
    total = 0
    # A thread or a child may end meanwhile.
    with suppress(OSError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in (thread / "children").read_text().split():
                total += kernel.size_in(Path(f"/proc/{child}/status").read_bytes(), b"RssAnon")
    return total


def _contents(descriptor: int) -> str:
    return os.pread(descriptor, os.fstat(descriptor).st_size, 0).decode(errors="replace")
