"""`validate` does not warn that nothing sets a variable which a processor gives its own expressions."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from flows import service

RECORDS = {"Record Reader": "r", "Record Writer": "w"}
FIELD = RECORDS | {"/a": "${field.name}${field.type}${field.value}${record.index}${lineNo}"}
# The type, its properties, its relationships, and the one name that only another type has.
CASES = [
    ("UpdateRecord", FIELD, ["success"], "lineNo"),
    ("RenameRecordField", FIELD, ["success"], "lineNo"),
    ("DeduplicateRecord",
     RECORDS | {"Deduplication Strategy": "multiple", "Distributed Map Cache client": "c",
                "Cache Identifier": "${record.hash.value}${lineNo}"},
     ["original", "duplicate", "non-duplicate"], "lineNo"),
    ("RouteText", {"Matching Strategy": "Satisfies Expression", "x": "${line:append(${lineNo}):equals(${'$1'})}"},
     ["x", "original", "unmatched"], "$1"),
    ("ReplaceText", {"Search Value": "(a)(b)", "Replacement Value": "${'$2':toUpper()}${field.value}"},
     ["success"], "field.value"),
]


class OwnVariables(unittest.TestCase):
    def test_only_the_variable_of_another_type_is_warned_of(self):
        path = Path(self.enterContext(tempfile.TemporaryDirectory()), "flow.json")
        for kind, properties, relationships, unset in CASES:
            with self.subTest(kind):
                path.write_text(json.dumps({
                    "services": {"r": service("CSVReader"), "w": service("CSVRecordSetWriter")},
                    "processors": {"in": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                                   "use": {"type": kind, "properties": properties, "terminate": relationships}},
                    "connections": [{"from": "in", "on": "success", "to": "use"}]}))
                result = subprocess.run([os.environ["SLUICE"], "validate", path], capture_output=True, text=True)
                self.assertEqual(re.findall('sets the attribute "(.*)"', result.stderr), [unset], result.stderr)
