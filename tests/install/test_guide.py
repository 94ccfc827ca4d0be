"""The examples of the guides to writing processors and connectors work, and the guides show them as they are."""

import os
import re
import unittest

from installed import InstalledTest, PROJECT, built, example, prefix, run

GUIDE = PROJECT / "docs/guides/writing-processors.md"
CONNECTOR_GUIDE = GUIDE.with_name("writing-connectors.md")


class GuideText(unittest.TestCase):
    def test_each_listing_is_the_file_that_the_line_above_it_links_to(self):
        guides = GUIDE.read_text() + CONNECTOR_GUIDE.read_text()
        listings = re.findall(r"\n\[[\w.]+\]\(([^)]+)\):\n\n```\w+\n(.*?)```", guides, re.DOTALL)
        for link, text in listings:
            with self.subTest(link):
                self.assertEqual(text, (GUIDE.parent / link).read_text())
        self.assertLessEqual(set((PROJECT / "examples/plugin").glob("*.cpp")),
                             {(GUIDE.parent / link).resolve() for link, _ in listings})


class GuideExamples(InstalledTest):
    def with_examples(self, *arguments, code=0):
        return run(prefix() / "bin/sluice", *arguments, code=code, cwd=self.root,
                   env=os.environ | {"SLUICE_MODULE_PATH": str(built("plugin"))})

    def run_numbers(self, code=0):
        return self.with_examples("run", example("plugin") / "numbers.json", "--once", code=code)

    def written(self):
        return sorted(path.read_text() for path in (self.root / "out").iterdir())

    def test_their_flow_tests_pass(self):
        self.assertEqual(self.with_examples("test", *example("plugin").glob("*.test.json")).stdout,
                         "4 passed, 0 failed\n")

    def test_the_source_sends_each_number_once_over_two_runs(self):
        (self.root / "out").mkdir()
        for _ in range(2):
            self.run_numbers()
            self.assertEqual(self.written(), ["1", "2", "3"])

    def test_the_batch_sink_writes_one_file(self):
        (self.root / "out").mkdir()
        self.with_examples("run", example("plugin") / "lines.json", "--once")
        self.assertEqual(self.written(), ["1\n2\n3\n"])

    def test_the_sink_keeps_its_input_through_an_outage(self):
        self.assertIn("cannot work, and will keep trying", self.run_numbers(code=1).stderr)
        (self.root / "out").mkdir()
        self.run_numbers()
        self.assertEqual(self.written(), ["1", "2", "3"])
