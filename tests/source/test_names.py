"""Two types of one name share their templates' code, and neither the compiler nor the linker says so."""

import re
import unittest
from collections import defaultdict
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
FOLDERS = ("flows", "config", "storage", "actors", "tools", "tests")

DEFINITION = re.compile(
    r"(?:class|struct|union|enum(?: class)?) (?:alignas\(\w+\) )?(\w+)(?: final)?(?: :.*| \{.*|)$")


def types_in(source):
    """Those that other files can see. It relies on clang-format's layout."""
    namespaces = []
    # A namespace of one declaration ends without a comment.
    for line in re.sub(r"^namespace .*\n.*;\n\}$", "", source, flags=re.MULTILINE).splitlines():
        if opened := re.match(r"namespace ?([\w:]*) \{$", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := DEFINITION.match(line)) and all(namespaces):
            yield "::".join([*namespaces, defined[1]])


class Names(unittest.TestCase):
    def test_no_two_types_have_one_name(self):
        files = defaultdict(list)
        for folder in FOLDERS:
            for path in (PROJECT / folder).rglob("*.[ch]pp"):
                for name in set(types_in(path.read_text())):
                    files[name].append(str(path.relative_to(PROJECT)))
        self.assertEqual(files["sluice::Engine"], ["actors/engine.hpp"])
        self.maxDiff = None
        self.assertEqual({name: paths for name, paths in files.items() if len(paths) > 1}, {})
