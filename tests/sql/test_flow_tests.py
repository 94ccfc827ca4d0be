"""What `sluice test` does with services and sources, and how a service's trouble shows."""

import json

from private_server import free_port
from running import eventually
from sql_flows import OnSQLite

CREATE = {"service": "db", "sql": "CREATE TABLE IF NOT EXISTS people (name TEXT)"}


def using_pool(kind, properties):
    return {"type": kind, "properties": {"Database Connection Pooling Service": "db", **properties}}


PUT = using_pool("PutDatabaseRecord", {"Record Reader": "csv", "Statement Type": "INSERT", "Table Name": "people"})
QUERY = using_pool("ExecuteSQLRecord", {"Record Writer": "to json", "SQL Query": "SELECT name FROM people"})


def row(name, to="put"):
    return {"to": to, "content": f"name\n{name}\n"}


def names(*each):
    return {"content_json": [{"name": name} for name in each]}


class FlowTests(OnSQLite):
    def setUp(self):
        super().setUp()
        self.table("people", "name TEXT")
        self.database.sql("INSERT INTO people VALUES ('real')")

    def verdict(self, processors, inputs, expect, status=0, **more):
        test = {"flow": self.flow(processors), "inputs": inputs, "expect": expect, **more}
        (self.root / "test.json").write_text(json.dumps({"tests": [test]}))
        return self.sluice("test", "test.json", status=status)

    def real_names(self):
        return [name for name, in self.database.sql("SELECT name FROM people")]

    def test_a_stand_in_takes_the_place_of_the_database_and_inputs_act_in_order(self):
        inputs = [CREATE, row("Ana"), {"trigger": "query"}, row("Bo"),
                  {"service": "db",
                   "sql": ["DELETE FROM people WHERE name = 'Bo'", "INSERT INTO people VALUES ('Cy')"]},
                  {"trigger": "query"}]
        self.verdict({"put": PUT, "query": QUERY}, inputs,
                     {"put.success": [{}, {}], "query.success": [names("Ana"), names("Ana", "Cy")]})
        self.assertEqual(self.real_names(), ["real"])

    def test_a_failing_test_names_the_stand_ins(self):
        self.assertIn('replaced by stand-ins, as "live" does not list them: "db"',
                      self.verdict({"query": QUERY}, [CREATE, {"trigger": "query"}],
                                   {"query.success": [names("real")]}, status=1))

    def test_a_live_processor_uses_the_real_database_and_its_neighbour_does_not_write_there(self):
        processors, inputs = {"put": PUT, "other": PUT}, [row("Ana"), row("Bo", to="other")]
        self.verdict(processors, inputs, {"put.success": [{}], "other.success": [{}]}, live=["put"])
        self.assertEqual(self.real_names(), ["real", "Ana"])
        self.assertIn('"other" was replaced by a stub, as it would write through the live service "db"',
                      self.verdict(processors, inputs, {}, status=1, live=["put"]))

    def test_a_live_service_runs_the_statements_but_makes_no_processor_live(self):
        inputs = [{"service": "db", "sql": "INSERT INTO people VALUES ('Cy')"}, row("Ana")]
        self.verdict({"put": PUT}, inputs, {"put.success": [{}]}, live=["db"])
        self.assertEqual(self.real_names(), ["real", "Cy"])
        self.assertIn('would act through the live service "db"; list it in "live"',
                      self.verdict({"query": QUERY}, [{"trigger": "query"}], {}, status=1, live=["db"]))
        self.verdict({"query": QUERY}, [{"trigger": "query"}], {"query.success": [names("real", "Cy")]}, live=["query"])

    def test_a_live_service_that_reaches_nothing_outside_makes_no_stub(self):
        self.verdict({"put": PUT, "query": QUERY}, [CREATE, row("Ana"), {"trigger": "query"}],
                     {"put.success": [{}], "query.success": [names("Ana")]}, live=["csv", "to json"])

    def test_a_source_that_acts_outside_is_triggered_only_if_it_is_live(self):
        self.drop("a", "text")
        get = {"get": {"type": "GetFile", "properties": {"Input Directory": "in"}}}
        self.assertIn('would act outside #{test.directory}; list it in "live"',
                      self.verdict(get, [{"trigger": "get"}], {}, status=1))
        self.assertTrue((self.root / "in" / "a").exists())
        self.verdict(get, [{"trigger": "get"}], {"get.success": [{"content": "text"}]}, live=["get"])
        self.assertFalse((self.root / "in" / "a").exists())

    def test_mistakes_in_the_inputs_are_explained(self):
        processors = {"put": PUT, "query": QUERY, "listen": {"type": "ListenHTTP", "properties": {"Listening Port": 0}}}
        for given, status, message in [
                ({"trigger": "qeury"}, 1, 'which the flow lacks; did you mean "query"'),
                ({"trigger": "put"}, 1, "is not a source"),
                ({"trigger": "listen"}, 1, "has no scheduled runs"),
                ({"service": "none", "sql": "x"}, 1, "no processor uses a service of that name"),
                ({"service": "csv", "sql": "x"}, 1, "cannot run SQL"),
                ({"service": "db", "sql": "DROP TABLE missing"}, 1, '"db" could not run "DROP TABLE missing"'),
                ({"service": "db"}, 2, '"sql"'),
                ({"trigger": "query", "content": "x"}, 2, '"content"')]:
            with self.subTest(given):
                self.assertIn(message, self.verdict(processors, [given], {}, status=status))


class ServiceTroubles(OnSQLite):
    def test_a_pool_that_cannot_connect_is_named_and_its_reason_is_for_operators(self):
        port = free_port()
        pool = {"type": "DBCPConnectionPool", "properties": {
            "Database Connection URL": f"jdbc:postgresql://127.0.0.1:{port}/shop?user=me&password=hunter22"}}
        self.start(self.flow({"query": {**QUERY, "terminate": ["success"]}}, db=pool))
        summary = 'the service "db" cannot work'
        eventually(lambda: summary in self.sluice("status"))
        public = " ".join(self.ask("getHealth", token="").json["reasons"])
        metrics = self.ask("getMetrics").text
        full = next(it for it in self.get("getStatistics")["troubles"] if summary in it)
        self.assertIn(summary, public)
        self.assertIn(summary.replace('"', '\\"'), metrics)
        self.assertIn(f"port {port}", full)
        self.assertNotIn(f"port {port}", public + metrics)
        self.assertNotIn("hunter22", full + self.sluice("status"))
