"""The command line of bench/race."""

import argparse
import math
import shutil
from pathlib import Path

from harness.engine import PROJECT

from .nifi import HOME
from .scenarios import GROUPS, SUMMARIES

NIFI_SIDES = ("shipped", "tuned", "synced")
_SIDES = ("sluice", "baselines", *NIFI_SIDES)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/race", formatter_class=argparse.RawDescriptionHelpFormatter,
        description="Runs the same work on Sluice, NiFi and DuckDB, checks every output, and prints the medians.",
        epilog="scenarios:\n" + "\n".join(f"  {name:<14} {summary}" for name, summary in SUMMARIES.items())
        + "".join(f"\n  {name:<14} stands for {' '.join(members)}" for name, members in GROUPS.items()))
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help="what to run (default: all)")
    parser.add_argument("--sides", type=lambda text: text.split(","), default="sluice,baselines,shipped,tuned",
                        help=f"some of {','.join(_SIDES)} (default: %(default)s)")
    parser.add_argument("--types", type=lambda text: text.split(","), metavar="LIST",
                        help="the types that `processors` times, with commas between them (default: all)")
    parser.add_argument("--runs", type=int, default=5, help="runs of Sluice and the baselines (default: 5)")
    parser.add_argument("--nifi-runs", type=int, default=1, help="runs of each NiFi (default: 1)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies inputs and durations (default: 1)")
    parser.add_argument("--results", type=Path, default=PROJECT / "build" / "race.json", metavar="FILE",
                        help="where every run's figures go, as JSON (default: build/race.json)")
    parser.add_argument("--chart", type=Path, metavar="FILE",
                        help="where the chart goes (default: the result file's name, with .svg)")
    earlier = parser.add_mutually_exclusive_group()
    earlier.add_argument("--add", action="store_true", help="keep the result file's other scenarios and sides")
    earlier.add_argument("--redraw", action="store_true", help="run nothing, and show what the result file has")
    parser.add_argument("--tuning", type=Path, default=HOME / "tuning.json", metavar="FILE",
                        help="NiFi's tuning for each scenario (default: bench/nifi/tuning.json)")
    parser.add_argument("--sluice", type=lambda text: Path(text).absolute(), default=PROJECT / "build" / "sluice",
                        metavar="FILE", help="the program to measure (default: build/sluice)")
    parser.add_argument("--duckdb", type=lambda text: Path(text).absolute(), default=shutil.which("duckdb"),
                        metavar="FILE", help="DuckDB's command (default: duckdb, if it is on PATH)")
    parser.add_argument("--directory", type=Path, default=PROJECT / "build", metavar="DIR",
                        help="a folder on the disk to measure (default: build)")
    parser.add_argument("--timeout", type=float, default=600.0, help="seconds that one run may take (default: 600)")
    options = parser.parse_intermixed_args()

    options.scenarios = [name for given in options.scenarios or SUMMARIES for name in GROUPS.get(given, [given])]
    for kind, names, known in (("scenario", options.scenarios, SUMMARIES), ("side", options.sides, _SIDES)):
        for name in names:
            if name not in known:
                parser.error(f"there is no {kind} {name!r}: choose from {', '.join(known)}")
    for name in ("runs", "nifi_runs", "scale", "timeout"):
        if not 0 < getattr(options, name) < math.inf:
            parser.error(f"--{name.replace('_', '-')} must be a number above zero")
    return options
