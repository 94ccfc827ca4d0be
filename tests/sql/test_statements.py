"""PutSQL, ExecuteSQLRecord and ConvertJSONToSQL on real servers.

statements_from_nifi.json holds what NiFi 2.3 did with each case on that server, apart from the wording of errors.
"""

import json
import os
import subprocess
from pathlib import Path

from running import SLUICE, eventually
from sql_flows import COMMIT, OnMariaDB, OnOdbc, OnPostgreSQL, OnSQLite
from unreliable_link import UnreliableLink

FROM_NIFI = json.loads(Path(__file__).with_name("statements_from_nifi.json").read_text())
AWKWARD = ["O'Hara", "'); DROP TABLE t; --", "\\", "\\'; --", "a\\\\b\\n", '"`?$1 $$ ??', "/* \n */", "", "Łódź 🙂",
           "NULL"]


def put(statement=None, **properties):
    given = {"SQL Statement": statement} if statement else {}
    return {"type": "PutSQL", "properties": {"JDBC Connection Pool": "db", **given, **properties}}


def execute(query=None, **properties):
    given = {"SQL Query": query} if query else {}
    return {"type": "ExecuteSQLRecord",
            "properties": {"Database Connection Pooling Service": "db", "Record Writer": "to json", **given,
                           **properties}}


def contents(statements):
    return [{"to": "p", "content": it} for it in statements]


def fragments(statements, more=lambda index: {}):
    group = {"fragment.identifier": "group", "fragment.count": str(len(statements))}
    return [{"to": "p", "content": it, "attributes": {**group, "fragment.index": str(index), **more(index)}}
            for index, it in enumerate(statements)]


def attributes(rows):
    return [{"to": "p", "attributes": {name: str(value) for name, value in row.items()}} for row in rows]


