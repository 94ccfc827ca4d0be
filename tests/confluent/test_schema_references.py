"""Readers and writers follow and write references to the schemas in a registry."""

import io
import json

import avro.datafile
import avro.io

from mock_registry import datums, framed, record
from registry_flows import (BY_ATTRIBUTES, BY_ID, BY_NAME, ORDER, PEN, PEN_JSON, WITH_ATTRIBUTES, WITH_ID,
                            RegistryTest, binary, pen)

PRICED = record("Order", id="int", item="string", price=["null", "double"])


class WireFormat(RegistryTest):
    def test_each_flowfile_is_read_with_the_schema_of_its_id(self):
        self.registry.register("orders", ORDER, 7)
        self.registry.register("orders", PRICED, 0x01F2F3F4)
        priced = framed(0x01F2F3F4, datums(PRICED, {**PEN, "price": 1.5}, {**PEN, "price": None}))
        second = {"content": '[{"id":1,"item":"pen","price":1.5},{"id":1,"item":"pen","price":null}]',
                  "attributes": {"schema.name": "orders", "schema.version": "2"}}
        self.check(self.converting(writer=("JsonRecordSetWriter", {"Schema Write Strategy": "schema-name"})),
                   [binary(pen(7)), binary(priced), binary(pen(7))],
                   {"p.success": [{"content": PEN_JSON}, second, {"content": PEN_JSON}]})
        self.assertEqual(self.registry.paths().count("/schemas/ids/7"), 1)

    def test_a_schema_that_is_no_record_is_the_field_value_of_one(self):
        cases = [("string", "pen"), ("long", -7), ({"type": "string", "avro.java.string": "String"}, ""),
                 (["null", "string"], None), (["null", ORDER], PEN)]
        messages = [binary(framed(self.registry.register("key", kind), datums(kind, value))) for kind, value in cases]
        records = [{"content": json.dumps([{"value": value}], separators=(",", ":"))} for _, value in cases]
        self.check(self.converting(), messages, {"p.success": records})
        self.check(self.converting(("JsonTreeReader", {}), ("AvroRecordSetWriter", BY_NAME | WITH_ID)),
                   [{**it, "attributes": {"schema.name": "key", "schema.version": str(version)}}
                    for version, it in enumerate(records, 1)], {"p.success": messages})

    def test_a_datum_may_begin_as_a_container_file_does(self):
        numbers = record("Numbers", a="int", b="int", c="int", d="int")
        self.check(self.converting(), [binary(framed(self.registry.register("n", numbers), b"Obj\x01"))],
                   {"p.success": [{"content": '[{"a":-40,"b":49,"c":53,"d":-1}]'}]})

    def test_a_writer_takes_the_latest_version_or_the_one_that_is_named(self):
        self.registry.register("orders", ORDER, 300)
        self.registry.register("orders", PRICED, 301)
        given = [{"content": PEN_JSON, "attributes": {"schema.name": "orders", **more}}
                 for more in [{}, {"schema.version": "1"}]]
        self.check(self.converting(("JsonTreeReader", {}), ("AvroRecordSetWriter", BY_NAME | WITH_ID)), given,
                   {"p.success": [binary(framed(301, datums(PRICED, {**PEN, "price": None}))), binary(pen(300))]})

    def test_an_inherited_schema_keeps_its_id_and_each_split_gets_it(self):
        self.registry.register("orders", ORDER, 9)
        flow = self.converting(writer=("AvroRecordSetWriter", WITH_ID))
        flow["processors"]["p"]["type"] = "SplitRecord"
        flow["processors"]["p"]["properties"]["Records Per Split"] = 1
        self.check(flow, [binary(framed(9, datums(ORDER, PEN, PEN)))],
                   {"p.splits": [binary(pen(9))] * 2, "p.original": [{}]})

    def test_a_schema_that_was_changed_has_no_id(self):
        flow = self.converting(writer=("AvroRecordSetWriter", WITH_ID))
        flow["processors"]["p"]["type"] = "UpdateRecord"
        flow["processors"]["p"]["properties"]["/added"] = "x"
        self.check_failure(flow, binary(pen(self.registry.register("orders", ORDER))), "needs the id of the schema")

    def test_text_formats_are_framed_too(self):
        self.registry.register("orders", ORDER, 3)
        self.check(self.converting(("JsonTreeReader", BY_ID), ("CSVRecordSetWriter", WITH_ID)),
                   [binary(framed(3, b'{"item": "pen", "id": "1", "other": 2}'))],
                   {"p.success": [binary(framed(3, b"id,item\n1,pen\n"))]})

    def test_what_cannot_be_read_fails_with_its_cause(self):
        self.registry.register("orders", ORDER, 1)
        self.registry.register("proto", "message A {}", 2, schemaType="PROTOBUF")
        self.registry.register("key", "bytes", 3)
        self.registry.register("broken", record("A", b="Gone"), 4, uses=[("gone", 1)])
        for content, cause in [(b"", "wire format"), (b"\0\0\0\1", "wire format"), (b'{"id": 1}', "wire format"),
                               (b"\0\xff\0\0\1", "wire format"), (pen(1)[:-1], "the Avro cannot be read"),
                               (pen(2), "only Avro"), (pen(3), "are not in Avro"),
                               (pen(4), "which the registry lacks"), (pen(5), "no schema with the id 5")]:
            with self.subTest(cause):
                self.check_failure(self.converting(), binary(content), cause)


