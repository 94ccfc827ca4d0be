"""The function that the Python scenarios apply to each record. Run as a program, it is their plain loop."""

import csv
import json
import sys
from typing import Any, TextIO

Order = dict[str, Any]


def transform(order: Order) -> Order | None:
    if int(order["qty"]) == 1:
        return None
    order["city"] = order["city"].upper()
    order["total"] = round(float(order["amount"]) * int(order["qty"]), 2)
    return order


def loop_over_csv(source: TextIO, target: TextIO) -> None:
    reader = csv.DictReader(source)
    writer = csv.DictWriter(target, [*(reader.fieldnames or ()), "total"])
    writer.writeheader()
    for order in reader:
        if priced := transform(order):
            writer.writerow(priced)


def loop_over_json(source: TextIO, target: TextIO) -> None:
    for line in source:
        if priced := transform(json.loads(line)):
            target.write(json.dumps(priced) + "\n")


def main(kind: str, source_path: str, target_path: str) -> None:
    with open(source_path, newline="") as source, open(target_path, "w", newline="") as target:
        (loop_over_csv if kind == "csv" else loop_over_json)(source, target)


if __name__ == "__main__":
    main(*sys.argv[1:])
