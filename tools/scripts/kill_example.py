"""What the examples share that load a table while Sluice is killed again and again."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from database_servers import PostgreSQL
from private_server import PASSWORD

PROJECT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Example:
    flow: Path
    sluice: Path
    rows: int
    kills: int
    root: Path  # Sluice's working directory
    database: PostgreSQL  # with the table `orders`

    def count_rows(self) -> int:
        return int(self.database.sql("SELECT count(*) FROM orders")[0][0])

    def command(self, parameters: Mapping[str, str]) -> list[str]:
        words = [f"--param={name}={value}" for name, value in {"url": self.database.url(), **parameters}.items()]
        return [str(self.sluice), "run", str(self.flow), *words]

    def kill_when(self, is_time: Callable[[], bool], parameters: Mapping[str, str]) -> None:
        """Runs the flow until then."""
        log = self.root / "log"
        with log.open("w") as output, subprocess.Popen(self.command(parameters), cwd=self.root, stdout=output,
                                                       stderr=output) as process:
            try:
                deadline = time.monotonic() + 600
                while not is_time():
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"Sluice did not finish:\n{log.read_text()}")
                    time.sleep(0.01)
            finally:
                process.kill()

    def kill_on_the_way(self, parameters: Mapping[str, str]) -> None:
        for kill in range(1, self.kills + 1):
            self.kill_when(lambda: self.count_rows() >= self.rows * kill // (self.kills + 1), parameters)
            print(f"kill -9, with {self.count_rows():,} rows in the table", flush=True)

    def check_table(self) -> None:
        rows, different = map(int, self.database.sql("SELECT count(*), count(DISTINCT id) FROM orders")[0])
        print(f"The table has {rows:,} rows, with {different:,} ids.")
        if not rows == different == self.rows:
            raise RuntimeError(f"it should have {self.rows:,} of each")


def main(folder: Path, description: str, work: Callable[[Example], None]) -> int:
    """`folder` has the example's flow.json."""
    parser = argparse.ArgumentParser(prog=f"examples/{folder.name}/run", description=description)
    parser.add_argument("--rows", type=int, default=1_000_000, help="how many to load (default: 1000000)")
    parser.add_argument("--kills", type=int, default=3, help="how often to kill Sluice on the way (default: 3)")
    parser.add_argument("--sluice", type=lambda text: Path(text).absolute(), default=PROJECT / "build" / "sluice",
                        help="the program (default: build/sluice)")
    options = parser.parse_args()
    if options.rows < 1 or options.kills < 0:
        parser.error("--rows must be at least 1, and --kills at least 0")
    if not options.sluice.is_file():
        parser.error(f"there is no {options.sluice}: build it with tools/quickstart, or give --sluice")
    # Turned into an exception, so that all is stopped and removed.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    os.environ["DATABASE_PASSWORD"] = PASSWORD

    try:
        with PostgreSQL() as database, tempfile.TemporaryDirectory(prefix="sluice-example-") as root:
            print(f"PostgreSQL listens on 127.0.0.1:{database.port}. With no key, its table would take a row twice.")
            database.sql("CREATE TABLE orders (id bigint, customer text, amount numeric(10, 2))")
            work(Example(folder / "flow.json", options.sluice, options.rows, options.kills, Path(root), database))
    except (RuntimeError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
