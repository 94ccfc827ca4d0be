"""NiFi 1's converters and extractors become types that give the same results."""

import base64
import json
import sys
from pathlib import Path

from exports import ImportTest, component, converting, export

sys.path.append(str(Path(__file__).parent.parent / "record_formats"))
from workbooks import parts, sheet, styled, zipped  # noqa: E402

SCHEMA = json.dumps({"type": "record", "name": "r",
                     "fields": [{"name": "id", "type": "long"}, {"name": "name", "type": "string"}]})


def old_flow(kind, properties, *relationships):
    """Each relationship leads to a processor of its name, which turns any Avro into JSON."""
    document = export(component("make", "GenerateFlowFile"),
                      component("p", kind, properties, "1.9.2", autoTerminatedRelationships=[]),
                      *(component(name, "ConvertAvroToJSON" if kind.endswith("ToAvro") and name == "success"
                                  else "UpdateAttribute") for name in relationships), links=("make p",))
    document["flowContents"]["connections"] += [
        {"source": {"id": "p"}, "destination": {"id": name}, "selectedRelationships": [name]} for name in relationships]
    return document


class Converters(ImportTest):
    def run_old(self, kind, properties, content, expected, filename="in.txt"):
        """`expected` has the flowfiles of each old relationship."""
        flow = self.valid(old_flow(kind, properties, *expected)).flow
        given = {"to": "p", "attributes": {"filename": filename}, "content_base64": base64.b64encode(content).decode()}
        ends = {f"{name} unwrap" if f"{name} unwrap" in flow["processors"] else name: files
                for name, files in expected.items()}
        test = {"name": kind, "flow": flow, "inputs": [given],
                "expect": {f"{name}.success": files for name, files in ends.items()}}
        result = self.sluice("test", self.write("test.json", {"tests": [test]}))
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def refused(self, kind, properties, key):
        imported = self.imported(old_flow(kind, properties, "success"))
        self.assertNotEqual(imported.code, 0)
        self.assertIn(f'property "{key}": it cannot be carried over', imported.messages)

    def test_excel_becomes_a_csv_file_for_each_sheet(self):
        content = zipped(parts({"one": sheet(["Title"], ["id", "day"], [1, styled(1, 45351)]), "other": sheet(["x"]),
                                "two": sheet(["Title"], ["a"])}, formats=(14,)))
        for skipped in ("1", "${literal(3):minus(2)}"):
            settings = {"extract-sheets": "one,two", "excel-extract-first-row": skipped, "CSV Format": "custom",
                        "excel-format-values": "false", "Value Separator": ";", "Include Header Line": "true",
                        "Escape Character": "\\", "Quote Mode": "NONE", "Record Separator": "\\n"}
            attributes = {"filename": "in_one.csv", "sheetname": "one", "numrows": "2", "sourcefilename": "in.xlsx",
                          "mime.type": "text/csv"}
            self.run_old("ConvertExcelToCSVProcessor", settings, content, {
                "success": [{"content": "id;day\n1;2024-02-29\n", "attributes": attributes}, {"content": "a\n"}],
                "original": [{"attributes": {"filename": "in.xlsx"}}], "failure": []}, "in.xlsx")

    def test_columns_to_skip(self):
        key = "excel-extract-column-to-skip"
        self.run_old("ConvertExcelToCSVProcessor", {key: "2,4"}, zipped(parts({"s": sheet(list("abcd"), [1, 2, 3])})),
                     {"success": [{"content": "a,c\n1,3\n"}], "original": [{}], "failure": []})
        self.refused("ConvertExcelToCSVProcessor", {key: "${columns}"}, key)

    def test_an_excel_reader_is_refused_only_if_it_needs_a_password(self):
        given = {"schema-access-strategy": "Use Starting Row", "Starting Row": "1", "Password": None}
        reader = component("reader", "ExcelReader", given | {"Protection Type": "UNPROTECTED"}, "1.28.1")
        self.assertEqual(self.valid(converting(reader)).properties("reader"), {"Starting Row": 1})
        reader["properties"]["Protection Type"] = "PASSWORD"
        self.assertIn("a workbook with a password cannot be read", self.imported(converting(reader)).messages)

    def test_records_that_fit_become_avro_and_the_others_are_incompatible(self):
        good = [{"content": '[{"id":1,"name":"a"},{"id":3,"name":"c"}]'}]
        self.run_old("ConvertJSONToAvro", {"Record schema": SCHEMA, "Hadoop configuration files": None},
                     b'{"id":1,"name":"a"}\n{"id":"x","name":"b"}\n{"id":3,"name":"c","more":1}',
                     {"success": good, "incompatible": [{"content": '{"id":"x","name":"b"}'}], "failure": []})
        settings = {"Record schema": SCHEMA, "CSV charset": "utf8", "CSV delimiter": "|", "Lines to skip": "1",
                    "Use CSV header line": "false", "kite-compression-type": "DEFLATE"}
        self.run_old("ConvertCSVToAvro", settings, b"title\n1|a\nx|b\n3|c\n",
                     {"success": good, "incompatible": [{"content": "x|b\n"}], "failure": []})
        self.refused("ConvertJSONToAvro", {"Record schema": "file:/etc/user.avsc"}, "Record schema")

    def test_an_inferred_schema_goes_to_an_attribute_or_the_content(self):
        schema = ('{"type":"record","name":"person","namespace":"org.apache.nifi",'
                  '"fields":[{"name":"id","type":["int","null"]}]}')
        for kind, content, destination in (("csv", "id\n1\n", "attribute"), ("json", '{"id":1}', "content")):
            settings = {"Input Content Type": kind, "Schema Output Destination": f"flowfile-{destination}",
                        "Avro Record Name": "person", "Pretty Avro Output": "true",
                        "Number Of Records To Analyze": "10"}
            self.run_old("InferAvroSchema", settings, content.encode(), {
                "success": [{"content": schema if destination == "content" else content,
                             "attributes": {"inferred.avro.schema": schema, "filename": "in.txt.avro"}}],
                "original": [{"content": content, "attributes": {"filename": "in.txt"}}],
                "unsupported content": [], "failure": []})
        self.refused("InferAvroSchema", {"Input Content Type": "use mime.type value"}, "Input Content Type")

    def test_transform_json(self):
        settings = {"jolt-transform": "jolt-transform-shift", "jolt-spec": '{"a": "b"}'}
        self.run_old("TransformJSON", settings, b'{"a":1}', {"success": [{"content": '{"b":1}'}], "failure": []})

    def test_evaluate_regular_expression(self):
        settings = {"Enable Case-insensitive Matching": "true", "port": r"port (\d+)"}
        self.run_old("EvaluateRegularExpression", settings, b"PORT 80",
                     {"matched": [{"attributes": {"port": "80"}}], "unmatched": []})
