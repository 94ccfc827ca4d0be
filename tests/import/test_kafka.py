"""Each generation of NiFi's Kafka processors becomes ConsumeKafka or PublishKafka, with a connection service."""

from exports import ImportTest, component, export, fed

PUBSUB = "org.apache.nifi.processors.kafka.pubsub."
SERVICE = "Kafka connection"
CONNECTED = {"Kafka Connection Service": SERVICE}
BROKERS = {"Bootstrap Servers": "broker.invalid:9092"}
RECORDS = {"record-reader": "reader", "record-writer": "writer"}
RECORD_SERVICES = (component("reader", "JsonTreeReader"), component("writer", "JsonRecordSetWriter"))
SASL = {"security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN"}
LOGIN = 'org.apache.kafka.common.security.plain.PlainLoginModule required username="{}" password="{}";'


def old(kind, properties, version="1.28.1", name="p", **more):
    given = {"bootstrap.servers": "broker.invalid:9092", "topic": "orders", "kerberos-user-service": None}
    if kind.startswith("Consume"):
        given["group.id"] = "billing"
    more.setdefault("autoTerminatedRelationships", ["success", "failure"] + ["parse.failure"] * ("Record" in kind))
    return component(name, kind, given | properties, version, **more) | {"type": PUBSUB + kind}


def context(**values):
    return [{"name": "context", "parameters": [{"name": name, "value": it} for name, it in values.items()]}]


class KafkaImportTest(ImportTest):
    def setUp(self):
        super().setUp()
        if self.sluice("describe", "ConsumeKafka").returncode != 0:
            self.skipTest("the module kafka was left out of the build")


class Consumers(KafkaImportTest):
    BASE = CONNECTED | {"Topics": "orders", "Group ID": "billing"}

    def test_each_generation(self):
        for kind, version in [("ConsumeKafka", "1.1.0"), ("ConsumeKafka_0_10", "1.2.0"), ("ConsumeKafka_0_11", "1.5.0"),
                              ("ConsumeKafka_1_0", "1.7.1"), ("ConsumeKafka_2_0", "1.9.2"),
                              ("ConsumeKafka_2_6", "2.0.0-M4"), ("ConsumeKafka2CDP", "1.0.0.2"),
                              ("ConsumeKafka3CDP", "1.0.0.2")]:
            with self.subTest(kind):
                given = {"auto.offset.reset": "earliest", "max.poll.records": "50", "message-demarcator": "\\n",
                         "max-uncommit-offset-wait": "1 secs", "session.timeout.ms": "20000"}
                imported = self.valid(export(old(kind, given, version)))
                self.assertEqual(imported.flow["processors"]["p"]["type"], "ConsumeKafka")
                self.assertEqual(imported.disabled(), set())
                self.assertEqual(imported.properties("p"), self.BASE | {
                    "Auto Offset Reset": "earliest", "Processing Strategy": "DEMARCATOR", "Message Demarcator": "\\n"})
                self.assertEqual(imported.properties(SERVICE),
                                 BROKERS | {"Max Poll Records": 50, "session.timeout.ms": "20000"})

    def test_each_generation_with_records(self):
        for suffix in ["Record_0_10", "Record_0_11", "Record_1_0", "Record_2_0", "Record_2_6", "2RecordCDP",
                       "3RecordCDP"]:
            with self.subTest(suffix):
                given = RECORDS | {"output-strategy": "USE_WRAPPER", "key-format": "string",
                                   "honor-transactions": "false", "topic_type": "pattern"}
                document = export(old("ConsumeKafka" + suffix, given, autoTerminatedRelationships=["success"]),
                                  component("log", "LogAttribute"), services=RECORD_SERVICES, links=("p log",))
                document["flowContents"]["connections"][0]["selectedRelationships"] = ["parse.failure"]
                imported = self.valid(document)
                self.assertEqual(imported.properties("p"), self.BASE | {
                    "Processing Strategy": "RECORD", "Record Reader": "reader", "Record Writer": "writer",
                    "Output Strategy": "USE_WRAPPER", "Key Format": "string", "Topic Format": "pattern"})
                self.assertEqual(imported.properties(SERVICE)["Transaction Isolation Level"], "read_uncommitted")
                self.assertEqual(imported.flow["connections"], [{"from": "p", "on": "parse failure", "to": "log"}])

    def test_nifi_2_keeps_its_own_service_and_runs_without_parse_failure(self):
        service = component(SERVICE, "Kafka3ConnectionService", {"bootstrap.servers": "broker.invalid:9092"})
        consumer = component("p", "ConsumeKafka", self.BASE) | {"type": "org.apache.nifi.kafka.processors.ConsumeKafka"}
        imported = self.valid(export(consumer, services=(service,)))
        self.assertEqual(imported.properties("p"), self.BASE)
        self.assertEqual(imported.disabled(), set())
        self.assertNotIn("parse failure", imported.flow["processors"]["p"]["terminate"])

    def test_get_kafka_asks_for_its_brokers(self):
        given = {"ZooKeeper Connection String": "zookeeper.invalid:2181", "Topic Name": "orders", "Batch Size": "20",
                 "Message Demarcator": "\\r\\n", "Auto Offset Reset": "smallest", "consumer.timeout.ms": "5"}
        imported = self.imported(export(component("p", "GetKafka", given, "0.7.4")))
        self.assertEqual(imported.code, 1)
        self.assertIn("found its brokers through ZooKeeper", imported.messages)
        self.assertIn('"consumer.timeout.ms" is left out', imported.messages)
        self.assertEqual(imported.properties("p"), self.BASE | {
            "Group ID": "p", "Auto Offset Reset": "earliest", "Processing Strategy": "DEMARCATOR",
            "Message Demarcator": "\r\n"})
        self.assertEqual(imported.properties(SERVICE)["Max Poll Records"], 20)
        again = self.sluice("validate", self.write("flow.json", imported.text), "--param",
                            "kafka-connection.bootstrap-servers=broker.invalid:9092")
        self.assertEqual(again.returncode, 0, again.stderr)

    def test_attributes_that_the_flow_reads_are_kept_or_warned_of(self):
        reader = component("next", "UpdateAttribute", {"a": "${kafka.consumer.id} ${kafka.leader.epoch}"})
        imported = self.valid(export(old("ConsumeKafka_2_6", {}), reader, links=("p next",)))
        self.assertEqual(imported.properties("p attributes"), {"kafka.consumer.id": "billing"})
        self.assertIn("kafka.leader.epoch, which ConsumeKafka does not write", imported.messages)

    def test_assigned_partitions_are_refused_unless_it_is_disabled(self):
        for state, code in [("ENABLED", 1), ("DISABLED", 0)]:
            imported = self.imported(export(old("ConsumeKafka_2_6", {"partitions.a": "0,1"}, scheduledState=state)))
            self.assertEqual(imported.code, code, imported.messages)
            self.assertIn('"partitions.a": it cannot be carried over; the consumer group assigns', imported.messages)


