"""What cannot be carried over is named, with its place and what to do."""

import json
import re

from exports import ImportTest, component, converting, export, fed


class MissingTypes(ImportTest):
    def test_are_named_with_an_alternative_and_summed_up_once(self) -> None:
        custom = component("d", "") | {"type": "com.example.Shred"}
        imported = self.imported(export(component("a", "PutEmail"), component("b", "PutEmail"),
                                        component("c", "NotYetInvented"), custom))
        self.assertEqual(imported.code, 1)
        self.assertRegex(imported.messages, '"a": Sluice does not have NiFi\'s PutEmail; .*ExecuteStreamCommand')
        self.assertIn('"c": Sluice does not have NiFi\'s NotYetInvented;', imported.messages)
        self.assertIn('"d": Sluice does not have the NiFi extension "com.example.Shred"', imported.messages)
        self.assertEqual(imported.messages.count("3 types that Sluice lacks: PutEmail (2 times), "), 1)
        self.assertNotIn("choose from", imported.messages)

    def test_a_flow_file_tells_them_from_typos(self) -> None:
        for kind, message in [("PutSFTP", "Sluice does not have NiFi's PutSFTP"), ("GetHTTP", "use InvokeHTTP"),
                              ("PutFiel", 'did you mean "PutFile"?'),
                              ("org.apache.nifi.processors.standard.PutFile", "without its Java package")]:
            flow = self.write("flow.json", {"processors": {"p": {"type": kind}}})
            self.assertIn(message, self.sluice("validate", flow).stderr)

    def test_a_disabled_one_holds_nothing_up(self) -> None:
        imported = self.valid(fed(component("p", "PutSFTP", scheduledState="DISABLED")))
        self.assertIn('warning: processor "p": Sluice does not have NiFi\'s PutSFTP', imported.messages)


class AbsentServices(ImportTest):
    def test_say_once_how_to_export_them(self) -> None:
        for outside, name in [({"r": {"name": "shared reader"}}, "shared reader"), ({}, "r")]:
            document = converting(component("r", "CSVReader")) | {"externalControllerServices": outside}
            document["flowContents"]["controllerServices"] = document["flowContents"]["controllerServices"][1:]
            imported = self.imported(document)
            self.assertEqual(imported.messages.count("error:"), 1, imported.messages)
            self.assertRegex(imported.messages, f'the service "{name}" is not in the export.*With external services')

    def test_a_namesake_does_not_take_the_place_of_one(self) -> None:
        document = converting(component("r", "CSVReader"))
        document["flowContents"]["processors"][1]["properties"] = {"Record Writer": "writer", "Record Reader": "far"}
        imported = self.imported(document | {"externalControllerServices": {"far": {"name": "writer"}}})
        self.assertEqual(imported.properties("p"), {"Record Writer": "writer", "Record Reader": "writer 2"})


class Columns(ImportTest):
    def starts(self, text: str) -> list[str]:
        """What stands at the column of each error."""
        return [text[int(column) - 1:] for column in re.findall(r"export:1:(\d+): error", self.imported(text).messages)]

    def test_json_on_one_line(self) -> None:
        first = component('é, \\"{[/', "PutSFTP") | {"comments": "x" * 200}
        second = component("b", "PutFile", {"Directory": "d", "Shred": "true", "Conflict Resolution Strategy": "toss"})
        document = export(first, second)
        starts = self.starts(json.dumps(document, ensure_ascii=False) + " // c, [d]\n")
        self.assertEqual([start[:7] for start in starts], ['{"ident', '"Shred"', '"Confli'])
        problems = json.loads(self.sluice("validate", "--json", "export").stdout)["problems"]
        self.assertEqual(len({problem["column"] for problem in problems}), 3)

    def test_xml_on_one_line(self) -> None:
        processors = "".join(f"<processors><id>{name}</id><name>é{name}</name><type>org.apache.nifi.PutSFTP</type>"
                             "</processors>" for name in "ab")
        starts = self.starts(f"<template><snippet>{processors}</snippet></template>")
        self.assertEqual([start[:17] for start in starts], ["<processors><id>a", "<processors><id>b"])

    def test_comments_in_a_long_line_are_still_read(self) -> None:
        text = json.dumps(fed(component("p", "LogAttribute")))
        self.valid("/* a, {b} */ " + text)
        self.valid(text.replace('"name": ', '"name": /* a, {b} */'))

    def test_broken_json_on_one_line(self) -> None:
        text = json.dumps(fed(component("p", "LogAttribute")))
        self.assertIn(f"at column {len(text) + 1},", self.imported(text + ", {}").messages)
        self.assertIn("broken JSON", self.imported(text[:-30]).messages)
