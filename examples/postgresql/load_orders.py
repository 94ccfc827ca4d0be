"""What examples/postgresql/run does."""

import json
import sys
from pathlib import Path

from kill_example import Example, main


def load(example: Example) -> None:
    (example.root / "in").mkdir()
    with (example.root / "in" / "orders.csv").open("w") as file:
        file.write("id,customer,amount\n")
        file.writelines(f"{it},customer {it % 977},{it % 1000}.{it % 100:02}\n" for it in range(example.rows))

    report = example.root / "out" / "orders.csv"
    example.kill_on_the_way({})
    example.kill_when(report.exists, {})
    print(f"The file was released after {json.loads(report.read_text())['wait.counter.chunks']} chunks.")
    example.check_table()


if __name__ == "__main__":
    sys.exit(main(Path(__file__).resolve().parent,
                  "Starts PostgreSQL on loopback, loads a CSV file into it with flow.json, and stops it.", load))
