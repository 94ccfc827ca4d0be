"""Dictionaries, content and packages that are larger than the buffers which they pass through."""

import random
import tempfile
import unittest
from pathlib import Path

from flows import check


class LargeDictionaryTest(unittest.TestCase):
    def test_scan_content_finds_the_term_that_a_plain_search_finds_first(self) -> None:
        chance = random.Random(1)

        def text(length: int) -> str:
            return "".join(chance.choices("abc", k=length))

        terms = {text(chance.randint(11, 14)) for _ in range(4000)}
        contents = [text(120) for _ in range(200)] + ["x" * (128 * 1024 - 5) + min(terms)]
        found = [next((it[start:end] for end in range(max(len(it) - 120, 0), len(it) + 1)
                       for start in range(max(end - 14, 0), end) if it[start:end] in terms), None) for it in contents]
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "terms")
            path.write_text("\n".join(terms))
            check([{"name": "scans",
                    "flow": {"processors": {"p": {"type": "ScanContent",
                                                  "properties": {"Dictionary File": str(path)}}}},
                    "inputs": [{"to": "p", "content": content} for content in contents],
                    "expect": {"p.matched": [{"attributes": {"matching.term": term}} for term in found if term],
                               "p.unmatched": [{}] * found.count(None)}}])

    def test_a_package_of_large_and_small_members_unpacks_to_the_same(self) -> None:
        contents = [{"content": str(number) * (70_000 if number % 4 else 3)} for number in range(30)]
        check([{"name": "packs",
                "flow": {"processors": {
                    "p": {"type": "PackageFlowFile", "properties": {"Maximum Batch Size": 30}},
                    "u": {"type": "UnpackContent", "properties": {"Packaging Format": "flowfile-stream-v3"}}},
                    "connections": [{"from": "p", "on": "success", "to": "u"}]},
                "inputs": [{"to": "p", **content} for content in contents],
                "expect": {"p.success": [{}], "p.original": contents, "u.original": [{}], "u.success": contents}}])
