"""The manual's links lead somewhere, and its index leads to every page."""

import re
import unittest
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
PAGES = [PROJECT / "README.md", PROJECT / "CHANGELOG.md", *(PROJECT / "docs").rglob("*.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """Each as the file and the anchor that it names."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "code", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield ((page.parent / path).resolve() if path else page), anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    maxDiff = None

    def test_each_link_names_a_file_and_a_heading_that_exist(self):
        broken = [f"{page.relative_to(PROJECT)}: {file.name}#{anchor}" for page in PAGES for file, anchor in links(page)
                  if not file.exists() or anchor and anchor not in anchors(file)]
        self.assertEqual(broken, [])

    def test_the_index_or_the_list_of_processors_names_each_page(self):
        indexes = [PROJECT / "docs/README.md", PROJECT / "docs/reference/processors.md"]
        listed = {file for index in indexes for file, _ in links(index)} | set(indexes)
        self.assertEqual([page for page in (PROJECT / "docs").rglob("*.md") if page not in listed], [])
