"""What bench/race does."""

import argparse
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from harness.figures import BenchError, Figures
from harness.workspace import Workspace

from .chart import as_svg
from .isolation import enter_private_network
from .metrics import show
from .options import NIFI_SIDES, parse_options
from .plan import Heat, plan
from .results import Results
from .tables import as_markdown
from .targets import judge

# NiFi copies its input and archives the copy.
_INPUT_COPIES = 4


def main() -> int:
    options = parse_options()
    # Turned into an exception, so that the running engine is ended and gigabytes of input are removed.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))

    try:
        results = Results.read(options.results) if options.add or options.redraw else Results(options.scale)
        heats = [] if options.redraw else _get_ready(options, results)
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        print(f"race: cannot start: {error}", file=sys.stderr)
        return 2

    try:
        if heats:
            _run(heats, options, results)
        print(as_markdown(results))
        if svg := as_svg(results):
            chart = options.chart or options.results.with_suffix(".svg")
            chart.write_text(svg, encoding="utf-8")
            print(f"the chart is in {chart}", file=sys.stderr)
    except (BenchError, OSError) as error:
        print(f"\nrace: {error}", file=sys.stderr)
        return 1
    return 0


def _get_ready(options: argparse.Namespace, results: Results) -> list[Heat]:
    if results.scale != options.scale:
        raise BenchError(f"{options.results} is at a scale of {results.scale:g}: give that --scale, or another file")
    for folder in (options.directory, options.results.parent, (options.chart or options.results).parent):
        if not folder.is_dir():
            raise BenchError(f"there is no folder {folder}: make it, or name another")
    heats = plan(options)
    if not heats:
        raise BenchError("those scenarios have none of those sides")
    _check_same_inputs(heats, results)
    needed = _INPUT_COPIES * max(heat.sample.size_bytes for heat in heats)
    if (free := shutil.disk_usage(options.directory).free) < needed:
        raise BenchError(f"{options.directory} has {free / 1e9:.1f} GB free, and {needed / 1e9:.1f} GB are needed")
    if any(heat.side in NIFI_SIDES for heat in heats):
        enter_private_network()
    return heats


def _check_same_inputs(heats: list[Heat], results: Results) -> None:
    replaced = {(heat.scenario, heat.side) for heat in heats}
    for heat in heats:
        for side, entry in results.scenarios.get(heat.scenario, {}).items():
            if (heat.scenario, side) not in replaced and entry.setting.get("input") != str(heat.sample):
                raise BenchError(f"the result file has {heat.scenario}, {side} on another input: run that side too")


def _run(heats: list[Heat], options: argparse.Namespace, results: Results) -> None:
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="race-", dir=options.directory) as root:
        space = Workspace(Path(root).absolute(), options.sluice, options.scale, options.timeout)
        for number, heat in enumerate(heats, 1):
            print(f"[{number}/{len(heats)}, {time.monotonic() - began:.0f} s] {heat.scenario}, {heat.side}: ",
                  end="", file=sys.stderr, flush=True)
            space.prepare(heat.sample)
            figures = heat.run(space, heat.sample)
            print(_in_brief(figures), file=sys.stderr)
            heat.entry.add(figures)
            results.scenarios.setdefault(heat.scenario, {})[heat.side] = heat.entry
            # After each run, so that a race that ends early can be completed with --add.
            results.write(options.results, [asdict(verdict) for verdict in judge(results)])
            space.clear()


def _in_brief(figures: Figures) -> str:
    return "; ".join(f"{metric.heading} {show(metric, value)}" for metric, value in figures.items())