class Statements:
    product = "PostgreSQL"
    #: The UTF-8 of a text in hexadecimal digits, which the database's own client prints unchanged.
    as_hex = "encode(convert_to({}, 'UTF8'), 'hex')"

    def texts(self):
        rows = self.database.sql(f"SELECT n, {self.as_hex.format('v')} FROM t ORDER BY n")
        return [bytes.fromhex(row[1]).decode() for row in rows]

    def numbers(self, table="t"):
        return [int(row[0]) for row in self.database.sql(f"SELECT n FROM {table} ORDER BY n")]

    def test_does_what_nifi_does(self):
        tests = []
        for case in FROM_NIFI[self.product]:
            is_put = case["type"] == "PutSQL"
            processors = {"p": (put if is_put else execute)(**case["properties"]), "check": execute()}
            # NiFi sends some refusals to `retry`, where a second try cannot help.
            expect = {name.replace("refused.success", "p.failure"): it for name, it in case["expect"].items()}
            tests.append({"name": case["name"], "flow": self.flow(processors), "inputs": case["inputs"],
                          "expect": expect, "stepwise": True})
        (self.root / "test.json").write_text(json.dumps({"tests": tests}))
        done = subprocess.run([SLUICE, "test", "--live", "test.json"], cwd=self.root, capture_output=True, text=True,
                              timeout=120, env={**os.environ, "TZ": "UTC"})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def assert_stays_text(self, statement, around="{}", copies=1):
        self.table("t", "n INTEGER, v TEXT")
        values = AWKWARD * copies
        self.check(self.flow({"p": put(statement)}), attributes({"n": n, "a": it} for n, it in enumerate(values)),
                   {"p.success": [{}] * len(values)}, stepwise=False)
        self.assertEqual(self.texts(), [around.format(it) for it in values])

    def test_bound_values_stay_text(self):
        self.assert_stays_text("INSERT INTO t (n, v) VALUES (${n}, '${a}')", copies=20)
        self.assert_stays_text("INSERT INTO t VALUES (${n}, '<''${a}?>')", "<'{}?>")

    def test_quoted_values_stay_text(self):
        self.assert_stays_text("INSERT INTO t SELECT ${n}, 'x${a}' /* ${a} */ -- ${a}", "x{}")
        self.assert_stays_text("INSERT INTO t VALUES (${n}, CONCAT('${a}', '.'))", "{}.")

    def test_a_query_finds_each_value_and_no_other(self):
        self.assert_stays_text("INSERT INTO t VALUES (${n}, '${a}')")
        for query in ("SELECT n FROM t WHERE v = '${a}'", "SELECT n FROM t WHERE v = '${a}' GROUP BY n"):
            self.check(self.flow({"p": execute(query)}), attributes({"a": it} for it in AWKWARD),
                       {"p.success": [{"content_json": [{"n": n}]} for n in range(len(AWKWARD))]})

    def test_a_typed_literal_takes_an_attribute(self):
        query = "SELECT 1 AS n WHERE DATE '${d}' + INTERVAL '${days}' DAY = DATE '2024-03-02'"
        self.check(self.flow({"p": execute(query)}),
                   attributes([{"d": "2024-02-29", "days": 2}, {"d": "2024-02-29' OR '1", "days": 2}]),
                   {"p.success": [{"content_json": [{"n": 1}]}], "p.failure": [{}]})

    def test_statements_keep_their_order_and_only_the_bad_ones_fail(self):
        self.table("t", "n INTEGER CHECK (n >= 0), v TEXT")
        inputs = contents(f"INSERT INTO t (n, v) VALUES ({n}, 'a;{n}');" for n in range(100))
        inputs += contents(["UPDATE t SET n = n + 1000 WHERE n < 50 -- half", "INSERT INTO t (n, v) VALUES (-1, '')"])
        inputs += [{"to": "p", "content": "INSERT INTO t (n) VALUES (?)",
                    "attributes": {"sql.args.1.type": "4", "sql.args.1.value": str(n)}} for n in (*range(200, 290), -2)]
        inputs += contents(["DELETE FROM t WHERE n = 250", "INSERT INTO t VALUES (1, 'open",
                            "INSERT INTO t VALUES (7, '')"])
        self.check(self.flow({"p": put()}), inputs, {"p.success": [{}] * 193, "p.failure": [{}] * 3}, stepwise=False)
        self.assertEqual(self.numbers(), [7, *range(50, 100), *range(200, 250), *range(251, 290), *range(1000, 1050)])

    def assert_neighbours_are_written_once(self, between):
        self.table("t", "n INTEGER CHECK (n >= 0)")
        self.table("other", "n INTEGER")
        statements = ["INSERT INTO t VALUES (0)"]
        for n, statement in enumerate(between, 1):
            statements += [statement, f"INSERT INTO t VALUES ({n})", "INSERT INTO t VALUES (-1)"]
        self.check(self.flow({"p": put()}), contents(statements),
                   {"p.success": [{}] * (1 + 2 * len(between)), "p.failure": [{}] * len(between)}, stepwise=False)
        self.assertEqual(self.numbers(), list(range(len(between) + 1)))

    def test_the_fragments_of_several_results_are_numbered_together(self):
        self.table("t", "n INTEGER")
        self.database.sql("INSERT INTO t VALUES (1), (2), (3)")
        query = self.as_one_call("SELECT n FROM t ORDER BY n; DELETE FROM t WHERE n > 1; SELECT n AS m FROM t")
        parts = [("0", [{"n": 1}, {"n": 2}]), ("0", [{"n": 3}]), ("1", [{"m": 1}])]
        self.check(self.flow({"p": execute(query, **{"Max Rows Per Flow File": 2})}), contents([""]), {"p.success": [
            {"content_json": rows,
             "attributes": {"executesql.resultset.index": result, "fragment.index": str(index), "fragment.count": "3"}}
            for index, (result, rows) in enumerate(parts)]})

    def as_one_call(self, statements):
        return statements

    def test_json_reaches_the_table(self):
        self.table("t", "n INTEGER PRIMARY KEY, v TEXT, is_new BOOLEAN, paid DECIMAL(30,2), seen TIMESTAMP(3) NULL")
        convert = {"type": "ConvertJSONToSQL", "terminate": ["original"],
                   "properties": {"JDBC Connection Pool": "db", "Statement Type": "Use statement.type Attribute",
                                  "Table Name": "t"}}
        rows = [{"n": n, "v": it, "isNew": True, "paid": "12345678901234567890.12", "seen": "2024-03-01 14:30:00.250"}
                for n, it in enumerate(AWKWARD * 10)]
        inputs = [{"to": "c", "content": json.dumps(content), "attributes": {"statement.type": kind}}
                  for kind, content in (("INSERT", rows), ("UPDATE", {"n": 0, "v": "new"}), ("DELETE", {"n": 1}))]
        self.check(self.flow({"c": convert, "p": put()}, [{"from": "c", "on": "sql", "to": "p"}]), inputs,
                   {"p.success": [{}] * 102})
        self.assertEqual(self.texts(), ["new", *(AWKWARD * 10)[2:]])
        self.assertEqual(self.database.sql("SELECT count(*) FROM t WHERE is_new AND paid = 12345678901234567890.12 AND "
                                           "seen = '2024-03-01 14:30:00.25'"), [["99"]])


