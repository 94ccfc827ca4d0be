"""Many small files from one directory to another, by a flow and by a bare loop."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import kernel
from harness.figures import TIME, BenchError, Figures, expect
from harness.sample import Sample
from harness.workspace import REMOVERS, Workspace

from .checks import expect_ends
from .engines import FLOWS, Engine

_FILES_PER_SYNC = 500


@dataclass(frozen=True)
class SmallFiles(Sample):
    """A file for each line. The first has the path that is given, and the others lie beside it."""

    def write(self, path: Path) -> None:
        for name, content in _files(self, path.name).items():
            path.with_name(name).write_bytes(content)


def _files(sample: Sample, first_name: str) -> dict[str, bytes]:
    return {f"{number}.txt" if number else first_name: f"{number:x>{sample.width}}\n".encode()
            for number in range(sample.lines)}


def check_files(space: Workspace, sample: Sample) -> None:
    expect({"files left": len(os.listdir(space.input.parent)), "files written": len(os.listdir(space.output.parent))},
           {"files left": 0, "files written": sample.lines})
    for name, content in _files(sample, space.input.name).items():
        path = space.output.with_name(name)
        if not path.exists() or path.read_bytes() != content:
            raise BenchError(f"wrong result: {name} did not come out as it went in")


def move_with_flow(engine: Engine, space: Workspace, sample: Sample) -> Figures:
    outcome = engine.drain(space, FLOWS / "move-files.json")
    expect_ends(outcome.ended, {"write.success": sample.lines})
    check_files(space, sample)
    return outcome.figures


def move_with_loop(space: Workspace, sample: Sample) -> Figures:
    """Each copy is synced before it gets its name, and that name before the original is removed."""
    source, target = (os.open(path.parent, os.O_RDONLY) for path in (space.input, space.output))
    try:
        began = time.monotonic()
        names = os.listdir(source)
        with ThreadPoolExecutor(REMOVERS) as removers:
            removals = []
            for first in range(0, len(names), _FILES_PER_SYNC):
                batch = names[first:first + _FILES_PER_SYNC]
                for name in batch:
                    _copy_hidden(name, source, target, sample.width + 1)
                kernel.sync_file_system(space.output.parent)
                for name in batch:
                    os.rename(f".{name}", name, src_dir_fd=target, dst_dir_fd=target)
                os.fsync(target)
                removals += [removers.submit(_remove, batch[start::REMOVERS], source) for start in range(REMOVERS)]
            for removal in removals:
                removal.result()
        os.fsync(source)
        seconds = time.monotonic() - began
    finally:
        os.close(source)
        os.close(target)
    check_files(space, sample)
    return {TIME: seconds}


def _remove(names: list[str], directory: int) -> None:
    for name in names:
        os.unlink(name, dir_fd=directory)


def _copy_hidden(name: str, source: int, target: int, size_bytes: int) -> None:
    original = os.open(name, os.O_RDONLY, dir_fd=source)
    copy = os.open(f".{name}", os.O_WRONLY | os.O_CREAT, 0o644, dir_fd=target)
    os.write(copy, os.read(original, size_bytes))
    os.close(copy)
    os.close(original)
