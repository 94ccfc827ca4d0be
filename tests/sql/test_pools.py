"""The connection pools, and what is special to SQLite's files."""

import contextlib
import json
import sqlite3
import time

from running import eventually
from sql_flows import OnMariaDB, OnPostgreSQL, OnSQLite

POOL = "Database Connection Pooling Service"
DIGITS = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))


def numbers(digits):
    """A query for the column `n`, from 0 up to the last number with so many digits."""
    total = " + ".join(f"{10 ** place} * d{place}.d" for place in range(digits))
    return f"SELECT {total} AS n FROM " + ", ".join(f"({DIGITS}) d{place}" for place in range(digits))


class Pools:
    def pool(self, kind="DBCPConnectionPool", **more):
        return {"type": kind, "properties": {**self.database.pool()["properties"], **more}}

    def querying(self, pool, tasks=1):
        """Runs each file of `in` as a query, and writes the result to `out`."""
        return self.flow({
            "read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
            "query": {"type": "ExecuteSQLRecord", "tasks": tasks,
                      "properties": {POOL: "db", "Record Writer": "to json"}},
            "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
            [{"from": "read", "on": "success", "to": "query"}, {"from": "query", "on": "success", "to": "write"}],
            db=pool)

    def answer(self, query):
        name = str(time.monotonic_ns())
        self.drop(name, query)
        return json.loads(eventually(lambda: self.written().get(name)))

    def copying(self, pool, **more):
        """Streams 100,000 rows from one table into another, through a queue that holds few of them."""
        self.table("source", "n integer, filler varchar(100)")
        self.table("target", "n integer, filler varchar(100)")
        self.database.sql(f"INSERT INTO source SELECT n, '{'x' * 100}' FROM ({numbers(5)}) numbers")
        self.drop("query", "SELECT * FROM source")
        flow = self.querying(pool)
        flow["processors"]["query"]["properties"].update(
            {"Max Rows Per Flow File": 2000, "Output Batch Size": 1, **more})
        flow["processors"]["write"] = {"type": "PutDatabaseRecord", "terminate": ["success", "retry"], "properties": {
            POOL: "db", "Record Reader": "json", "Statement Type": "INSERT", "Table Name": "target"}}
        flow["services"]["json"] = {"type": "JsonTreeReader"}
        flow["connections"][1]["max_count"] = 2
        return flow

    def assert_copies(self, flow):
        self.file.write_text(json.dumps(flow))
        self.sluice("run", "flow.json", "--once")
        self.assertEqual(self.database.sql("SELECT count(*), count(DISTINCT n) FROM target"), [["100000", "100000"]])

    def reasons(self):
        return json.dumps(self.ask("getHealth").json["reasons"])

    def test_a_query_under_back_pressure_does_not_starve_the_writer_after_it(self):
        self.assert_copies(self.copying(self.pool(**{"Max Total Connections": 1})))

    def test_a_failed_query_leaves_no_temporary_table_in_the_way_of_the_next(self):
        query = {"type": "ExecuteSQL", "properties": {
            POOL: "db", "SQL Pre-Query": "CREATE TEMPORARY TABLE work (a integer)",
            "SQL Post-Query": "DROP TABLE work"}}
        inputs = [{"to": "p", "content": f"SELECT {column} FROM work"} for column in ("missing", "a", "a")]
        self.check(self.flow({"p": query}), inputs, {"p.failure": [{}], "p.success": [{}, {}]})

    def test_the_session_of_a_pre_query_reaches_no_other_processor(self):
        self.table("shadowed", "a integer")
        self.database.sql("INSERT INTO shadowed VALUES (1)")
        query = {POOL: "db", "Record Writer": "to json", "SQL Query": "SELECT count(*) AS n FROM shadowed"}
        shadow = {"SQL Pre-Query": "CREATE TEMPORARY TABLE IF NOT EXISTS shadowed (a integer)"}
        processors = {"own": {"type": "ExecuteSQLRecord", "properties": {**query, **shadow}},
                      "other": {"type": "ExecuteSQLRecord", "properties": query}}
        for limit in (1, 8):
            self.check(self.flow(processors, db=self.pool(**{"Max Total Connections": limit})),
                       [{"to": "own"}, {"to": "other"}] * 2,
                       {"own.success": [{"content_json": [{"n": 0}]}] * 2,
                        "other.success": [{"content_json": [{"n": 1}]}] * 2})


class ServerPools(Pools):
    session = sleep = None

    def test_more_tasks_than_connections_wait_their_turn(self):
        for number in range(8):
            self.drop(str(number), f"SELECT {self.session} AS id, {self.sleep}(0.2) AS slept")
        self.file.write_text(json.dumps(self.querying(self.pool(**{"Max Total Connections": 2}), tasks=6)))
        self.sluice("run", "flow.json", "--once")
        self.assertEqual(len(self.written()), 8)
        self.assertLessEqual(len({json.loads(it)[0]["id"] for it in self.written().values()}), 2)

    def test_an_idle_connection_is_replaced_without_an_outage_after_a_restart(self):
        self.start(self.querying(self.pool("HikariCPConnectionPool")))
        first = self.answer(f"SELECT {self.session} AS id")
        self.assertEqual(self.answer(f"SELECT {self.session} AS id"), first)
        self.database.stop()
        self.database.start()
        self.assertEqual(self.answer("SELECT 1 AS a"), [{"a": 1}])
        self.assertNotRegex(self.log.read_text(), "warn|error")


class PoolsOnMariaDB(ServerPools, OnMariaDB):
    session, sleep = "connection_id()", "sleep"


class PoolsOnPostgreSQL(ServerPools, OnPostgreSQL):
    session, sleep = "pg_backend_pid()", "pg_sleep"

    def test_a_strict_limit_that_stalls_the_flow_names_the_cause(self):
        self.start(self.copying(self.pool(**{"Max Total Connections": 1, "Max Wait Time": "-1"})))
        eventually(lambda: "Max Total Connections" in self.reasons())
        self.stop()
        self.assertEqual(self.process.returncode, 0)

    def test_a_failing_validation_query_is_an_outage_until_it_passes(self):
        self.database.sql("DROP TABLE IF EXISTS ready")
        self.start(self.querying(self.pool(**{"Validation query": "SELECT * FROM ready"})))
        self.drop("first", "SELECT 1 AS a")
        eventually(lambda: "validation query" in self.reasons())
        self.table("ready", "a integer")
        eventually(lambda: self.written() and self.reasons() == "[]")

    def test_idle_connections_are_closed_when_they_expire(self):
        self.start(self.querying(self.pool(**{"Time Between Eviction Runs": "1 sec", "ApplicationName": "expiring",
                                              "Minimum Evictable Idle Time": "200 millis"})))
        self.assertEqual(self.answer("SHOW application_name"), [{"application_name": "expiring"}])
        eventually(lambda: not self.database.sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'expiring'"))


class PoolsOnSQLite(Pools, OnSQLite):
    def file_pool(self, name):
        return self.pool(**{"Database Connection URL": f"jdbc:sqlite:{name}"})

    def test_a_query_under_back_pressure_does_not_lock_out_the_writer_after_it(self):
        self.assert_copies(self.copying(self.pool(), **{"Set Auto Commit": False}))
        self.assertEqual(self.database.sql("PRAGMA journal_mode"), [["delete"]])

    def test_a_transaction_under_back_pressure_does_not_lock_out_the_writer_after_it(self):
        self.assert_copies(self.copying(self.pool(), **{"Set Auto Commit": False,
                                                        "SQL Post-Query": "DELETE FROM source"}))
        self.assertEqual(self.database.sql("SELECT count(*) FROM source"), [["0"]])

    def test_several_tasks_write_to_one_file(self):
        flow = self.copying(self.pool(), **{"Max Rows Per Flow File": 50})
        flow["processors"]["write"]["tasks"] = 6
        del flow["connections"][1]["max_count"]
        self.assert_copies(flow)

    def test_a_query_streams_in_wal_mode(self):
        self.addCleanup(self.database.sql, "PRAGMA journal_mode = delete")
        self.assert_copies(self.copying(self.pool(journal_mode="wal")))

    def test_a_missing_directory_and_a_file_that_is_no_database_are_outages(self):
        self.start(self.querying(self.file_pool("data/a.db")))
        self.drop("first", "SELECT 1 AS a")
        eventually(lambda: "data/a.db: its directory does not exist" in self.reasons())
        (self.root / "new").mkdir()
        (self.root / "new" / "a.db").write_text("This is some other kind of file. " * 10)
        (self.root / "new").rename(self.root / "data")
        eventually(lambda: "data/a.db: file is not a database" in self.reasons())
        (self.root / "data" / "a.db").unlink()
        eventually(lambda: self.written() and self.reasons() == "[]")

    def test_a_file_that_is_replaced_is_opened_again(self):
        self.start(self.querying(self.file_pool("a.db")))
        self.assertEqual(self.answer("PRAGMA user_version"), [{"user_version": 0}])
        with contextlib.closing(sqlite3.connect(self.root / "b.db")) as other:
            other.execute("PRAGMA user_version = 2")
        (self.root / "b.db").rename(self.root / "a.db")
        self.assertEqual(self.answer("PRAGMA user_version"), [{"user_version": 2}])

    def test_a_lock_is_an_outage_after_the_busy_timeout(self):
        with contextlib.closing(sqlite3.connect(self.root / "a.db")) as other:
            other.execute("BEGIN EXCLUSIVE")
            self.start(self.querying(self.file_pool("a.db?busy_timeout=100")))
            self.drop("first", "SELECT 1 AS a")
            eventually(lambda: "is locked" in self.reasons())
            other.rollback()
            eventually(self.written)

    def test_a_stop_ends_a_wait_for_a_lock_and_an_endless_query(self):
        with contextlib.closing(sqlite3.connect(self.root / "locked.db")) as other:
            other.execute("BEGIN EXCLUSIVE")
            for name in ("locked.db?busy_timeout=600000", "free.db"):
                self.start(self.querying(self.file_pool(name)), data=name[:4])
                self.drop("endless", "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT max(n) FROM c")
                eventually(lambda: not (self.root / "in" / "endless").exists())
                time.sleep(0.3)
                began = time.monotonic()
                self.stop()
                self.assertLess(time.monotonic() - began, 10)
                self.assertEqual(self.process.returncode, 0)

    def test_sql_in_a_flow_test_opens_no_file_outside_its_directory(self):
        outside = self.root / "outside.db"
        statements = [f"VACUUM INTO '{outside}'", f"ATTACH '{outside}' AS x", f"ATTACH 'file:{outside}' AS x",
                      f"ATTACH '{outside}' || '' AS x", "ATTACH 'outside.db' AS x",
                      f"PRAGMA temp_store_directory = '{self.root}'"]
        flow = self.flow({"p": {"type": "ExecuteSQL", "properties": {POOL: "db"}}}, db=self.file_pool(outside))
        inputs = [{"service": "db", "sql": ["VACUUM"]}, *({"to": "p", "content": it} for it in statements)]
        test = {"name": "confined", "flow": flow, "inputs": inputs, "expect": {"p.failure": [{}] * len(statements)}}
        (self.root / "test.json").write_text(json.dumps({"tests": [test]}))
        self.sluice("test", "test.json")
        self.assertFalse(outside.exists())

    def test_validate_says_what_to_do_about_other_databases(self):
        for url, advice in {"jdbc:snowflake://db.invalid/?password=hunter2": "jdbc:odbc:",
                            "jdbc:h2:tcp://db.invalid/a;PASSWORD=hunter2": "only from Java",
                            "jdbc:postgresql://me:hunter2/x@db.invalid/a": "%2F",
                            "postgres://me:hunter2@db.invalid/a": "not a JDBC URL"}.items():
            self.file.write_text(json.dumps(self.querying(self.pool(**{"Database Connection URL": url}))))
            said = self.sluice("validate", "flow.json", status=None)
            self.assertIn(advice, said)
            self.assertNotIn("hunter2", said)

    def test_the_api_shows_no_password_of_a_url(self):
        urls = ["jdbc:postgresql://me:hunter2@db.invalid/a", "jdbc:mysql://db.invalid/a?user=me&password=a hunter2",
                "jdbc:sqlserver://db.invalid;password={a; hunter2};databaseName=a", "jdbc:odbc:DSN=a;PWD=a'hunter2",
                "jdbc:oracle:thin:me/hunter2@db.invalid:1521/a", "#{url}"]
        flow = self.querying(self.pool(**{"SENSITIVE.key": "hunter2"}))
        flow["parameters"] = {"url": "jdbc:sqlserver://db.invalid;password=hunter2"}
        flow["services"].update({f"unused {number}": self.pool(**{"Database Connection URL": url})
                                 for number, url in enumerate(urls)})
        self.start(flow)
        shown = "".join(self.ask(it).text for it in ("getFlow", "getGraph", "getStatus", "getDiagnostics"))
        self.assertIn("databaseName=a", shown)
        self.assertNotIn("hunter2", shown + self.log.read_text())