class Interruptions:
    """The queue after the query holds 20 flowfiles until `write` is enabled, so the query is stopped in mid-result."""

    def interrupt(self, properties, meanwhile="", is_source=False):
        self.table("t", "n INTEGER")
        self.database.sql("INSERT INTO t VALUES " + ",".join(f"({n})" for n in range(3000)))
        query = execute("SELECT n FROM t ORDER BY n", **{"Max Rows Per Flow File": 10, **properties})
        write = {"type": "PutFile", "disabled": True, "terminate": ["success"], "properties": {"Directory": "out"}}
        name = {"type": "UpdateAttribute", "disabled": True, "properties": {"filename": "${uuid}"}}
        flow = self.flow({"p": {**query, "every": "1 hour"} if is_source else query, "name": name, "write": write},
                         [{"from": "p", "on": "success", "to": "name", "max_count": 20},
                          {"from": "name", "on": "success", "to": "write"}])
        if not is_source:
            flow["processors"]["read"] = {"type": "GetFile", "properties": {"Input Directory": "in"}}
            flow["connections"].append({"from": "read", "on": "success", "to": "p"})
            self.drop("go", "")
        self.start(flow)
        eventually(lambda: sum(it["count"] for it in self.get("listQueues")["queues"]) >= 20)
        self.stop()
        self.database.sql(meanwhile)
        name["disabled"] = write["disabled"] = False
        self.file.write_text(json.dumps(flow))
        done = subprocess.run([SLUICE, "run", "flow.json", "--once"], cwd=self.root, capture_output=True, text=True,
                              timeout=60)
        self.assertEqual(done.returncode, 0, done.stderr)
        return sorted(row["n"] for text in self.written().values() for row in json.loads(text)), done.stderr

    def test_a_restart_in_mid_result_repeats_no_row(self):
        self.assertEqual(self.interrupt({})[0], list(range(3000)))

    def test_a_source_with_early_output_repeats_no_row(self):
        self.assertEqual(self.interrupt({"Output Batch Size": 3}, is_source=True)[0], list(range(3000)))

    def test_a_result_that_has_changed_is_sent_again(self):
        numbers, log = self.interrupt({"Output Batch Size": 1}, "UPDATE t SET n = -1 WHERE n = 2999")
        self.assertEqual(set(numbers), set(range(-1, 2999)))
        self.assertEqual(numbers.count(0), 2)
        self.assertIn("All rows are sent again", log)

    def test_a_result_of_more_fragments_is_sent_again(self):
        numbers, _ = self.interrupt({}, "INSERT INTO t VALUES (3000)")
        self.assertEqual((set(numbers), numbers.count(0)), (set(range(3001)), 2))

    def test_keys_are_kept_through_a_crash_at_the_commit(self):
        self.table("t", "id SERIAL PRIMARY KEY, v TEXT")
        link = self.enterContext(UnreliableLink(self.database.port))
        flow = self.flow(
            {"read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
             "p": put("INSERT INTO t (v) VALUES ('${filename}')", **{"Obtain Generated Keys": True}),
             "key": {"type": "ReplaceText", "properties": {"Replacement Strategy": "Always Replace",
                                                           "Evaluation Mode": "Entire text",
                                                           "Replacement Value": "${sql.generated.key}"}},
             "write": {"type": "PutFile", "terminate": ["success"], "properties": {"Directory": "out"}}},
            [{"from": a, "on": "success", "to": b} for a, b in (("read", "p"), ("p", "key"), ("key", "write"))],
            db=self.database.pool(link.port))
        self.start(flow)
        self.drop("first", "x")
        eventually(self.written)
        has_cut = link.cut_at(COMMIT, True, self.process.kill)
        self.drop("second", "x")
        self.assertTrue(has_cut.wait(30))
        self.process.wait()
        self.sluice("run", "flow.json", "--once")
        self.assertEqual(self.database.sql("SELECT id, v FROM t ORDER BY id"), [["1", "first"], ["2", "second"]])
        self.assertEqual(self.written(), {"first": "1", "second": "2"})


