"""What NiFi would not run is imported disabled, and the rest runs."""

import json

from exports import ImportTest, component, converting, export, fed


def with_states(make: str, tag: str) -> dict:
    return export(component("make", "GenerateFlowFile", scheduledState=make),
                  component("tag", "UpdateAttribute", scheduledState=tag), links=("make tag",))


class Stopped(ImportTest):
    def test_stays_stopped_beside_running_ones(self) -> None:
        for stopped in ["ENABLED", "STOPPED"]:
            imported = self.valid(with_states("RUNNING", stopped))
            self.assertEqual(imported.disabled(), {"tag"})
            self.assertIn('warning: processor "tag" was stopped while other processors ran', imported.messages)

    def test_all_run_if_none_was_running(self) -> None:
        self.assertEqual(self.valid(with_states("ENABLED", "ENABLED")).disabled(), set())
        self.assertEqual(self.valid(with_states("ENABLED", "DISABLED")).disabled(), {"tag"})

    def test_a_template_keeps_the_states_of_its_processors_and_ports(self) -> None:
        processors = "".join(f"""<processors><id>{name}</id><name>{name}</name><state>{state}</state>
            <type>org.apache.nifi.GenerateFlowFile</type></processors>
            <connections><source><id>{name}</id></source><destination><id>out</id></destination>
            <selectedRelationships>success</selectedRelationships></connections>"""
                             for name, state in [("on", "RUNNING"), ("off", "STOPPED")])
        port = "<outputPorts><id>out</id><name>out</name><state>STOPPED</state></outputPorts>"
        imported = self.valid(f"<template><snippet>{processors}{port}</snippet></template>")
        self.assertEqual(imported.disabled(), {"off"})
        self.assertIs(imported.flow["outputs"]["out"]["disabled"], True)

    def test_a_running_stateless_group_runs_its_processors(self) -> None:
        document = with_states("RUNNING", "RUNNING")
        inner = with_states("ENABLED", "ENABLED")["flowContents"]
        document["flowContents"]["processGroups"] = [
            inner | {"name": "g", "executionEngine": "STATELESS", "scheduledState": "RUNNING"}]
        self.assertNotIn('"disabled"', self.valid(document).text)

    def test_a_disabled_service_counts_only_where_processors_ran(self) -> None:
        document = converting(component("r", "CSVReader", scheduledState="DISABLED"))
        self.assertEqual(self.valid(document).disabled(), set())
        for processor in document["flowContents"]["processors"]:
            processor["scheduledState"] = "RUNNING"
        imported = self.valid(document)
        self.assertEqual(imported.disabled(), {"p"})
        self.assertIn('service "r" was not enabled', imported.messages)


class Unfinished(ImportTest):
    def test_is_disabled_with_one_warning_that_gives_the_reason(self) -> None:
        splits = {"autoTerminatedRelationships": ["splits", "original", "failure"]}
        answers = {"autoTerminatedRelationships": ["Original", "Response", "Failure", "No Retry"]}
        for reason, document in [
            ('"success" leads nowhere', fed(component("p", "UpdateAttribute", autoTerminatedRelationships=[]))),
            ('"Retry" leads nowhere', fed(component("p", "InvokeHTTP", {"HTTP URL": "http://localhost/"}, **answers))),
            ('"Directory": it is required', fed(component("p", "PutFile", {"Directory": None}))),
            ("it is required to move files", fed(component(
                "p", "FetchFile", {"Completion Strategy": "Move File"},
                autoTerminatedRelationships=["success", "not.found", "permission.denied"]))),
            ("not a whole number", fed(component("p", "SplitText", {"Line Split Count": "many"}, **splits))),
            ('"Grouping Regular Expression"', fed(component(
                "p", "RouteText", {"Matching Strategy": "Contains", "a": "a", "Grouping Regular Expression": "("},
                autoTerminatedRelationships=["a", "original", "unmatched"]))),
            ("it has no input", export(component("make", "GenerateFlowFile"), component("p", "UpdateAttribute"))),
        ]:
            with self.subTest(reason):
                imported = self.valid(document)
                self.assertEqual(imported.disabled(), {"p"})
                self.assertRegex(imported.messages, f'^.*warning: processor "p" is imported disabled.*{reason}.*\n$')

    def test_a_loose_failure_only_gets_a_warning(self) -> None:
        put = component("p", "PutFile", {"Directory": "d"}, autoTerminatedRelationships=["success"])
        imported = self.valid(fed(put))
        self.assertEqual(imported.disabled(), set())
        self.assertIn('"failure" leads nowhere, so flowfiles that take it become dead letters', imported.messages)

    def test_an_unfinished_service_disables_its_users(self) -> None:
        imported = self.valid(converting(component("r", "CSVReader", {"Schema Access Strategy": "schema-name"})))
        self.assertEqual(imported.disabled(), {"p"})
        self.assertIn('service "r", property "Schema Registry"', imported.messages)

    def test_a_deleted_service_disables_its_users(self) -> None:
        document = converting(component("r", "CSVReader"))["flowContents"]
        document["controllerServices"] = document["controllerServices"][1:]
        self.assertEqual(self.valid({"rootGroup": document}).disabled(), {"p"})

    def test_more_of_them_than_are_ever_listed(self) -> None:
        names = [f"p{number}" for number in range(300)]
        document = export(component("make", "GenerateFlowFile"), *[component(name, "PutFile") for name in names])
        self.assertEqual(self.valid(document).disabled(), set(names))

    def test_what_sluice_lacks_stays_an_error(self) -> None:
        imported = self.imported(fed(component("p", "JoltTransformJSON", {"Jolt Transform": "jolt-transform-custom"})))
        self.assertEqual((imported.code, imported.disabled()), (1, set()))

    def test_enabling_it_brings_the_error_back(self) -> None:
        for state in ["ENABLED", "DISABLED"]:
            loose = component("p", "UpdateAttribute", autoTerminatedRelationships=[], scheduledState=state)
            flow = self.valid(fed(loose)).flow
            del flow["processors"]["p"]["disabled"]
            self.assertRegex(self.sluice("validate", self.write("flow.json", flow)).stderr, "error: .* leads nowhere")

    def test_the_rest_runs_and_its_queue_keeps_the_flowfiles(self) -> None:
        (self.directory / "in").mkdir()
        self.write("in/a.txt", "a")
        document = export(component("get", "GetFile", {"Input Directory": "in"}),
                          component("put", "PutFile", {"Directory": "out"}), component("later", "PutFile"),
                          links=("get put", "get later"))
        self.sluice("run", self.write("export", document), "--once")
        self.assertEqual([path.name for path in self.directory.glob("out/*")], ["a.txt"])
        document["flowContents"]["processors"][2]["properties"] = {"Directory": "later"}
        self.assertEqual(self.sluice("run", self.write("export", document), "--once").returncode, 0)
        self.assertEqual((self.directory / "later/a.txt").read_text(), "a")

    def test_a_service_that_a_running_processor_needs_too_is_checked_in_full(self) -> None:
        convert = {"type": "ConvertRecord", "terminate": "success",
                   "properties": {"Record Reader": "r", "Record Writer": "w"}}
        flow = {"services": {"r": {"type": "CSVReader", "properties": {"Trim Fields": "maybe"}},
                             "w": {"type": "CSVRecordSetWriter"}},
                "processors": {"off": convert | {"disabled": True}}}
        self.assertTrue(json.loads(self.sluice("validate", "--json", self.write("flow.json", flow)).stdout)["valid"])
        flow["processors"]["on"] = convert
        self.assertIn('error: service "r"', self.sluice("validate", self.write("flow.json", flow)).stderr)
