"""PutDatabaseRecord and UpdateDatabaseTable on real servers, and what a commit table is for."""

import json
import os
import subprocess

import put_record_cases
from database_servers import DATABASE
from private_server import PASSWORD
from running import SLUICE, eventually
from sql_flows import COMMIT, OnMariaDB, OnOdbc, OnPostgreSQL, OnSQLite
from unreliable_link import UnreliableLink

REPEATS = "rows may be written twice"


def lines(numbers):
    return "".join(f'{{"id":{it}}}\n' for it in numbers)


class Loading:
    """Each line of the files in `in` is a flowfile for the table `items`."""

    def loading(self, port=None, tasks=1, pool=None, **properties):
        put = {"Database Connection Pooling Service": "db", "Record Reader": "json", "Statement Type": "INSERT",
               "Table Name": "items", **properties}
        return self.flow({"read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                          "split": {"type": "SplitText", "terminate": ["original"],
                                    "properties": {"Line Split Count": 1}},
                          "put": {"type": "PutDatabaseRecord", "terminate": ["success"], "properties": put,
                                  "tasks": tasks}},
                         [{"from": "read", "on": "success", "to": "split"},
                          {"from": "split", "on": "splits", "to": "put"}], db=pool or self.database.pool(port))

    def await_written(self, count):
        eventually(lambda: self.processor("put")["sent"].get("success", {}).get("count") == count)

    def ids(self):
        return [int(row[0]) for row in self.database.sql("SELECT id FROM items ORDER BY id")]

    def dead_letter(self):
        (letter,) = eventually(lambda: self.get("listDeadLetters")["dead_letters"])
        return json.dumps(letter)


class Writes(Loading):
    def test_cases(self):
        tests = [case.test(f"case{number}", self.database.pool()) for number, case in enumerate(self.cases)]
        (self.root / "test.json").write_text(json.dumps({"tests": tests}))
        done = subprocess.run([SLUICE, "test", "--live", "test.json"], cwd=self.root, capture_output=True, text=True,
                              timeout=120, env={**os.environ, "TZ": "UTC"})
        with self.subTest("relationships"):
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        for number, case in enumerate(self.cases):
            with self.subTest(case.name):
                rows = self.database.sql(case.query.replace("@", f"case{number}"))
                self.assertEqual(["|".join(row) for row in rows], case.rows)

    def test_only_the_flowfile_with_the_bad_row_fails(self):
        self.table("items", "id INTEGER, CONSTRAINT is_positive CHECK (id >= 0)")
        self.drop("a", lines([*range(700), -1, *range(700, 1000)]))
        self.start(self.loading())
        self.await_written(1000)
        self.assertEqual(self.ids(), list(range(1000)))
        self.assertRegex(self.dead_letter(), "record 1: .*is_positive")
        self.assertNotIn(REPEATS, self.log.read_text())

    def test_a_field_may_first_appear_at_the_end_of_a_large_flowfile(self):
        self.table("items", "id INTEGER, late INTEGER DEFAULT 1")
        self.check(self.loading(), [{"to": "put", "content": lines(range(5000)) + '{"late":7}'}], {"put.success": [{}]})
        self.assertEqual(self.database.sql("SELECT COUNT(*), COUNT(id), SUM(late) FROM items"), [["5001", "5000", "7"]])

    def test_a_table_may_be_altered_while_the_flow_runs(self):
        self.table("items", "id INTEGER, old INTEGER")
        self.start(self.loading())
        for count, change in enumerate(("ADD spare INTEGER", "ADD added INTEGER", "DROP COLUMN old"), 1):
            self.database.sql(f"ALTER TABLE items {change}")
            self.drop(str(count), json.dumps({"id": count, "old": 5} | ({"added": 6} if count > 1 else {})))
            self.await_written(count)
        self.assertEqual(self.database.sql("SELECT id, added FROM items ORDER BY id"),
                         [["1", "NULL"], ["2", "6"], ["3", "6"]])

    def test_tasks_may_race_to_make_a_table(self):
        self.database.sql("DROP TABLE IF EXISTS items")
        flow = self.loading(tasks=2)
        makers = [f"make{number}" for number in range(4)]
        properties = {"Database Connection Pooling Service": "db", "Record Reader": "json", "Table Name": "items",
                      **put_record_cases.CREATE}
        flow["processors"] |= {it: {"type": "UpdateDatabaseTable", "properties": properties} for it in makers}
        flow["connections"][1:] = [*({"from": "split", "on": "splits", "to": it} for it in makers),
                                   *({"from": it, "on": "success", "to": "put"} for it in makers)]
        self.drop("a", "".join(f'{{"id":{it},"extra{it}":{it}}}\n' for it in range(3)))
        self.start(flow)
        self.await_written(12)
        self.assertEqual(self.database.sql("SELECT SUM(extra0), SUM(extra1), SUM(extra2) FROM items"),
                         [["0", "4", "8"]])


