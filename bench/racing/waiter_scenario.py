"""Parking a waiter for each line, each on a signal of its own, and then releasing them all."""

from harness.engine import run_once
from harness.figures import CPU, EXIT, MEMORY, TIME, Figures, expect
from harness.sample import Sample
from harness.workspace import Workspace

from .engines import FLOWS, Engine
from .metrics import PARKING, RELEASING

_FLOW = FLOWS / "waiters.json"
_REMAINS = 1  # the exit status of a single pass that leaves flowfiles behind


def park_and_release(_: Engine, space: Workspace, sample: Sample) -> Figures:
    """Two whole processes, so that every waiter is on the disk before the first signal is sent."""
    parking = run_once(space, _FLOW, status=_REMAINS)
    expect({"parked": parking.remaining}, {"parked": sample.lines})
    sample.write(space.input.with_name("signals.txt"))
    releasing = run_once(space, _FLOW)
    expect(releasing.sent | {"parked": releasing.remaining},
           {"notify.success": sample.lines, "wait.success": sample.lines, "parked": 0})
    first, second = parking.figures, releasing.figures
    return {TIME: first[EXIT] + second[EXIT], PARKING: first[EXIT], RELEASING: second[EXIT],
            CPU: first[CPU] + second[CPU], MEMORY: max(first[MEMORY], second[MEMORY])}
