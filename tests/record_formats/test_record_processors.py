"""What flow tests cannot show of the record processors: large content, and values that are random."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from flows import check, service, sluice

CSV = {"r": service("CSVReader"), "w": service("CSVRecordSetWriter")}


def case(kind, properties, content, expect, services=None):
    processor = {"type": kind, "properties": {"Record Reader": "r", "Record Writer": "w", **properties}}
    return {"name": kind, "flow": {"services": services or CSV, "processors": {"p": processor}},
            "inputs": [{"to": "p", "content": content}], "expect": expect}


def lines(header, rows):
    return header + "\n" + "".join(f"{row}\n" for row in rows)


class LargeContent(unittest.TestCase):
    def test_duplicates_are_found_among_more_keys_than_memory_holds(self):
        # 1,572,864 keys fit in memory, and 262,144 in each run of the file.
        firsts = range(1_900_000)
        repeats = [5, 1_572_863, 1_572_864, 1_600_000, 1_899_999, 1_600_000]
        content = lines("id", [*firsts[:10], 3, *firsts[10:], *repeats])
        check([case("DeduplicateRecord", {}, content,
                    {"p.non-duplicate": [{"content": lines("id", firsts)}],
                     "p.duplicate": [{"content": lines("id", [3, *repeats])}], "p.original": [{}]})])

    def test_fields_change_in_every_piece_though_the_last_row_changes_the_schema(self):
        ids = [*range(200_000), "007"]
        content = lines("id,pin,name", (f"{number},1234,Ana" for number in ids))
        writers = {"r": CSV["r"], "csv": CSV["w"],
                   "w": service("RecordSetWriterLookup", {"Service to Use": "only", "only": "csv"})}
        check([case("RemoveRecordField", {"pin": "/pin"}, content,
                    {"p.success": [{"content": lines("id,name", (f"{number},Ana" for number in ids))}]}, writers),
               case("RenameRecordField", {"/pin": "code"}, content,
                    {"p.success": [{"content": content.replace("pin", "code")}]})])

    def test_a_reservoir_comes_back_from_its_file(self):
        content = lines("id,name", (f"{number},Ana" for number in range(60_000)))
        check([case("SampleRecord", {"Reservoir Size": 60_000}, content,
                    {"p.success": [{"content": content}], "p.original": [{}]})])


class GeneratedValues(unittest.TestCase):
    def generate(self, kinds):
        with tempfile.TemporaryDirectory() as directory:
            make = {"type": "GenerateRecord", "properties": {"Record Writer": "w", **{kind: kind for kind in kinds}}}
            keep = {"type": "PutFile", "properties": {"Directory": f"{directory}/out"}, "terminate": ["success"]}
            flow = {"services": {"w": service("JsonRecordSetWriter")}, "processors": {"make": make, "keep": keep},
                    "connections": [{"from": "make", "on": "success", "to": "keep"}]}
            Path(directory, "flow.json").write_text(json.dumps(flow))
            sluice("run", f"{directory}/flow.json", "--once", "--data", f"{directory}/data")
            return json.loads(next(Path(directory, "out").iterdir()).read_text())

    def test_values_have_the_form_of_their_kind_and_vary(self):
        forms = {"Address.fullAddress": r"\d+ \w+ \w+, [\w ]+, [A-Z]{2} \d{5}", "Crypto.SHA-256": r"[0-9a-f]{64}",
                 "Internet.emailAddress": r"[a-z0-9.]+@example\.(com|net|org)", "Name.fullName": r"\w+ \w+",
                 "Internet.uuid": r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"}
        records = self.generate(forms)
        for kind, form in forms.items():
            values = {record[kind] for record in records}
            self.assertGreater(len(values), 20)
            for value in values:
                self.assertRegex(value, f"^{form}$")

    def test_every_kind_gives_a_value_with_no_mark_of_a_pattern_left(self):
        described = subprocess.check_output([os.environ["SLUICE"], "describe", "GenerateRecord"], text=True)
        kinds = set(re.findall(r"`([A-Z]\w+\.[\w-]+)`", described))
        self.assertGreater(len(kinds), 100)
        for record in self.generate(kinds):
            self.assertEqual(set(record), kinds)
            for value in record.values():
                self.assertRegex(str(value), r"^[^{}#%^*|]+$")