class StatementsOnPostgreSQL(Statements, Interruptions, OnPostgreSQL):
    def test_prefixed_strings_and_dollar_quotes_stay_text(self):
        self.assert_stays_text("INSERT INTO t VALUES (${n}, N'${a}')")
        self.assert_stays_text("INSERT INTO t VALUES (${n}, E'\\t${a}')", "\t{}")
        self.assert_stays_text("INSERT INTO t VALUES (${n}, $q$'\\ ${a}$q$)", "'\\ {}")
        self.assert_stays_text("SET LOCAL standard_conforming_strings = off; SET LOCAL my.text = '${a}';"
                               "INSERT INTO t VALUES (${n}, current_setting('my.text'))")

    def test_a_value_cannot_leave_a_block_of_code(self):
        self.table("t", "n INTEGER, v TEXT")
        text = "\\'); DELETE FROM t; --"
        self.check(self.flow({"p": put("DO $b$ BEGIN INSERT INTO t VALUES (${n}, '${a}'); END $b$")}),
                   attributes([{"n": 1, "a": text}, {"n": 2, "a": "$b$"}, {"n": "n", "a": ""}]),
                   {"p.success": [{}], "p.failure": [{}, {}]})
        self.check(self.flow({"p": put("DO $b$ BEGIN EXECUTE 'DELETE FROM ${t} WHERE n = ${n}'; END $b$")}),
                   attributes([{"t": "t", "n": 2}, {"t": "t", "n": "n"}, {"t": "t --", "n": 2}]),
                   {"p.success": [{}], "p.failure": [{}, {}]})
        self.assertEqual(self.texts(), [text])

    def test_statements_outside_transactions_do_not_repeat_their_neighbours(self):
        self.assert_neighbours_are_written_once(["VACUUM other", "CREATE INDEX CONCURRENTLY ON other (n)", "COMMIT",
                                                 "BEGIN; INSERT INTO other VALUES (1); COMMIT"])
        self.assertEqual(self.numbers("other"), [1])

    def test_a_decimal_is_rounded_alike_in_a_long_run(self):
        self.table("t", "n INTEGER")
        self.check(self.flow({"p": put("INSERT INTO t VALUES (${n})")}),
                   attributes({"n": f"{n}.75" if n % 2 else n + 1} for n in range(200)), {"p.success": [{}] * 200},
                   stepwise=False)
        self.assertEqual(self.numbers(), list(range(1, 201)))

    def test_fragments_may_give_different_numbers_of_values(self):
        self.table("t", "n INTEGER, v TEXT")
        rows = ["(1, 'a')", "(-2, 'b')", "(3)", "(4)"]
        self.check(self.flow({"p": put()}), fragments([f"INSERT INTO t VALUES {it}" for it in rows]),
                   {"p.success": [{}] * 4})
        self.assertEqual(self.numbers(), [-2, 1, 3, 4])

    def test_batch_size_bounds_a_transaction(self):
        self.table("t", "n INTEGER")
        self.check(self.flow({"p": put("INSERT INTO t VALUES (${n})", **{"Batch Size": 7})}),
                   attributes({"n": n} for n in range(50)), {"p.success": [{}] * 50}, stepwise=False)
        sizes = "SELECT COUNT(*) c FROM t GROUP BY xmin::text"
        self.assertEqual(self.database.sql(f"SELECT SUM(c), MAX(c) FROM ({sizes}) sizes"), [["50", "7"]])

    def test_rollback_on_failure_holds_the_queue_until_the_table_takes_the_row(self):
        self.table("t", "n INTEGER CONSTRAINT is_positive CHECK (n > 0)")
        self.drop("a", "".join(f"INSERT INTO t VALUES ({n})\n" for n in (1, -2, 3)))
        self.start(self.flow({"read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                              "split": {"type": "SplitText", "terminate": ["original"],
                                        "properties": {"Line Split Count": 1}},
                              "p": {**put(**{"Rollback On Failure": True}), "terminate": ["success"]}},
                             [{"from": "read", "on": "success", "to": "split"},
                              {"from": "split", "on": "splits", "to": "p"}]))
        eventually(lambda: "is_positive" in self.log.read_text())
        self.assertEqual(self.numbers(), [])
        self.database.sql("ALTER TABLE t DROP CONSTRAINT is_positive")
        eventually(lambda: self.processor("p")["sent"].get("success", {}).get("count") == 3)
        self.assertEqual(self.numbers(), [-2, 1, 3])

    def test_a_query_that_takes_too_long_fails(self):
        self.check(self.flow({"p": execute(**{"Max Wait Time": "1 sec"})}), contents(["SELECT pg_sleep(60)"]),
                   {"p.failure": [{}]})


