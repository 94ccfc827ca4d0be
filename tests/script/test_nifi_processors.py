"""NiFi's own processors and services, from its jars, pass the conformance cases that Sluice's own do."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

from running import PROJECT, SLUICE, FlowTest

# For each type, the first few cases in which it is the first processor. nar_cases/ adds types that Sluice lacks.
SAMPLE = {"core.json": {"SplitText": 5, "RouteOnAttribute": 3, "UpdateAttribute": 7, "AttributesToJSON": 2},
          "merging.json": {"SplitContent": 3, "SegmentContent": 2, "MergeContent": 4, "UnpackContent": 2},
          "processors.json": {"EvaluateJsonPath": 3, "SplitJson": 2, "ReplaceText": 6, "ExtractText": 2,
                              "RouteText": 3, "EvaluateXPath": 2, "CompressContent": 2, "ModifyBytes": 1},
          "records.json": {"ConvertRecord": 5, "UpdateRecord": 2, "SplitRecord": 2, "PartitionRecord": 1},
          "expressions-basic.json": {"UpdateAttribute": 12}}


def sampled_cases():
    for file, counts in SAMPLE.items():
        cases = json.loads((PROJECT / "tests" / "conformance" / file).read_text())["tests"]
        for kind, count in counts.items():
            yield from [case for case in cases if "Sluice differs" not in case["name"]
                        and next(iter(case["flow"]["processors"].values()))["type"] == kind][:count]


class NifiProcessors(FlowTest):
    @classmethod
    def setUpClass(cls):
        built = subprocess.run([PROJECT / "bench" / "nifi" / "build"], stdout=subprocess.PIPE, text=True, check=True)
        cls.jars = built.stdout.strip().rpartition(":")[2].removesuffix("/*")
        cache = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.enterClassContext(mock.patch.dict(os.environ, XDG_CACHE_HOME=cache, TZ="UTC"))
        listed = subprocess.run([SLUICE, "list", "--json", "--nar", cls.jars], capture_output=True, check=True)
        cls.classes = {it["full_name"].rpartition(".")[2]: it["full_name"]
                       for it in json.loads(listed.stdout) if it["full_name"]}

    def with_java(self, case, *sections):
        for section in sections:
            for component in case["flow"].get(section, {}).values():
                component["type"] = self.classes[component["type"]]
        return case

    def assert_pass(self, cases):
        (self.root / "cases.json").write_text(json.dumps({"tests": cases}))
        done = subprocess.run([SLUICE, "test", self.root / "cases.json", "--nar", self.jars, "--log-level", "info"],
                              capture_output=True, text=True, timeout=800)
        self.assertIn(f"{len(cases)} passed, 0 failed", done.stdout + done.stderr)
        self.assertNotIn("FlowFiles containing headers", done.stderr)  # SplitText's info for each flowfile

    def test_under_their_class_names_with_java_services_and_with_sluices(self):
        cases = [self.with_java(case, "processors", "services") for case in sampled_cases()]
        self.assertGreaterEqual(len(cases), 60)
        self.assertIn("Store state locally", json.dumps(cases))
        cases += [self.with_java(case, "processors") | {"name": case["name"] + ", with Sluice's services"}
                  for case in sampled_cases() if "services" in case["flow"]]
        cases += json.loads((Path(__file__).parent / "nar_cases" / "standard.json").read_text())["tests"]
        self.assert_pass(cases)
