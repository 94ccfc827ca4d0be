"""What examples/postgresql/run does."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from database_servers import PostgreSQL
from private_server import PASSWORD

FLOW_FILE = Path(__file__).resolve().with_name("flow.json")


def count_rows(server: PostgreSQL) -> int:
    return int(server.sql("SELECT count(*) FROM orders")[0][0])


def run_until(server: PostgreSQL, sluice: Path, root: Path, rows: int | None) -> None:
    """Kills Sluice once the table has that many rows, or once the report is there."""
    command = [str(sluice), "run", str(FLOW_FILE), "--param", f"url={server.url()}"]
    log = root / "log"
    with log.open("w") as output, subprocess.Popen(command, cwd=root, stdout=output, stderr=output,
                                                   env=os.environ | {"DATABASE_PASSWORD": PASSWORD}) as process:
        try:
            deadline = time.monotonic() + 600
            while not (root / "out" / "orders.csv").exists() and (rows is None or count_rows(server) < rows):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"Sluice did not finish:\n{log.read_text()}")
                time.sleep(0.01)
        finally:
            process.kill()


def load(server: PostgreSQL, root: Path, options: argparse.Namespace) -> None:
    print(f"PostgreSQL listens on 127.0.0.1:{server.port}. The table has no key, so it would take a row twice.")
    server.sql("CREATE TABLE orders (id bigint, customer text, amount numeric(10, 2))")
    (root / "in").mkdir()
    with (root / "in" / "orders.csv").open("w") as file:
        file.write("id,customer,amount\n")
        file.writelines(f"{it},customer {it % 977},{it % 1000}.{it % 100:02}\n" for it in range(options.rows))

    for kill in range(1, options.kills + 1):
        run_until(server, options.sluice, root, options.rows * kill // (options.kills + 1))
        print(f"kill -9, with {count_rows(server):,} rows in the table", flush=True)
    run_until(server, options.sluice, root, None)

    chunks = json.loads((root / "out" / "orders.csv").read_text())["wait.counter.chunks"]
    rows, different = map(int, server.sql("SELECT count(*), count(DISTINCT id) FROM orders")[0])
    print(f"The file was released after {chunks} chunks. The table had {rows:,} rows, with {different:,} ids.")
    if not rows == different == options.rows:
        raise RuntimeError(f"it should have had {options.rows:,} of each")


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="examples/postgresql/run",
        description="Starts PostgreSQL on loopback, loads a CSV file into it with flow.json, and stops it.")
    parser.add_argument("--rows", type=int, default=1_000_000, help="the rows of the file (default: 1000000)")
    parser.add_argument("--kills", type=int, default=3, help="how often to kill Sluice on the way (default: 3)")
    parser.add_argument("--sluice", type=lambda text: Path(text).absolute(),
                        default=FLOW_FILE.parents[2] / "build" / "sluice", help="the program (default: build/sluice)")
    options = parser.parse_args()
    if options.rows < 1 or options.kills < 0:
        parser.error("--rows must be at least 1, and --kills at least 0")
    if not options.sluice.is_file():
        parser.error(f"there is no {options.sluice}: build it with tools/quickstart, or give --sluice")
    # Turned into an exception, so that all is stopped and removed.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))

    try:
        with PostgreSQL() as server, tempfile.TemporaryDirectory(prefix="sluice-example-") as root:
            load(server, Path(root), options)
    except (RuntimeError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