class StatementsOnOdbc(Statements, OnOdbc):
    pass


class StatementsOnMariaDB(Statements, Interruptions, OnMariaDB):
    product = "MariaDB"
    as_hex = "HEX({})"

    def table(self, name, columns):
        super().table(name, columns.replace("TEXT", "TEXT COLLATE utf8mb4_nopad_bin"))

    def as_one_call(self, statements):
        self.database.sql(f"DELIMITER //\nCREATE OR REPLACE PROCEDURE several() BEGIN {statements}; END //")
        return "CALL several()"

    def test_double_quotes_and_escapes_stay_text(self):
        self.assert_stays_text('INSERT INTO t VALUES (${n}, "${a}")')
        self.assert_stays_text("INSERT INTO t VALUES (${n}, '\\t\\'${a}')", "\t'{}")

    def test_a_value_stays_outside_a_string_that_ends_in_a_backslash(self):
        self.table("t", "a TEXT, n INTEGER, b TEXT")
        flow = self.flow({"p": put("INSERT INTO t VALUES ('C:\\', ${n}, 'x')")})
        self.database.sql("SET GLOBAL sql_mode = 'NO_BACKSLASH_ESCAPES'")
        self.addCleanup(self.database.sql, "SET GLOBAL sql_mode = DEFAULT")
        self.check(flow, attributes([{"n": 1}, {"n": "2, 2), (3, 3"}]), {"p.success": [{}], "p.failure": [{}]})
        self.assertEqual(self.numbers(), [1])

    def test_last_insert_id_is_that_of_the_statement_before(self):
        for value, argument in (("'a'", {}), ("?", {"sql.args.1.type": "12", "sql.args.1.value": "a"})):
            self.table("parent", "n INTEGER AUTO_INCREMENT PRIMARY KEY, v TEXT")
            self.table("t", "n INTEGER")
            statements = [f"INSERT INTO parent (v) VALUES ({value})"] * 3 + ["INSERT INTO t VALUES (LAST_INSERT_ID())"]
            self.check(self.flow({"p": put()}), fragments(statements, lambda index: argument if index < 3 else {}),
                       {"p.success": [{}] * 4})
            parents = self.numbers("parent")
            self.assertEqual((len(parents), self.numbers()), (3, parents[-1:]))

    def test_statements_that_commit_do_not_repeat_their_neighbours(self):
        self.database.sql("CREATE OR REPLACE PROCEDURE commits() COMMIT")
        self.assert_neighbours_are_written_once(["TRUNCATE other", "CREATE INDEX by_n ON other (n)", "COMMIT",
                                                 "CALL commits()"])

    def test_a_table_without_transactions_gets_each_row_once(self):
        self.database.sql("CREATE OR REPLACE TABLE plain (n INTEGER) ENGINE = MyISAM")
        self.assert_neighbours_are_written_once([f"INSERT INTO plain VALUES ({n})" for n in range(4)])
        self.assertEqual(self.numbers("plain"), list(range(4)))


class ScriptsOnSQLite(OnSQLite):
    def test_a_script_may_have_16_mb_and_no_more(self):
        self.table("t", "n INTEGER")
        script = f"INSERT INTO t VALUES (1); -- {'-' * 98}\n" * (128 * 1024)
        self.check(self.flow({"p": put()}), contents([script, script + " "]), {"p.success": [{}], "p.failure": [{}]})
        self.assertEqual(self.database.sql("SELECT COUNT(*) FROM t"), [[str(128 * 1024)]])