class CommitTable(Loading):
    """For the databases that have no transaction ids."""

    def test_the_commit_table_has_one_row_for_a_task_and_is_made_again_if_it_is_dropped(self):
        self.table("items", "id INTEGER")
        self.database.sql("DROP TABLE IF EXISTS marks")
        self.start(self.loading(**{"Commit Table": "marks"}))
        for count, tidying in enumerate(("SELECT 1", "DELETE FROM marks", "DROP TABLE marks", "SELECT 1"), 1):
            self.database.sql(tidying)
            self.drop(str(count), lines([count]))
            self.await_written(count)
            self.assertEqual(self.database.sql("SELECT LENGTH(batch_id) FROM marks"), [["36"]])
        self.assertEqual(self.ids(), [1, 2, 3, 4])
        self.assertNotIn(REPEATS, self.log.read_text())


class CutConnections(Loading):
    def cut_at_commit(self, reaches_server, first=lambda: None, trigger="SELECT 1", **properties):
        """Writes row 1, and row 2 in a transaction whose commit gets no answer."""
        self.table("items", "id INTEGER")
        self.database.sql(trigger)
        link = self.enterContext(UnreliableLink(self.database.port))
        self.start(self.loading(link.port, **properties))
        self.drop("a", lines([1]))
        self.await_written(1)
        cut = link.cut_at(COMMIT, reaches_server, first)
        self.drop("b", lines([2]))
        self.assertTrue(cut.wait(30))
        self.await_written(2)

    def test_a_commit_whose_answer_is_lost_is_not_repeated(self):
        self.cut_at_commit(True, lambda: eventually(lambda: 2 in self.ids()))
        self.assertEqual(self.ids(), [1, 2])

    def test_a_commit_that_is_lost_is_repeated(self):
        self.cut_at_commit(False)
        self.assertEqual(self.ids(), [1, 2])


class WritesOnPostgreSQL(Writes, CommitTable, CutConnections, OnPostgreSQL):
    cases = [*put_record_cases.ON_POSTGRESQL, put_record_cases.ARRAYS]

    def test_small_flowfiles_share_a_statement_and_need_no_commit_table(self):
        self.table("items", "id INTEGER, name TEXT")
        self.database.sql("DROP TABLE IF EXISTS sluice_commits")
        self.drop("a", '{"id":1,"name":"a"}\n{"name":"b","id":2,"unmatched":0}\n' * 200)
        self.start(self.loading())
        self.await_written(400)
        (found,) = self.database.sql("SELECT COUNT(DISTINCT (xmin::text, cmin::text)), to_regclass('sluice_commits') "
                                     "FROM items")
        self.assertLess(int(found[0]), 10)
        self.assertEqual(found[1], "NULL")

    def test_sql_before_the_records_may_choose_their_schema(self):
        for schema, column in (("north", "a"), ("south", "b")):
            self.database.sql(f"CREATE SCHEMA {schema}; CREATE TABLE {schema}.items (id INTEGER, {column} INTEGER)")
        self.check(self.loading(**{"Pre-Processing SQL": 'SET LOCAL search_path TO "${tenant}"; -- for this one'}),
                   [{"to": "put", "content": '{"id":0,"a":1,"b":2}', "attributes": {"tenant": tenant}}
                    for tenant in ("north", "south")], {"put.success": [{}, {}]}, stepwise=False)
        self.assertEqual(self.database.sql("SELECT * FROM north.items, south.items"), [["0", "1", "0", "2"]])

    def test_a_deferred_constraint_fails_only_its_flowfile(self):
        self.table("items", "id INTEGER, CONSTRAINT once UNIQUE (id) DEFERRABLE INITIALLY DEFERRED")
        self.drop("a", lines([*range(100), 50, *range(100, 200)]))
        self.start(self.loading())
        self.await_written(200)
        self.assertEqual(self.ids(), list(range(200)))
        self.assertIn("violates unique constraint", self.dead_letter())

    def test_a_commit_that_is_still_running_is_awaited(self):
        self.database.sql("CREATE OR REPLACE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql AS "
                          "'BEGIN PERFORM pg_sleep(0.7); RETURN NULL; END'")
        trigger = ("CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON items DEFERRABLE INITIALLY DEFERRED "
                   "FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION nap()")
        for properties in ({}, {"Commit Table": "marks"}):
            with self.subTest(properties):
                self.cut_at_commit(True, trigger=trigger, **properties)
                self.stop()
                self.assertEqual(self.ids(), [1, 2])
                self.setUp()

    def test_a_slow_statement_goes_to_retry(self):
        self.table("items", "id INTEGER CHECK (pg_sleep(id) IS NOT NULL)")
        flow = self.loading(**{"Max Wait Time": "1 sec"})
        self.check(flow, [{"to": "put", "content": lines([30])}, {"to": "put", "content": lines([0])}],
                   {"put.retry": [{"content": lines([30])}], "put.success": [{"content": lines([0])}]})
        self.assertEqual(self.ids(), [0])

    def test_rollback_on_failure_holds_the_queue_until_the_table_takes_the_row(self):
        self.table("items", "id INTEGER CONSTRAINT is_positive CHECK (id >= 0)")
        self.drop("a", lines([1, -1, 2]))
        self.start(self.loading(**{"Rollback On Failure": True}))
        eventually(lambda: "is_positive" in self.log.read_text())
        self.assertEqual(self.ids(), [1])
        self.database.sql("ALTER TABLE items DROP CONSTRAINT is_positive")
        self.await_written(3)
        self.assertEqual(self.ids(), [-1, 1, 2])