class Subjects(RegistryTest):
    def test_a_name_stays_one_part_of_the_path(self):
        subject = "a/../b c?d#e%é"
        self.registry.register(subject, ORDER)
        given = [binary(datums(ORDER, PEN), {"schema.name": name}) for name in [subject, "..", "x" * 2000]]
        self.check(self.converting(("AvroReader", BY_NAME)), given,
                   {"p.success": [{"content": PEN_JSON}], "p.failure": given[1:]})
        self.assertEqual(self.registry.paths(), ["/subjects/a%2F..%2Fb%20c%3Fd%23e%25%C3%A9/versions/latest"])

    def test_an_unknown_subject_or_version_fails_its_flowfile(self):
        self.registry.register("orders", ORDER)
        for name, version, cause in [("other", "", "has no schema"), ("orders", "2", "in version 2"),
                                     ("orders", "two", "must be a number")]:
            self.check_failure(self.converting(("JsonTreeReader", BY_NAME)),
                               binary(b"{}", {"schema.name": name, "schema.version": version}), cause)

    def test_the_types_of_other_subjects_become_part_of_the_schema(self):
        kind = {"type": "enum", "name": "Kind", "symbols": ["HOME", "WORK"]}
        self.registry.register("zip", {"type": "fixed", "name": "Zip", "size": 2})
        self.registry.register("address", record("Address", "geo", kind=kind, zip="Zip"), uses=[("zip", 1)])
        order = record("Order", wanted="geo.Kind", to="geo.Address", others={"type": "array", "items": "geo.Address"})
        schema_id = self.registry.register("orders", order, uses=[("address", 1), ("zip", 1)])
        self.drop_bytes("a", framed(schema_id, b"\x02" + b"\x00ab" + b"\x02\x02cd\x00"))
        self.run_once(self.between_files(self.converting(writer=("AvroRecordSetWriter", {}))))
        container = avro.datafile.DataFileReader(io.BytesIO((self.root / "out/a").read_bytes()), avro.io.DatumReader())
        self.assertEqual(list(container), [{"wanted": "WORK", "to": {"kind": "HOME", "zip": b"ab"},
                                            "others": [{"kind": "WORK", "zip": b"cd"}]}])


class Attributes(RegistryTest):
    def test_a_reference_is_read_by_id_or_name_and_written_whole(self):
        self.registry.register("orders", ORDER, 11)
        self.registry.register("orders", PRICED, 12)
        references = [{"schema.identifier": "11", "schema.name": "stale"}, {"schema.version.id": "11"},
                      {"schema.name": "orders", "schema.version": "1"}]
        written = {"content": PEN_JSON,
                   "attributes": {"schema.identifier": "11", "schema.name": "orders", "schema.version": "1"}}
        self.check(self.converting(("AvroReader", BY_ATTRIBUTES), ("JsonRecordSetWriter", WITH_ATTRIBUTES)),
                   [binary(datums(ORDER, PEN), it) for it in [*references, {}, {"schema.identifier": "x"}]],
                   {"p.success": [written] * 3, "p.failure": [{}, {}]})

    def test_a_registry_without_versions_takes_names_alone(self):
        flow = self.converting(("AvroReader", BY_ATTRIBUTES), ("JsonRecordSetWriter", WITH_ATTRIBUTES))
        flow["services"]["registry"] = {"type": "AvroSchemaRegistry", "properties": {"orders": json.dumps(ORDER)}}
        given = [binary(datums(ORDER, PEN), it) for it in [{"schema.name": "orders"}, {"schema.identifier": "1"}]]
        self.check(flow, given, {"p.success": [{"content": PEN_JSON}], "p.failure": given[1:]}, live=())


