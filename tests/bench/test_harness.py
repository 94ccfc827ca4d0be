"""The benchmark harness measures what it says, and notices a wrong result. Runs with bench/ as working directory."""

import json
import sys
import tempfile
import unittest
from pathlib import Path

from harness.command import with_baselines
from harness.engine import check_report
from harness.figures import EXIT, MEMORY, RATE, TIME, BenchError
from harness.process import Process
from harness.results import Results
from harness.sample import Sample
from harness.scenarios import SCENARIOS
from harness.targets import TARGETS, Target


class HarnessTest(unittest.TestCase):
    def setUp(self) -> None:
        self.file = Path(self.enterContext(tempfile.TemporaryDirectory())) / "file"

    def test_a_sample_has_its_lines_and_width(self) -> None:
        Sample(5003, 1000).write(self.file)
        self.assertEqual([len(line) for line in self.file.read_bytes().split(b"\n")], [1000] * 5003 + [0])

    def test_a_report_passes_only_with_every_attribute_right(self) -> None:
        sample = Sample(5003, 10)
        right = {"wait.counter.chunks": "2", "wait.counter.records.kept": "2501",
                 "wait.counter.records.filtered": "2502", "wait.start.timestamp": "1700000000000"}
        self.file.write_text(json.dumps(right))
        check_report(self.file, sample)
        for key in right:
            self.file.write_text(json.dumps(right | {key: "-1"}))
            self.assertRaisesRegex(BenchError, key, check_report, self.file, sample)

    def test_the_time_ends_at_the_report_and_memory_is_the_programs_own(self) -> None:
        program = "import sys, time; held = b'x' * 50_000_000; open(sys.argv[1], 'w'); time.sleep(0.5)"
        with Process([sys.executable, "-c", program, self.file], 60, report=self.file) as process:
            figures = process.finish()
        self.assertLess(figures[TIME], figures[EXIT])
        self.assertTrue(50e6 <= figures[MEMORY] < 75e6, figures[MEMORY])

    def test_a_run_that_fails_or_hangs_or_writes_no_report_is_an_error(self) -> None:
        for script, timeout, message in [("echo why >&2; exit 3", 60.0, "status 3\nwhy"),
                                         ("exec sleep 60", 0.05, "not done after"),
                                         ('touch "$0.other"', 60.0, "without writing")]:
            with Process(["sh", "-c", script, self.file], timeout, report=self.file) as process:
                self.assertRaisesRegex(BenchError, message, process.finish)

    def test_targets_are_judged_on_medians(self) -> None:
        copy, keep = with_baselines(["keep"])
        for middle, met in [(3.0, True), (3.1, False)]:
            results = Results({}, {copy: [{TIME: 2.0}], keep: [{TIME: 90.0}, {TIME: middle}, {TIME: 0.1}]})
            self.assertEqual(results.all_targets_met(), met)
            self.assertEqual("MISSED" not in results.as_text(), met)
            self.assertEqual(json.loads(results.as_json())["targets"][0]["value"], middle / 2)

    def test_a_floor_is_met_from_above(self) -> None:
        target = Target("faster", "two", RATE, 1.7, "one", is_floor=True)
        self.assertEqual([target.is_met({"one": {RATE: 10}, "two": {RATE: it}}) for it in (16, 17)], [False, True])

    def test_a_scenario_brings_its_baselines_and_theirs(self) -> None:
        self.assertEqual([scenario.name for scenario in with_baselines(["job-10x"])],
                         ["wc", "job", "unrecorded", "plain", "job-10x"])

    def test_targets_name_scenarios_that_exist(self) -> None:
        named = {name for target in TARGETS for name in (target.scenario, target.baseline) if name}
        self.assertLessEqual(named, {scenario.name for scenario in SCENARIOS})