class WritesOnOdbc(Writes, CutConnections, OnOdbc):
    cases = put_record_cases.ON_POSTGRESQL


class WritesOnMariaDB(Writes, CommitTable, CutConnections, OnMariaDB):
    cases = put_record_cases.ON_MARIADB

    def assert_written_with_one_warning(self, flow, reason):
        self.drop("a", lines([1, 2, 3, -1, 4, 5]))
        self.start(flow)
        self.await_written(5)
        self.assertEqual(self.ids(), [1, 2, 3, 4, 5])
        self.assertIn("Out of range", self.dead_letter())
        (warning,) = [line for line in self.log.read_text().splitlines() if REPEATS in line]
        self.assertIn(reason, warning)

    def test_a_table_without_transactions_gets_no_row_twice(self):
        self.database.sql("DROP TABLE IF EXISTS items; CREATE TABLE items (id INTEGER UNSIGNED) ENGINE=MyISAM")
        self.assert_written_with_one_warning(self.loading(), "has no transactions")

    def test_rows_after_sql_that_commits_are_written_all_or_not_at_all(self):
        self.table("items", "id INTEGER UNSIGNED")
        self.table("other", "id INTEGER")
        self.check(self.loading(**{"Pre-Processing SQL": "TRUNCATE other", "Maximum Batch Size": 1}),
                   [{"to": "put", "content": lines(it)} for it in ([1], [2, -1], [3])],
                   {"put.success": [{}, {}], "put.failure": [{}]}, stepwise=False)
        self.assertEqual(self.ids(), [1, 3])

    def test_auto_commit_writes_no_row_twice(self):
        self.table("items", "id INTEGER UNSIGNED")
        self.assert_written_with_one_warning(self.loading(**{"Database Session AutoCommit": True}), "AutoCommit")

    def test_a_user_who_may_not_make_the_commit_table_is_told_how_to(self):
        self.table("items", "id INTEGER UNSIGNED")
        self.database.sql(f"DROP TABLE IF EXISTS sluice_commits; CREATE USER clerk@'127.0.0.1' IDENTIFIED BY "
                          f"'{PASSWORD}'; GRANT SELECT, INSERT, UPDATE ON {DATABASE}.* TO clerk@'127.0.0.1'")
        pool = self.database.pool()
        pool["properties"]["Database User"] = "clerk"
        self.assert_written_with_one_warning(self.loading(pool=pool), "CREATE TABLE sluice_commits")
        self.stop()

        log = self.log.read_text()
        self.database.sql(log[log.index("CREATE TABLE"):].partition("`")[0])
        self.drop("b", lines([6]))
        self.start(None)
        eventually(lambda: 6 in self.ids())
        self.assertEqual(self.database.sql("SELECT LENGTH(batch_id) FROM sluice_commits"), [["36"]])
        self.assertNotIn(REPEATS, self.log.read_text())

    def test_rows_are_written_again_if_their_mark_is_gone(self):
        def drop_marks():
            eventually(lambda: 2 in self.ids())
            self.database.sql("DROP TABLE sluice_commits")

        self.cut_at_commit(True, drop_marks)
        self.assertEqual(self.ids(), [1, 2, 2])
        self.assertIn("cannot tell whether", self.log.read_text())

    def test_exactly_once_may_be_turned_off(self):
        self.database.sql("DROP TABLE IF EXISTS sluice_commits")
        self.cut_at_commit(True, lambda: eventually(lambda: 2 in self.ids()), **{"Exactly Once": False})
        self.assertEqual(self.ids(), [1, 2, 2])
        self.assertEqual(self.database.sql("SHOW TABLES LIKE 'sluice%'"), [])


class WritesOnSQLite(CommitTable, OnSQLite):
    pass
