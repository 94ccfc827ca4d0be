"""Follows the tutorial, and the first steps of a guide, as a reader would."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SLUICE = Path(os.environ.get("SLUICE", PROJECT / "build/sluice")).resolve()
BLOCK = re.compile(r"(?:Save this as `(?P<file>[^`]+)`:\n\n)?```(?P<language>\w+)\n(?P<body>.*?)```", re.DOTALL)


class Tutorial(unittest.TestCase):
    def test_each_command_works_and_prints_what_the_page_shows(self):
        self.follow("docs/tutorial.md")

    def test_the_python_function_of_the_guide_to_scripts_works(self):
        self.follow("docs/guides/scripts.md")

    def follow(self, page):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        environment = os.environ | {"PATH": f"{SLUICE.parent}:{os.environ['PATH']}"}
        printed, checked = "", 0
        for block in BLOCK.finditer((PROJECT / page).read_text()):
            if block["file"]:
                (directory / block["file"]).write_text(block["body"])
            elif block["language"] == "sh":
                done = subprocess.run(["sh", "-ec", block["body"]], cwd=directory, env=environment, text=True,
                                      stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=200)
                self.assertEqual(done.returncode, 0, block["body"] + done.stdout)
                printed = done.stdout
            elif block["language"] == "text":
                # In the output that the page shows, "..." stands for any text.
                self.assertRegex(printed, "(?s)" + re.escape(block["body"].strip()).replace(r"\.\.\.", ".*"))
                checked += 1
        self.assertGreater(checked, 0)
