"""The syslog types' properties, as each generation of NiFi exports them."""

from exports import ImportTest, component, converting, export, fed

ENDS = {"autoTerminatedRelationships": ["success", "failure", "invalid"]}


class Syslog(ImportTest):
    def test_a_listener_keeps_the_port_of_its_protocol(self) -> None:
        for version, given, expected in (
                ("1.28.1", {"Protocol": "TCP", "Port": "5514", "socket-keep-alive": "false"},
                 {"Protocol": "TCP", "Port": 5514, "Socket Keep Alive": False}),
                ("2.9.0", {"Protocol": "TCP", "TCP Port": "5514", "UDP Port": "5515", "Worker Threads": "2"},
                 {"Protocol": "TCP", "TCP Port": 5514}),
                ("1.28.1", {"Protocol": "UDP", "Port": "5514", "socket-keep-alive": "false"}, {"Port": 5514}),
                ("2.9.0", {"Protocol": "UDP", "TCP Port": "5514", "UDP Port": "5515"}, {"UDP Port": 5515})):
            listener = component("p", "ListenSyslog", given, version, autoTerminatedRelationships=["success"])
            self.assertEqual(self.valid(export(listener)).properties("p"), expected)

    def test_the_first_senders_buffer_is_left_out(self) -> None:
        given = {"Port": "5514", "Message Priority": "13", "Message Body": "text", "Send Buffer Size": "2048 B"}
        properties = self.valid(fed(component("p", "PutSyslog", given, "0.4.0", **ENDS))).properties("p")
        self.assertEqual(sorted(properties), ["Message Body", "Message Priority", "Port"])

    def test_structured_data_keeps_its_escapes_as_in_nifi(self) -> None:
        parser = component("p", "ParseSyslog5424", {"nil_policy": "DASH", "include_policy": "false"}, "1.28.1")
        self.assertEqual(self.valid(fed(parser)).properties("p"),
                         {"NIL Policy": "DASH", "Include Message Body in Attributes": False, "Keep Escapes": True})
        for key in ("syslog-5424-reader-raw-message", "Raw Message"):
            flow = self.valid(converting(component("reader", "Syslog5424Reader", {key: "true"}))).flow
            self.assertEqual(flow["services"]["reader"]["properties"], {"Raw message": True, "Keep Escapes": True})