class Publishers(KafkaImportTest):
    BASE = CONNECTED | {"Topic Name": "orders"}

    def test_a_default_that_loses_messages_is_replaced_and_a_choice_is_kept(self):
        off = {"Transactions Enabled": False}
        for kind, version, given, expected in [
                ("PublishKafka", "1.2.0", {"acks": "0"}, {}),
                ("PublishKafka_0_10", "1.2.0", {"acks": "1"}, off | {"Delivery Guarantee": "1"}),
                ("PublishKafka_0_11", "1.5.0", {"acks": "all", "use-transactions": "true"}, {}),
                ("PublishKafka_1_0", "1.28.1", {"acks": "0", "use-transactions": "false"}, off),
                ("PublishKafka_2_0", "1.15.3", {"acks": "0", "use-transactions": "false"}, off),
                ("PublishKafka_2_6", "1.16.0", {"acks": "0", "use-transactions": "false"},
                 off | {"Delivery Guarantee": "0"}),
                ("PublishKafka2CDP", "1.0.0.2", {"transactional-id-prefix": "a-"}, {"Transactional ID Prefix": "a-"}),
                ("PublishKafka3CDP", "1.0.0.2", {"Failure Strategy": "Rollback"}, {"Failure Strategy": "Rollback"})]:
            with self.subTest(kind):
                imported = self.valid(fed(old(kind, given, version)))
                self.assertEqual(imported.flow["processors"]["p"]["type"], "PublishKafka")
                self.assertEqual(imported.properties("p"), self.BASE | expected)
                is_replaced = given.get("acks") == "0" and "Delivery Guarantee" not in expected
                self.assertEqual("can lose messages" in imported.messages, is_replaced)

    def test_records_get_only_the_key_that_they_had(self):
        wrapper = {"publish-strategy": "USE_WRAPPER", "Record Metadata Strategy": "Metadata From Record"}
        no_key = {"Kafka Key Attribute Encoding": "do-not-add"}
        for suffix, given, expected in [
                ("Record_0_10", {}, no_key), ("Record_0_11", {}, no_key), ("Record_1_0", {}, no_key),
                ("Record_2_0", {"message-key-field": "id"}, {"Message Key Field": "id", "Record Key Writer": "writer"}),
                ("Record_2_6", wrapper, {"Publish Strategy": "USE_WRAPPER", "Record Metadata Strategy": "FROM_RECORD"}),
                ("2RecordCDP", {"Record Metadata Strategy": "Use Configured Values"}, no_key),
                ("3RecordCDP", {}, no_key)]:
            with self.subTest(suffix):
                imported = self.valid(fed(old("PublishKafka" + suffix, RECORDS | given), *RECORD_SERVICES))
                self.assertEqual(imported.properties("p"),
                                 self.BASE | {"Record Reader": "reader", "Record Writer": "writer"} | expected)

    def test_partitioners(self):
        for name, kept in [("RoundRobinPartitioner", {}), ("ExpressionLanguagePartitioner", {"Partition": "${a}"})]:
            given = {"partitioner.class": f"{PUBSUB}Partitioners${name}", "partition": "${a}"}
            self.assertEqual(self.valid(fed(old("PublishKafka_2_6", given))).properties("p"),
                             self.BASE | kept | {"Partitioner Class": f"{PUBSUB}Partitioners.{name}"})
        for name, advice in [(PUBSUB + "Partitioners$RecordPathPartitioner", "PartitionRecord"), ("a.B", "classes")]:
            imported = self.imported(fed(old("PublishKafka_2_6", {"partitioner.class": name})))
            self.assertEqual(imported.code, 1)
            self.assertRegex(imported.messages, f'"partitioner.class": it cannot be carried over.*{advice}')

    def test_put_kafka(self):
        given = {"Known Brokers": "broker.invalid:9092", "Topic Name": "orders", "Delivery Guarantee": "0",
                 "Message Delimiter": "\\n", "Partition Strategy": "Round Robin", "Max Buffer Size": "9 MB",
                 "Async Batch Size": "200", "Compression Codec": "gzip", "Client Name": "shop"}
        for version, demarcator in [("0.5.1", "\n"), ("1.9.2", "\\n")]:
            imported = self.valid(fed(component("p", "PutKafka", given, version)))
            self.assertEqual(imported.properties("p"), self.BASE | {
                "Message Demarcator": demarcator, "Compression Type": "gzip",
                "Kafka Key Attribute Encoding": "do-not-add"})
            self.assertEqual(imported.properties(SERVICE), BROKERS | {"client.id": "shop"})
            self.assertIn('"Max Buffer Size" is left out', imported.messages)
            self.assertNotIn("Async Batch Size", imported.messages)
        numbered = self.imported(fed(component("p", "PutKafka", given | {"Partition": "3"}, "1.9.2")))
        self.assertEqual(numbered.code, 1)
        self.assertIn("metadata.partition", numbered.messages)


