"""An import writes no secret, and loses none."""

from exports import ImportTest, component, export, fed

CALL = {"autoTerminatedRelationships": ["Original", "Response", "Retry", "No Retry", "Failure"]}


class Withheld(ImportTest):
    def test_the_password_of_a_missing_type_becomes_a_parameter(self) -> None:
        described = component("p", "PutSFTP", propertyDescriptors={"Password": {"sensitive": True}})
        for processor in [described, component("p", "PutSFTP", {"Password": None, "Hostname": None})]:
            imported = self.imported(fed(processor))
            self.assertEqual(imported.properties("p"), {"Password": "#{p.password}"})
            self.assertIs(imported.flow["parameters"]["p.password"]["secret"], True)

    def test_a_sensitive_header_is_asked_for(self) -> None:
        for descriptor in [{"sensitive": True, "dynamic": True}, {"sensitive": True}]:
            descriptors = {"X-Tenant": descriptor, "Request Password": {"sensitive": True}}
            call = component("p", "InvokeHTTP", {"HTTP URL": "http://localhost/"}, **CALL)
            imported = self.imported(fed(call | {"propertyDescriptors": descriptors}))
            self.assertEqual(list(imported.flow["parameters"]), ["p.x-tenant"])
            self.assertIn("SLUICE_P_X_TENANT", imported.messages)

    def test_the_private_key_of_a_certificate_is_asked_for(self) -> None:
        pem = component("tls", "PEMEncodedSSLContextProvider",
                        {"Certificate Chain": "-----BEGIN", "Certificate Authorities Source": "SYSTEM"})
        call = component("p", "InvokeHTTP", {"HTTP URL": "https://localhost/", "SSL Context Service": "tls"}, **CALL)
        imported = self.imported(fed(call, pem))
        self.assertEqual(imported.properties("tls")["Private Key"], "#{tls.private-key}")
        self.assertEqual(imported.disabled(), set())

    def test_a_disabled_processor_needs_none(self) -> None:
        properties = {"HTTP URL": "http://localhost/", "Request Username": "me"}
        imported = self.valid(fed(component("p", "InvokeHTTP", properties, scheduledState="DISABLED", **CALL)))
        self.assertEqual(imported.properties("p")["Request Password"], "#{p.request-password}")


class InUrls(ImportTest):
    def test_become_secret_parameters(self) -> None:
        url = "http://me:hunter2@localhost/${path}?page=2&api_key=hunter3"
        imported = self.imported(fed(component("p", "InvokeHTTP", {"HTTP URL": url}, **CALL)))
        self.assertEqual(imported.properties("p")["HTTP URL"],
                         "http://me:#{p.http-url-secret}@localhost/${path}?page=2&api_key=#{p.http-url-secret-2}")
        self.assertEqual([parameter["secret"] for parameter in imported.flow["parameters"].values()], [True, True])
        self.assertNotIn("hunter", imported.text + imported.messages)
        given = ["--param", "p.http-url-secret=a", "--param", "p.http-url-secret-2=b"]
        self.assertEqual(self.sluice("validate", self.write("flow.json", imported.text), *given).returncode, 0)
        self.assertEqual(self.sluice("validate", "export").returncode, 0)

    def test_are_written_nowhere(self) -> None:
        contexts = [{"name": "context", "parameters": [{"name": "api", "value": "https://me:hunter1@localhost/"}]}]
        document = export(
            component("a", "UpdateAttribute", {"url": "ftp://me:hunter{2@localhost/", "b": "#{api} ${v}"}),
            component("b", "PutSQL", {"URL": "jdbc:sqlserver://localhost;user=me;password=hunter3"}),
            component("e", "UpdateAttribute", {"a": "jdbc:oracle:thin:me/hunter7@db", "b": "jdbc:odbc:PWD={hunter8}"}),
            component("f", "UpdateAttribute", {"a": "jdbc:mysql://me:a hunter9@db/a", "b": "JDBC:ODBC:PWD=hunter10",
                                               "c": "jdbc:mysql://db/a?password=[hunter11"}),
            component("c", "ExecuteProcess", {"Command": "curl", "Command Arguments": "-s http://me:hunter4@host"}),
            component("d", "UpdateAttribute", {"url": "${path:prepend('http://me:hunter5@localhost/')}"}),
            parameterContexts=contexts)
        document["flowContents"]["variables"] = {"v": "http://me:hunter6@localhost/"}
        imported = self.imported(document)
        self.assertNotIn("hunter", imported.text + imported.messages)

    def test_running_the_export_uses_them(self) -> None:
        properties = {"url": "ftp://me:one@localhost/", "inner": "${literal('http://me:two@localhost/')}",
                      "same": "${literal('ftp://me:one@localhost/'):length()}"}
        document = export(component("p", "UpdateAttribute", properties))
        self.expect(document, "", {"p.success": [{"attributes": {
            "url": "ftp://me:one@localhost/", "inner": "http://me:two@localhost/", "same": "23"}}]})

    def test_references_and_patterns_stay(self) -> None:
        properties = {"a": "http://${user}:${password}@localhost/?token=${token}", "b": "password=(.*)",
                      "c": "^https?://(.*):(.*)@", "d": "http://localhost:8080/a@b"}
        self.assertEqual(self.valid(export(component("p", "UpdateAttribute", properties))).properties("p"), properties)
