"""The script types' properties, as each generation of NiFi exports them. An import starts no worker."""

from exports import ImportTest, component, fed


class Scripts(ImportTest):
    def test_the_language_has_either_key(self) -> None:
        for key in ("Script Engine", "Script Language"):
            for language in ("python", "ECMAScript"):
                given = {key: language, "Script Body": "'${a}'", "Script File": None, "limit": "${n}"}
                imported = self.imported(fed(component("p", "ExecuteScript", given, "1.9.2")))
                self.assertEqual((imported.code, imported.properties("p")),
                                 (0, {"Script Engine": language, "Script Body": "'${a}'", "limit": "${n}"}))

    def test_a_language_without_an_engine_is_refused(self) -> None:
        for language in ("lua", "ruby", "Clojure"):
            given = {"Script Engine": language, "Script Body": "1"}
            imported = self.imported(fed(component("p", "ExecuteScript", given, "1.21.0")))
            self.assertEqual(imported.code, 1)
            self.assertRegex(imported.messages, f"Script Engine.*{language}.*not an allowed value.*Groovy")

    def test_execute_groovy_script_keeps_its_settings_and_services(self) -> None:
        for keys in (("groovyx-script-body", "groovyx-failure-strategy", "groovyx-additional-classpath"),
                     ("Script Body", "Failure Strategy", "Additional Classpath")):
            given = dict(zip(keys, ("1", "transfer to failure", "lib/*.jar"))) | {"RecordReader.csv": "id-1"}
            reader = component("reader", "CSVReader", identifier="id-1")
            imported = self.imported(fed(component("p", "ExecuteGroovyScript", given), reader))
            self.assertEqual(imported.properties("p"),
                             {"Script Body": "1", "Failure strategy": "transfer to failure",
                              "Additional classpath": "lib/*.jar", "RecordReader.csv": "reader"})
            self.assertEqual(list(imported.flow["services"]), ["reader"])

    def test_invoke_scripted_processor_keeps_what_its_script_declares_and_is_not_run(self) -> None:
        given = {"Script Body": "new File('ran').createNewFile()", "greeting": "hi"}
        processor = component("p", "InvokeScriptedProcessor", given | {"unset": None},
                              propertyDescriptors={"greeting": {"name": "greeting", "dynamic": False}},
                              autoTerminatedRelationships=["greeted"])
        imported = self.imported(fed(processor))
        self.assertEqual((imported.code, imported.properties("p")), (0, given))
        self.assertEqual(imported.flow["processors"]["p"]["terminate"], ["greeted"])
        self.assertFalse((self.directory / "ran").exists())
