"""Builds NiFi exports, and imports them with the command that SLUICE names."""

import json
import os
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def component(name: str, kind: str, properties: Json | None = None, version: str = "2.11.0", **more: Any) -> Json:
    """A processor or service, whose id is its name. Unless `more` says otherwise, `success` and `failure` end there."""
    return {"identifier": name, "name": name, "type": f"org.apache.nifi.standard.{kind}",
            "bundle": {"version": version}, "properties": properties or {},
            "autoTerminatedRelationships": ["success", "failure"], **more}


def export(*processors: Json, services: tuple[Json, ...] = (), links: tuple[str, ...] = (), **more: Any) -> Json:
    """Each link is `source destination`, for `success`."""
    connections = [{"source": {"id": source}, "destination": {"id": destination}, "selectedRelationships": ["success"]}
                   for source, destination in map(str.split, links)]
    return {"flowContents": {"processors": processors, "controllerServices": services, "connections": connections,
                             "parameterContextName": "context"}, **more}


def fed(processor: Json, *services: Json, **more: Any) -> Json:
    """An export in which a source named `make` leads to the processor."""
    return export(component("make", "GenerateFlowFile"), processor, services=services,
                  links=(f"make {processor['name']}",), **more)


def converting(reader: Json, writer: Json | None = None) -> Json:
    writer = writer or component("writer", "JsonRecordSetWriter")
    properties = {"Record Reader": reader["name"], "Record Writer": writer["name"]}
    return fed(component("p", "ConvertRecord", properties), reader, writer)


@dataclass
class Imported:
    code: int
    messages: str
    text: str

    @property
    def flow(self) -> Json:
        return json.loads(self.text)

    def properties(self, name: str) -> Json:
        return (self.flow["processors"] | self.flow.get("services", {}))[name].get("properties", {})

    def disabled(self) -> set[str]:
        return {name for name, processor in self.flow["processors"].items() if processor.get("disabled")}


class ImportTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.directory = Path(scratch.name)

    def write(self, name: str, document: Json | str) -> str:
        (self.directory / name).write_text(document if isinstance(document, str) else json.dumps(document, indent=1))
        return name

    def sluice(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run([os.environ["SLUICE"], *arguments], capture_output=True, text=True, cwd=self.directory,
                              timeout=120)

    def imported(self, document: Json | str) -> Imported:
        result = self.sluice("import", self.write("export", document))
        return Imported(result.returncode, result.stderr, result.stdout)

    def valid(self, document: Json | str) -> Imported:
        """Imports it, and checks that the flow file is valid too."""
        imported = self.imported(document)
        self.assertEqual(imported.code, 0, imported.messages)
        again = self.sluice("validate", self.write("flow.json", imported.text))
        self.assertEqual(again.returncode, 0, again.stderr)
        return imported

    def expect(self, flow: Json, content: str, expected: Json) -> None:
        """Gives the content to the processor `p` in a flow test."""
        test = {"name": "imported", "flow": flow, "inputs": [{"to": "p", "content": content}], "expect": expected}
        result = self.sluice("test", self.write("test.json", {"tests": [test]}))
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