class Settings(RegistryTest):
    def test_those_that_cannot_work_are_refused(self):
        local = {"type": "AvroSchemaRegistry"}
        for reader, writer, registry, cause in [
                ({"Schema Access Strategy": "schema-reference-reader", "Schema Registry": "registry"}, {}, None,
                 "needed for schema-reference-reader"),
                (BY_ID, {"Schema Write Strategy": "schema-reference-writer"}, None,
                 "needed for schema-reference-writer"),
                (BY_ID, WITH_ID | {"Compression Format": "gzip"}, None, "cannot be compressed"),
                (BY_ID, {}, local, "the references are ids"), (BY_NAME, {}, local, "one schema for each name"),
                (BY_NAME | {"Schema Version": "0"}, {}, None, "a number from 1"),
                (BY_NAME | {"Schema Branch": "main"}, {}, None, "no branches")]:
            flow = self.converting(("AvroReader", reader), ("JsonRecordSetWriter", writer))
            flow["services"]["registry"] = registry or flow["services"]["registry"]
            self.assertIn(cause, self.refusal(flow))
        for settings, cause in [({"Schema Registry URLs": "ftp://registry.example"}, "Schema Registry URLs"),
                                ({"Schema Registry URLs": self.registry.url + "/?a"}, "cannot have a ?"),
                                ({"Authentication Type": "BASIC"}, "needed for basic authentication"),
                                ({"Username": "ann"}, "to BASIC"), ({"Cache Sise": "1"}, "no such property"),
                                ({"request.header.A": "b\r\nC: d"}, "request.header.A")]:
            self.assertIn(cause, self.refusal(self.converting(settings=settings)))
        self.assertEqual(self.registry.seen, [])

    def test_a_flow_test_reaches_no_registry_unless_it_is_live(self):
        output = self.check(self.converting(), [binary(pen(self.registry.register("orders", ORDER)))],
                            {"p.success": [{}]}, live=(), status=1)
        self.assertIn("a test reaches no schema registry", output)
        self.assertEqual(self.registry.seen, [])


class Import(RegistryTest):
    def imported(self, reader, writer, registry=None):
        """Returns the flow, and what the importer said."""
        services = {"reader": ("avro.AvroReader", {"schema-registry": "registry", **reader}),
                    "writer": ("avro.AvroRecordSetWriter", {"schema-cache": "cache", **writer}),
                    "cache": ("schema.inference.VolatileSchemaCache", {"max-cache-size": "100"}),
                    "id": ("confluent.schemaregistry.ConfluentEncodedSchemaReferenceReader", {}),
                    "registry": ("confluent.schemaregistry.ConfluentSchemaRegistry",
                                 {"url": self.registry.url, "timeout": "20 secs", "cache-size": "10",
                                  "cache-expiration": "1 min", "authentication-type": "NONE", **(registry or {})})}
        convert = {"identifier": "p", "name": "p", "type": "org.apache.nifi.processors.standard.ConvertRecord",
                   "properties": {"record-reader": "reader", "record-writer": "writer"},
                   "autoTerminatedRelationships": ["success", "failure"]}
        (self.root / "export.json").write_text(json.dumps({"flowContents": {
            "processors": [convert],
            "controllerServices": [{"identifier": name, "name": name, "type": f"org.apache.nifi.{kind}",
                                    "properties": properties} for name, (kind, properties) in services.items()]}}))
        messages = self.sluice("import", "export.json", "-o", "imported.json", status=None)
        flow = json.loads((self.root / "imported.json").read_text())
        (self.root / "imported.json").unlink()
        return flow, messages

    def test_the_strategies_of_both_generations_run(self):
        self.registry.register("orders", ORDER, 5)
        bare = binary(datums(ORDER, PEN), {"schema.identifier": "5"})
        for reader, strategy, given, expected in [
                ({"schema-access-strategy": "confluent-encoded"}, "hwx-schema-ref-attributes", binary(pen(5)), bare),
                ({"schema-access-strategy": "hwx-schema-ref-attributes"}, "confluent-encoded", bare, binary(pen(5))),
                ({"schema-access-strategy": "schema-reference-reader", "schema-reference-reader": "id"},
                 "no-schema", binary(pen(5)), binary(datums(ORDER, PEN)))]:
            flow, messages = self.imported(reader, {"Schema Write Strategy": strategy, "schema-protocol-version": "1"})
            self.assertNotIn("error", messages)
            self.check(flow, [given], {"p.success": [expected]})

    def test_credentials_become_secret_parameters(self):
        flow, _ = self.imported({"schema-access-strategy": "confluent-encoded"}, {}, {
            "authentication-type": "BASIC", "username": "ann", "password": None, "request.header.X-Team": "sales",
            "request.header.Authorization": "hunter2", "request.header.X-Shop-Key": "hunter3"})
        properties = flow["services"]["registry"]["properties"]
        self.assertEqual((properties["Username"], properties["request.header.X-Team"]), ("ann", "sales"))
        self.assertRegex(properties["Password"], r"^#\{")
        self.assertNotIn("hunter", json.dumps(flow))

    def test_a_registry_that_the_strategy_does_not_use_is_left_out(self):
        flow, _ = self.imported({"schema-access-strategy": "schema-text-property"}, {})
        self.assertEqual(set(flow["services"]), {"reader", "writer"})
