"""The folders of a run, all on one file system."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import kernel
from .sample import Sample

# On a file system that discards freed blocks, each removal waits for the disk.
REMOVERS = 16


class Workspace:
    """What a scenario works with. `root` is an empty folder, which the caller removes."""

    def __init__(self, root: Path, sluice: Path, scale: float, timeout_seconds: float) -> None:
        self.sluice = sluice
        self.scale = scale
        self.timeout_seconds = timeout_seconds
        self.input = root / "in" / "sample.txt"
        self.scratch = root / "run"
        self.data = self.scratch / "data"
        self.output = self.scratch / "out" / self.input.name
        self._written: Sample | None = None
        self.input.parent.mkdir()
        self.scratch.mkdir()

    def prepare(self, sample: Sample) -> None:
        """Clears away the last run and leaves `sample` at `input`, with nothing waiting to be written to the disk.

        An input that the last run only read is kept, so a baseline and the run after it see the very same file.
        """
        self.clear()
        if sample != self._written or not self.input.exists():
            _remove_tree(self.input.parent)
            self.input.parent.mkdir()
            sample.write(self.input)
            self._written = sample
        kernel.sync_file_system(self.scratch)

    def clear(self) -> None:
        """Removes what the last run wrote."""
        _remove_tree(self.scratch)
        self.output.parent.mkdir(parents=True)

    def touch_memory(self) -> None:
        """Touches and frees twice the input's size, which the page cache will need. A virtual machine is slow to hand
        out memory that has been free for a while."""
        bytearray(b"x") * (2 * self.input.stat().st_size)

    def data_bytes(self) -> int:
        """The disk space of metadata and content in the data directory. History has limits of its own."""
        return sum(path.lstat().st_blocks * 512 for path in self.data.rglob("*")
                   if not {"provenance", "retained"} & set(path.relative_to(self.data).parts))


def _remove_tree(folder: Path) -> None:
    with ThreadPoolExecutor(REMOVERS) as pool:
        list(pool.map(Path.unlink, [path for path in folder.rglob("*") if path.is_file()]))
    shutil.rmtree(folder)
