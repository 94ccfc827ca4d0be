"""The properties of the TCP and UDP types, as each generation of NiFi exports them."""

from exports import ImportTest, component, export, fed

ENDS = {"autoTerminatedRelationships": ["success", "failure"]}


class Sockets(ImportTest):
    def test_a_listeners_properties_keep_their_values_under_each_name(self) -> None:
        for version, given in (
                ("1.28.1", {"Max Number of TCP Connections": "4", "Message Delimiter": "|", "idle-timeout": "5 sec",
                            "pool-receive-buffers": "True", "max-receiving-threads": "8"}),
                ("2.9.0", {"Worker Threads": "4", "Batching Message Delimiter": "|", "Idle Connection Timeout": "5 sec",
                           "Pool Receive Buffers": "True"})):
            listener = component("p", "ListenTCP", {"Port": "5140", **given}, version,
                                 autoTerminatedRelationships=["success"])
            self.assertEqual(self.valid(export(listener)).properties("p"),
                             {"Port": 5140, "Max Number of Worker Threads": 4, "Batching Message Delimiter": "|",
                              "Idle Connection Timeout": "5 sec"})
        listener = component("p", "ListenUDP", {"Port": "5140", "Message Delimiter": "|"}, "1.28.1",
                             autoTerminatedRelationships=["success"])
        self.assertEqual(self.valid(export(listener)).properties("p"),
                         {"Port": 5140, "Batching Message Delimiter": "|"})

    def test_a_sender_keeps_only_what_its_strategy_uses(self) -> None:
        given = {"Port": "5140", "Outgoing Message Delimiter": "\\n", "Record Reader": "gone", "Record Writer": "gone"}
        self.assertEqual(self.valid(fed(component("p", "PutTCP", given, "2.3.0", **ENDS))).properties("p"),
                         {"Port": 5140, "Outgoing Message Delimiter": "\\n"})
