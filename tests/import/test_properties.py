"""A property means after an import what it meant to the release of NiFi that wrote it."""

from exports import ImportTest, component, converting, export, fed

# The type, what else it needs, NiFi's newest name, a value, and the name and value here.
NEWEST_NAMES = [
    ("CryptographicHashContent", {}, "Fail When Content Empty", True, "Fail if the content is empty"),
    ("ExecuteProcess", {"Command": "true"}, "MIME Type", "text/csv", "Output MIME Type"),
    ("ExtractText", {"a": "(a)"}, "Enable Named Groups", True, "Enable named group support"),
    ("LogMessage", {}, "Log Message", "hello", "Log message"),
    ("PutDistributedMapCache", {"Distributed Cache Service": "c"}, "Max Cache Size", "2 MB", "Max cache entry size"),
    ("TailFile", {"Files to Tail": "log"}, "Reread on NUL Encountered", True, "Reread when NUL encountered"),
]


class NewestNames(ImportTest):
    def test_become_the_names_here(self) -> None:
        for kind, needed, key, value, name in NEWEST_NAMES:
            with self.subTest(key):
                imported = self.valid(export(component("p", kind, needed | {key: value})))
                self.assertEqual(imported.properties("p")[name], value)

    def test_work_in_a_flow_file(self) -> None:
        flow = {"processors": {"p": {"type": "CryptographicHashContent",
                                     "properties": {"Fail When Content Empty": True}}}}
        self.expect(flow, "", {"p.failure": [{}]})
        flow["processors"]["p"]["properties"]["Fail if the content is empty"] = False
        self.assertIn("under two names", self.sluice("validate", self.write("flow.json", flow)).stderr)

    def test_values_are_renamed_too(self) -> None:
        registry = component("registry", "AvroSchemaRegistry", {"Validation Strategy": "NONE"})
        properties = {"Record Reader": "r", "Record Writer": "w", "Schema Registry": "registry",
                      "Schema Access Strategy": "schema-name-property", "Force Types From Reader Schema": "true"}
        check = component("p", "ValidateRecord", properties, autoTerminatedRelationships=["valid", "invalid"])
        imported = self.valid(fed(check, registry, component("r", "CSVReader"), component("w", "CSVRecordSetWriter")))
        self.assertEqual(imported.properties("registry"), {"Validate Field Names": False})
        self.assertEqual(imported.properties("p")["Schema Access Strategy"], "schema-name")
        self.assertIs(imported.properties("p")["Force Types From Reader's Schema"], True)

    def test_new_properties_are_known_at_their_defaults(self) -> None:
        writer = component("w", "JsonRecordSetWriter",
                           {"Serialized JSON Input Handling": "ENABLED", "Timestamp Representation": "AUTO"})
        for kind, properties in [("JsonTreeReader", {"Parsing Strategy": "STANDARD"}),
                                 ("AvroReader", {"Fast Reader Enabled": "true"})]:
            self.assertEqual(self.valid(converting(component("r", kind, properties), writer)).messages, "")


class Defaults(ImportTest):
    def test_the_comma_is_kept_whether_or_not_it_is_spelled_out(self) -> None:
        for properties in [{"Value Separator": ","}, {"Value Separator": None}, {}]:
            with self.subTest(properties):
                flow = self.valid(converting(component("r", "CSVReader", properties))).flow
                del flow["processors"]["make"], flow["connections"]
                self.expect(flow, "a;b\n1;2\n", {"p.failure": [{}]})
                self.expect(flow, "a;b,c\n1;2,3\n", {"p.success": [{"content": '[{"a;b":"1;2","c":3}]'}]})

    def test_only_those_that_have_an_effect_are_stated(self) -> None:
        for csv_format, stated in [("custom", {"Value Separator": ",", "Escape Character": "\\"}),
                                   ("rfc-4180", {"CSV Format": "rfc-4180", "Trim double quote": True})]:
            imported = self.valid(converting(component("r", "CSVReader", {"CSV Format": csv_format})))
            self.assertEqual((imported.properties("r"), imported.messages), (stated, ""))

    def test_an_unset_property_has_the_default_of_its_release(self) -> None:
        for version, stated in [("1.12.1", {"Evaluation Mode": "Entire text"}), ("1.13.0", {})]:
            replace = component("p", "ReplaceText", {"Evaluation Mode": None}, version)
            self.assertEqual(self.valid(fed(replace)).properties("p"), stated)

    def test_a_relationship_that_its_release_lacked_leads_where_those_flowfiles_went(self) -> None:
        run = component("p", "ExecuteStreamCommand", {"Command Path": "cat"}, "1.4.0",
                        autoTerminatedRelationships=["original"])
        document = fed(run)
        document["flowContents"]["funnels"] = [{"identifier": "f"}]
        document["flowContents"]["connections"].append(
            {"source": {"id": "p"}, "destination": {"id": "f"}, "selectedRelationships": ["output stream"]})
        self.assertEqual(self.valid(document).flow["connections"][1]["on"], ["nonzero status", "output stream"])

    def test_a_default_limit_is_lifted_with_a_note_and_a_chosen_one_stays(self) -> None:
        properties = {"a": "(a+)", "Maximum Buffer Size": "2 MB", "Maximum Capture Group Length": "1024"}
        extract = component("p", "ExtractText", properties, autoTerminatedRelationships=["matched", "unmatched"])
        imported = self.valid(fed(extract))
        self.assertEqual(imported.properties("p"), {"a": "(a+)", "Maximum Buffer Size": "2 MB"})
        self.assertIn('"Maximum Capture Group Length": NiFi\'s default of 1024 is left out', imported.messages)


class Cron(ImportTest):
    def cron(self, version: str, period: str, **more: object) -> str:
        source = component("p", "GenerateFlowFile", {}, version, schedulingStrategy="CRON_DRIVEN",
                           schedulingPeriod=period)
        return self.valid(export(source, **more)).flow["processors"]["p"]["cron"]

    def test_spring(self) -> None:
        for stated, written in [("0 0 9 13 * 5", "0 0 9 13 * FRI"), ("0 0 9 1-7 * MON", "0 0 9 1-7 * MON"),
                                ("0 0 9 ? * 1L,5#3", "0 0 9 ? * MONL,FRI#3"), ("0 */90 * * * ?", "0 */60 * * * ?")]:
            self.assertEqual(self.cron("2.3.0", stated), written)

    def test_quartz(self) -> None:
        for stated, written in [("0 0 9 ? * 2", "0 0 9 ? * 2"), ("0 0/0 9 ? JANUARY MONDAY", "0 0 9 ? JAN MON"),
                                ("0 0 9 ? * MON-FRI/2", "0 0 9 ? * MON-FRI"), ("0 0 9 1,15, * ?", "0 0 9 1,15 * ?")]:
            self.assertEqual(self.cron("1.28.1", stated), written)

    def test_a_parameter_is_replaced_only_if_it_would_mean_other_days(self) -> None:
        for value, written in [("0 0 9 ? * 1", "0 0 9 ? * MON"), ("0 0 9 * * ?", "#{when}")]:
            contexts = [{"name": "context", "parameters": [{"name": "when", "value": value}]}]
            self.assertEqual(self.cron("2.3.0", "#{when}", parameterContexts=contexts), written)
