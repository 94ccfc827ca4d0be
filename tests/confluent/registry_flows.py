"""Flows whose reader or writer uses a schema registry."""

import base64
import json

from mock_registry import MockRegistry, datums, framed, record
from running import FlowTest

ORDER = record("Order", id="int", item="string")
PEN = {"id": 1, "item": "pen"}
PEN_JSON = '[{"id":1,"item":"pen"}]'

BY_ID = {"Schema Access Strategy": "schema-reference-reader", "Schema Registry": "registry",
         "Schema Reference Reader": "read id"}
BY_ATTRIBUTES = {**BY_ID, "Schema Reference Reader": "read attributes"}
BY_NAME = {"Schema Access Strategy": "schema-name", "Schema Registry": "registry",
           "Schema Version": "${schema.version}"}
WITH_ID = {"Schema Write Strategy": "schema-reference-writer", "Schema Reference Writer": "write id"}
WITH_ATTRIBUTES = {**WITH_ID, "Schema Reference Writer": "write attributes"}

REFERENCE_SERVICES = {
    "read id": "ConfluentEncodedSchemaReferenceReader", "write id": "ConfluentEncodedSchemaReferenceWriter",
    "read attributes": "AttributeSchemaReferenceReader", "write attributes": "AttributeSchemaReferenceWriter"}


def binary(content, attributes=None):
    return {"content_base64": base64.b64encode(content).decode(), "attributes": attributes or {}}


def pen(schema_id):
    return framed(schema_id, datums(ORDER, PEN))


class RegistryTest(FlowTest):
    def setUp(self):
        super().setUp()
        self.registry = MockRegistry(self)

    def converting(self, reader=("AvroReader", BY_ID), writer=("JsonRecordSetWriter", {}), settings=None):
        """A ConvertRecord that is named `p`. `settings` are the registry's properties."""
        services = {name: {"type": kind, "properties": properties}
                    for name, (kind, properties) in {"reader": reader, "writer": writer}.items()}
        services |= {name: {"type": kind} for name, kind in REFERENCE_SERVICES.items()
                     if name in [*reader[1].values(), *writer[1].values()]}
        services["registry"] = {"type": "ConfluentSchemaRegistry",
                                "properties": {"Schema Registry URLs": self.registry.url, **(settings or {})}}
        convert = {"type": "ConvertRecord", "properties": {"Record Reader": "reader", "Record Writer": "writer"}}
        return {"services": services, "processors": {"p": convert}, "connections": []}

    def check(self, flow, inputs, expect, live=("registry",), status=0):
        test = {"name": "case", "flow": flow, "live": live, "inputs": [{"to": "p", **given} for given in inputs],
                "expect": expect}
        (self.root / "test.json").write_text(json.dumps({"tests": [test]}))
        output = self.sluice("test", "test.json", status=None)
        self.assertEqual("1 passed" in output, status == 0, output)
        return output

    def check_failure(self, flow, given, cause):
        named = "${'record.error.message':contains('" + cause + "')}"
        flow = {**flow, "connections": [{"from": "p", "on": "failure", "to": "why"}], "processors": {
            **flow["processors"], "why": {"type": "RouteOnAttribute", "properties": {"named": named}}}}
        self.check(flow, [given], {"why.named": [given]})

    @staticmethod
    def between_files(flow, relationship="success"):
        """From the directory `in` through `p` to `out`."""
        flow["processors"] |= {
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}}
        flow["connections"] += [{"from": "read", "on": "success", "to": "p"},
                                {"from": "p", "on": relationship, "to": "write"}]
        return flow

    def drop_bytes(self, name, content):
        (self.root / "partial").write_bytes(content)
        (self.root / "partial").rename(self.root / "in" / name)

    def run_once(self, flow, status=0):
        self.file.write_text(json.dumps(flow))
        return self.sluice("run", "flow.json", "--once", status=status)

    def refusal(self, flow):
        self.file.write_text(json.dumps(self.between_files(flow)))
        return self.sluice("validate", "flow.json", status=None)
