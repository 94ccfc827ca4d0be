"""ExecuteSQLRecord through kills, stops and cut connections in the middle of its result."""

import json
from collections import Counter

from running import eventually
from sql_flows import OnMariaDB, OnPostgreSQL
from unreliable_link import UnreliableLink

ROWS, BATCH = "Max Rows Per Flow File", "Output Batch Size"


class InterruptedResults:
    def query_flow(self, query, properties, is_source=False, pool=None, max_count=2):
        execute = {"type": "ExecuteSQLRecord",
                   "properties": {"Database Connection Pooling Service": "db", "Record Writer": "to json",
                                  "SQL Query": query, **properties}}
        flow = self.flow({"p": {**execute, "every": "1 hour"} if is_source else execute,
                          "name": {"type": "UpdateAttribute", "properties": {"filename": "${uuid}"}},
                          "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
                         [{"from": "p", "on": "success", "to": "name", "max_count": max_count},
                          {"from": "name", "on": "success", "to": "write"}], db=pool or self.database.pool())
        if not is_source:
            flow["processors"]["read"] = {"type": "GetFile", "properties": {"Input Directory": "in"}}
            flow["connections"].append({"from": "read", "on": "success", "to": "p"})
            self.drop("go", "")
        return flow

    def fill(self, count, text="''"):
        self.table("t", "n INTEGER PRIMARY KEY, v TEXT")
        self.database.sql(f"INSERT INTO t SELECT n, {text} FROM {self.numbers.format(count)}")

    def finish(self, flow):
        """Returns how often each row has come."""
        self.file.write_text(json.dumps(flow))
        self.sluice("run", "flow.json", "--once")
        return Counter(row["n"] for text in self.written().values() for row in json.loads(text))

    def assert_each_row_comes_once(self, properties, is_source=False):
        """The result has 30 MB, which is more than the sockets and the spool's memory hold."""
        self.fill(30_000, "repeat('x', 1000)")
        link = self.enterContext(UnreliableLink(self.database.port))
        flow = self.query_flow("SELECT * FROM t ORDER BY n", {ROWS: 100, **properties}, is_source,
                               self.database.pool(link.port))
        flow["processors"]["name"]["every"] = "10 ms"

        def await_files(count):
            eventually(lambda: len(list(self.root.glob("out/*"))) > count)

        for first in (0, 100):
            self.start(flow)
            await_files(first + 10)
            link.cut()
            await_files(first + 90)
            self.process.kill()
            self.process.wait()
        self.assertLess(len(self.written()), 290)
        del flow["processors"]["name"]["every"]
        self.assertEqual(self.finish(flow), Counter(range(1, 30_001)))
        return link.connections

    def test_early_output_through_kills_and_cuts(self):
        self.assertGreater(self.assert_each_row_comes_once({BATCH: 3}), 3)

    def test_early_output_of_a_source_through_kills_and_cuts(self):
        self.assertGreater(self.assert_each_row_comes_once({BATCH: 3}, is_source=True), 3)

    def test_counted_fragments_through_kills(self):
        self.assert_each_row_comes_once({})

    def stop_at_the_full_queue(self, flow):
        flow["processors"]["name"]["disabled"] = True
        self.start(flow)
        eventually(lambda: self.queued("p -> name") >= 2)
        self.stop()
        del flow["processors"]["name"]["disabled"]

    def assert_a_stop_loses_no_deleted_row(self, query, properties):
        self.fill(3000)
        flow = self.query_flow(query, {ROWS: 10, **properties})
        self.stop_at_the_full_queue(flow)
        self.assertEqual(self.database.sql("SELECT count(*) FROM t"), [["0"]])
        self.assertEqual(self.finish(flow), Counter(range(1, 3001)))

    def test_a_stop_loses_no_row_that_a_post_query_has_deleted(self):
        self.assert_a_stop_loses_no_deleted_row("SELECT n FROM t", {"SQL Post-Query": "DELETE FROM t"})

    def test_a_stop_loses_no_row_that_the_statement_has_deleted(self):
        self.assert_a_stop_loses_no_deleted_row("DELETE FROM t RETURNING n", {})


class OfPostgreSQL(InterruptedResults, OnPostgreSQL):
    numbers = "generate_series(1, {}) n"

    def test_a_merge_gives_up_the_fragments_of_a_result_that_was_sent_again(self):
        self.fill(100)
        flow = self.query_flow("SELECT n FROM t ORDER BY n", {ROWS: 10})
        flow["services"]["json"] = {"type": "JsonTreeReader"}
        flow["processors"]["merge"] = {
            "type": "MergeRecord", "terminate": ["original"],
            "properties": {"Record Reader": "json", "Record Writer": "to json", "Merge Strategy": "Defragment"}}
        flow["processors"]["reject"] = {"type": "PutFile", "terminate": ["success"],
                                        "properties": {"Directory": "incomplete"}}
        flow["connections"][1]["to"] = "merge"
        flow["connections"] += [{"from": "merge", "on": "merged", "to": "write"},
                                {"from": "merge", "on": "failure", "to": "reject"}]
        self.stop_at_the_full_queue(flow)
        self.database.sql("INSERT INTO t VALUES (0)")
        self.start(flow)
        eventually(lambda: self.written() and list(self.root.glob("incomplete/[!.]*")), 10)
        self.stop()
        self.assertEqual(self.finish(flow), Counter(range(101)))


class OfMariaDB(InterruptedResults, OnMariaDB):
    numbers = "(SELECT seq AS n FROM seq_1_to_{}) numbers"
