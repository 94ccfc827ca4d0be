"""Records between the engine and the JVM worker, where a flow test cannot show it: sizes, counters and restarts."""

import unittest

from script_flows import ScriptTest, code, flow_around, groovy, needs_jvm

SERVICES = {"csv": {"type": "CSVReader"}, "rows": {"type": "CSVRecordSetWriter"}}


def scripted(kind, body, **keys):
    return {"type": f"Scripted{kind}Record", **keys,
            "properties": {"Record Reader": "csv", "Record Writer": "rows", "Script Body": code(body)}}


@needs_jvm
class Records(ScriptTest):
    def assert_same(self, text, expected):
        self.assertTrue(text == expected, f"{len(text)} characters differ from the {len(expected)} expected")

    def test_content_larger_than_the_workers_memory_gains_a_column_from_its_last_record(self):
        rows = [f"{number},{'x' * 1000}" for number in range(120_000)]
        transform = scripted("Transform", """
            if (recordIndex == 119999) record.setValue('last', true)
            recordIndex == 0 ? null : record""")
        flow = flow_around(transform, {"memory": "96 MB"}, services=SERVICES)
        self.run_once(flow, {"a": "\n".join(["n,text", *rows])})
        self.assert_same(self.written()["a"], "n,text,last\n" + ",\n".join(rows[1:]) + ",true\n")
        self.assertEqual(self.counters(), {"Records Transformed": 119_999, "Records Dropped": 1})

    def test_many_partitions_share_the_workers_memory_and_too_many_are_refused(self):
        rows = [f"{number % 2000},{number},{'x' * 1000}" for number in range(120_000)]
        flow = flow_around(scripted("Partition", "record.getValue('key')", terminate=["original"]), {"memory": "96 MB"},
                           services=SERVICES)
        flow["processors"]["name"] = {"type": "UpdateAttribute", "properties": {"filename": "${partition}"}}
        flow["connections"][1:] = [{"from": "script", "on": "success", "to": "name"},
                                   {"from": "name", "on": "success", "to": "write"}]
        files = {"a": "\n".join(["key,n,text", *rows]), "b": "\n".join(["key", *map(str, range(10_001))])}
        log = self.run_once(flow, files, status=None)
        self.assertIn("the script gives more than 10000 different values", log)
        written = self.written()
        self.assertEqual(len(written), 2000)
        for key in range(2000):
            self.assert_same(written[str(key)], "\n".join(["key,n,text", *rows[key::2000], ""]))

    def test_a_writer_lasts_from_one_run_to_the_next(self):
        collect = groovy("""
            import org.apache.nifi.serialization.*
            def file = session.get()
            if (!file) return
            session.read(file, { input ->
              def reader = readers.asControllerService(RecordReaderFactory).createRecordReader([:], input, -1, log)
              if (!binding.hasVariable('writer')) {
                bytes = new ByteArrayOutputStream()
                def factory = writers.asControllerService(RecordSetWriterFactory)
                writer = factory.createWriter(log, reader.schema, bytes, [:])
                writer.beginRecordSet()
              }
              for (def record; (record = reader.nextRecord()) != null;) count = writer.write(record).recordCount
              writer.flush()
            } as InputStreamCallback)
            if (count < 3) {
              session.remove(file)
              session.commit()  // That ends the run.
              return
            }
            writer.finishRecordSet()
            file = session.write(file, { it.write(bytes.toByteArray()) } as OutputStreamCallback)
            session.transfer(file, REL_SUCCESS)""", {"readers": "csv", "writers": "rows"})
        self.run_once(flow_around(collect, services=SERVICES), {name: "n\n7\n" for name in "abc"})
        self.assertEqual(list(self.written().values()), ["n\n7\n7\n7\n"])


if __name__ == "__main__":
    unittest.main()