class Connections(KafkaImportTest):
    def test_equal_settings_share_a_service(self):
        imported = self.valid(export(old("ConsumeKafka_2_6", {"max.poll.records": "10000"}, name="a"),
                                     old("PublishKafka_2_6", {"max.block.ms": "5000 ms"}, name="b"),
                                     old("PublishKafka_2_6", {"max.block.ms": "7000"}, name="c"), links=("a b", "a c")))
        self.assertEqual([imported.properties(it)["Kafka Connection Service"] for it in "abc"],
                         [SERVICE, SERVICE, SERVICE + " 2"])
        self.assertEqual(imported.properties(SERVICE + " 2")["Max Metadata Wait Time"], "7000 ms")

    def test_logins_that_the_export_hides_are_not_shared(self):
        consumers = [old("ConsumeKafka_1_0", SASL | {"sasl.jaas.config": None}, name=name) for name in "ab"]
        parameters = self.imported(export(*consumers)).flow["parameters"]
        self.assertEqual({name: it["secret"] for name, it in parameters.items()},
                         {"kafka-connection.sasl-jaas-config": True, "kafka-connection-2.sasl-jaas-config": True})

    def test_no_secret_is_written(self):
        for given, secret in [({"sasl.username": "me", "sasl.password": "hunter2"}, "SASL Password"),
                              ({"sasl.username": "me"}, "SASL Password"),
                              ({"sasl.jaas.config": LOGIN.format("me", "hunter2")}, "sasl.jaas.config"),
                              ({"sasl.jaas.config": LOGIN.format("#{user}", "hunter2")}, "SASL Password"),
                              ({"sasl.jaas.config": "#{user} hunter2"}, "sasl.jaas.config"),
                              ({"sasl.username": "me", "ssl.key.password": "hunter2", "a.b": "hunter3"},
                               "SASL Password")]:
            with self.subTest(given):
                document = export(old("ConsumeKafka_2_6", SASL | given), parameterContexts=context(user="me"))
                imported = self.imported(document)
                self.assertNotIn("hunter", imported.text + imported.messages)
                self.assertIs(imported.flow["parameters"][imported.properties(SERVICE)[secret][2:-1]]["secret"], True)
        self.assertRegex(imported.messages, '"ssl.key.password": it cannot be carried over.*SSL Context Service')

    def test_parameters_and_variables_keep_working(self):
        given = {"bootstrap.servers": "#{brokers}", "group.id": "${team}-1", "message-demarcator": "${mark}",
                 "honor-transactions": "#{honors}"}
        document = export(old("ConsumeKafka_2_6", given),
                          parameterContexts=context(brokers="broker.invalid:9092", honors="false"))
        document["flowContents"]["variables"] = {"team": "billing", "mark": ";"}
        imported = self.valid(document)
        self.assertEqual(imported.properties(SERVICE),
                         {"Bootstrap Servers": "#{brokers}", "Transaction Isolation Level": "read_uncommitted"})
        self.assertEqual([imported.properties("p")[it] for it in ("Group ID", "Message Demarcator")],
                         ["${#{team}}-1", "${#{mark}}"])

    def test_tls_and_kerberos(self):
        given = {"security.protocol": "SASL_SSL", "sasl.kerberos.service.name": "kafka", "ssl.context.service": "tls",
                 "kerberos-credentials-service": "keytab", "sasl.username": "unused"}
        services = (component("tls", "StandardSSLContextService"), component("keytab", "KeytabCredentialsService"))
        imported = self.imported(export(old("ConsumeKafka_2_6", given), services=services))
        self.assertEqual(imported.properties(SERVICE), BROKERS | {
            "Security Protocol": "SASL_SSL", "Kerberos Service Name": "kafka", "SSL Context Service": "tls"})
        self.assertIn("KRB5_CLIENT_KTNAME", imported.messages)
        plain = self.valid(export(old("ConsumeKafka_2_6", given | {"security.protocol": "PLAINTEXT"}),
                                  services=services))
        self.assertEqual(plain.flow["services"], {SERVICE: {"type": "Kafka3ConnectionService", "properties": BROKERS}})

    def test_what_cannot_be_carried_over_is_an_error(self):
        scram = SASL | {"sasl.mechanism": "SCRAM-SHA-256", "sasl.username": "me", "sasl.password": "a"}
        for given, key in [(scram | {"sasl.token.auth": "true"}, "sasl.token.auth"),
                           (SASL | {"sasl.mechanism": "AWS_MSK_IAM"}, "sasl.mechanism"),
                           ({"interceptor.classes": "com.example.Encrypt"}, "interceptor.classes")]:
            imported = self.imported(export(old("ConsumeKafka_2_6", given)))
            self.assertRegex(imported.messages, f'error: .*"{key}": it cannot be carried over')
        monitor = "com.hortonworks.smm.kafka.monitoring.interceptors.MonitoringConsumerInterceptor"
        self.assertIn("gets no metrics",
                      self.valid(export(old("ConsumeKafka2CDP", {"interceptor.classes": monitor}))).messages)

    def test_a_flow_file_with_an_old_type_is_told_the_successor(self):
        for kind, successor in [("GetKafka", "ConsumeKafka"), ("PublishKafka2RecordCDP", "PublishKafka"),
                                (PUBSUB + "ConsumeKafkaRecord_2_6", "ConsumeKafka")]:
            result = self.sluice("validate", self.write("flow.json", {"processors": {"p": {"type": kind}}}))
            self.assertIn(f"use {successor}, to which `sluice import` converts it", result.stderr)
