"""The PostgreSQL driver's statements, errors, COPY and transaction ids."""

from driver_flows import INSERT, POOL, PUT_SQL, QUERY, PostgreSQLTest, lines
from running import eventually


def arguments(*pairs):
    return {f"sql.args.{number}.{key}": str(text) for number, pair in enumerate(pairs, 1)
            for key, text in zip(("type", "value"), pair)}


class Statements(PostgreSQLTest):
    def test_a_question_mark_in_quotes_or_comments_is_no_parameter(self):
        self.assert_rows("""SELECT '?''\\' AS a, E'\\'?'\n'\\'?' AS b, $x$?$$'$x$ AS c, 1 AS "?", 2 AS d$e$, -- '?
                            /* /* ? */ ' */ '{"k":1}'::jsonb ?? ? AS f LIMIT?""",
                         [{"a": "?'\\", "b": "'?'?", "c": "?$$'", "?": 1, "d$e$": 2, "f": True}],
                         attributes=arguments((12, "k"), (4, 1)))

    def test_without_parameters_a_question_mark_is_the_operator(self):
        self.assert_rows("""SELECT '{"k":1}'::jsonb ? 'k' AS a, '[]'::jsonb ?? 'k' AS b""", [{"a": True, "b": False}])

    def test_a_select_gives_the_same_by_copy_and_row_by_row(self):
        texts = ["a\tb\nc\rd\b\f\v", "\\N", "\\", "\\\\t", "", None, "\\.", "Łódź"]
        cells = ", ".join(f"{'NULL' if it is None else f'$${it}$$'}::text AS c{at}" for at, it in enumerate(texts))
        sql = f"SELECT {cells}, ARRAY['x\\y', NULL] AS list, current_query() LIKE 'COPY%' AS is_copy -- the end"
        row = {**{f"c{at}": it for at, it in enumerate(texts)}, "list": ["x\\y", None]}
        small = [{"to": "p", "content": sql}] * 9
        # A connection gives up COPY after eight small results, and takes it up again after a large one.
        self.check(self.flow({"p": QUERY}),
                   [*small, {"to": "p", "content": "SELECT generate_series(1, 1000) AS n"}, small[0]],
                   {"p.success": [*({"content_json": [{**row, "is_copy": at < 8}]} for at in range(9)),
                                  {"attributes": {"record.count": 1000}},
                                  {"content_json": [{**row, "is_copy": True}]}]})

    def test_a_select_that_fails_midway_leaves_its_connection_usable(self):
        self.check(self.flow({"p": QUERY}),
                   [{"to": "p", "content": "SELECT 1 / (5000 - n) AS n FROM generate_series(1, 9000) AS n"},
                    {"to": "p", "content": "SELECT 7 AS n"}],
                   {"p.failure": [{}], "p.success": [{"content_json": [{"n": 7}]}]})

    def test_a_parameter_without_a_type_may_stand_where_any_type_will_do(self):
        self.assert_rows("SELECT concat(?, 1) AS a WHERE ? IS NOT NULL", [{"a": "x1"}], "?stringtype=unspecified",
                         arguments((12, "x"), (12, "y")))

    def test_several_statements_with_parameters_each_give_their_result(self):
        self.check(self.flow({"p": QUERY}),
                   [{"to": "p", "content": "SELECT ? AS a; SELECT ? AS b FROM generate_series(1, 2); -- the end",
                     "attributes": arguments((4, 1), (4, 2))}],
                   {"p.success": [{"content_json": [{"a": 1}]}, {"content_json": [{"b": 2}, {"b": 2}]}]})

    def test_a_procedure_gives_its_out_parameters_and_prints_no_notice(self):
        self.database.sql("CREATE PROCEDURE twice(INOUT n int) LANGUAGE plpgsql AS "
                          "'BEGIN RAISE WARNING ''chatter''; n := 2 * n; END'")
        self.assert_rows("CALL twice(?)", [{"n": 42}], attributes=arguments((4, 21)))
        self.drop("a", "CALL twice(1)")
        self.assertNotIn("chatter", self.run_once(QUERY))

    def test_the_session_has_the_zone_of_the_host(self):
        for zone, start in (("Asia/Kolkata", "05:30:00+05:30"), ("Etc/GMT+3", "21:00:00-03")):
            self.assert_rows("SELECT to_timestamp(0)::timetz::text AS v", [{"v": start}], zone=zone)

    def test_a_year_may_have_more_than_four_digits(self):
        self.assert_rows("SELECT DATE '5874897-12-31' AS a, TIMESTAMP '12345-01-01 00:00:00.5' AS b",
                         [{"a": "5874897-12-31", "b": "12345-01-01 00:00:00.5"}])

    def test_settings_that_a_statement_changes_do_not_spoil_the_next(self):
        changes = "SET DateStyle = German; SET bytea_output = escape; SET standard_conforming_strings = off"
        query = {**QUERY, "properties": {**QUERY["properties"], "SQL Pre-Query": changes}}
        self.check(self.flow({"p": query}),
                   [{"to": "p", "content": "SELECT DATE '2024-03-01' AS a, '\\x005c'::bytea AS b, '\\' AS c, "
                                           "'[0:1]={7,8}'::int[] AS d, ARRAY[box '1,1,0,0', box '2,2,0,0'] AS e"}],
                   {"p.success": [{"content_json": [{"a": "2024-03-01", "b": [0, 92], "c": "\\", "d": [7, 8],
                                                     "e": ["(1,1),(0,0)", "(2,2),(0,0)"]}]}]})

    def test_the_generated_key(self):
        self.table("t", "id INT GENERATED ALWAYS AS IDENTITY (START 5), v TEXT")
        put = {**PUT_SQL, "properties": {**PUT_SQL["properties"], "Obtain Generated Keys": True}}
        statements = ("INSERT INTO t (v) VALUES ('returning'); -- one", "INSERT INTO t (v) VALUES ('b') RETURNING v",
                      "WITH it AS (SELECT 'c') INSERT INTO t (v) SELECT * FROM it")
        self.check(self.flow({"p": put}), [{"to": "p", "content": it} for it in statements],
                   {"p.success": [{"attributes": {"sql.generated.key": it}} for it in ("5", "b", "7")]})

    def test_tables_are_listed_with_the_types_of_jdbc(self):
        self.database.sql("CREATE SCHEMA listed; CREATE TABLE listed.a (n int) PARTITION BY LIST (n); "
                          "CREATE VIEW listed.b AS SELECT 1; COMMENT ON VIEW listed.b IS 'one'; "
                          "CREATE TABLE listed.c ()")
        lister = {"type": "ListDatabaseTables",
                  "properties": {**POOL, "Schema Pattern": "list%", "Table Types": "PARTITIONED TABLE, VIEW"}}
        self.check(self.flow({"p": lister}), [{"trigger": "p"}],
                   {"p.success": [{"attributes": {"db.table.name": "a", "db.table.type": "PARTITIONED TABLE"}},
                                  {"attributes": {"db.table.name": "b", "db.table.remarks": "one"}}]})


class Errors(PostgreSQLTest):
    def test_a_refusal_has_the_detail(self):
        self.table("t", "n INT PRIMARY KEY")
        self.assertIn("Key (n)=(1) already exists", self.refusal(INSERT, lines([{"n": 1}] * 2)))

    def test_a_refused_parameter_has_its_column(self):
        self.table("t", "n INT, address INET")
        self.assertIn("Column: address", self.refusal(INSERT, lines([{"n": 1, "address": "x"}])))

    def test_a_refusal_in_a_long_copy_has_its_row_and_column(self):
        self.table("t", "pad TEXT, address INET")
        rows = [{"pad": "x" * 100_000, "address": "x" if number == 190 else "::1"} for number in range(1, 201)]
        self.assertIn("line 190, column address", self.refusal(INSERT, lines(rows)))
        self.assertEqual(self.database.sql("SELECT count(*) FROM t"), [["0"]])

    def test_a_nul_character_is_refused(self):
        self.table("t", "v TEXT")
        self.assertIn("NUL character", self.refusal(INSERT, lines([{"v": "a\0b"}])))
        self.check(self.flow({"p": INSERT}),
                   [{"to": "p", "content": lines([{"v": "x" * 2000}] * 50 + [{"v": last}])} for last in ("a\0b", "ab")],
                   {"p.failure": [{}], "p.success": [{}]})
        self.assertEqual(self.database.sql("SELECT count(*) FROM t"), [["51"]])

    def test_a_refusal_at_the_commit_fails_the_flowfile(self):
        self.table("t", "n INT UNIQUE DEFERRABLE INITIALLY DEFERRED")
        self.check(self.flow({"put": INSERT, "run": QUERY}),
                   [{"to": "put", "content": lines([{"n": 1}] * 2)},
                    {"to": "run", "content": "INSERT INTO t VALUES (?), (1) RETURNING n",
                     "attributes": arguments((4, 1))}],
                   {"put.failure": [{}], "run.failure": [{}]})

    def test_a_faulty_statement_is_no_outage_whatever_its_class(self):
        self.table("t", "n INT")
        faulty = ["DROP DATABASE nowhere", "COPY t FROM STDIN", "COPY t TO STDOUT", "SELECT 1 / (n - 9) FROM "
                  "generate_series(1, 10) AS n"]
        self.check(self.flow({"p": QUERY}),
                   [*({"to": "p", "content": it} for it in (*faulty, "SELECT 1")),
                    {"to": "p", "content": "SELECT ?, $2::int", "attributes": arguments((4, 1))}],
                   {"p.failure": [{}] * 5, "p.success": [{}]})

    def test_what_may_pass_is_an_outage(self):
        for state in ("40001", "40P01", "53100", "55P03", "58030", "57P01", "08006", "XX001"):
            with self.subTest(state):
                self.setUp()
                sql = f"DO $$ BEGIN RAISE 'not just now' USING ERRCODE = '{state}'; END $$"
                self.assertIn("not just now", self.outage(sql=sql))

    def test_a_query_beyond_temp_file_limit_fails_alone(self):
        self.run_cases(QUERY, [(self.large_sort(), "failure", {}), ("SELECT 1", "success", {})])

    def test_a_data_file_that_the_server_cannot_open_is_an_outage(self):
        self.table("t", "n INT")
        [[path]] = self.database.sql_as_owner("CHECKPOINT; SELECT pg_relation_filepath('t')")
        file = self.database.directory / "data" / path
        file.chmod(0)
        self.addCleanup(file.chmod, 0o600)
        self.assertIn("Permission denied", self.outage(sql=lines([{"n": 1}]), processor=INSERT))

    def test_a_stop_cancels_the_statement(self):
        self.drop("a", "SELECT pg_sleep(600)")
        self.start(self.fed_by_files(QUERY))
        eventually(self.sleepers)
        self.stop()
        eventually(lambda: not self.sleepers(), 5)


class Inserts(PostgreSQLTest):
    """Each has more rows than are sent as INSERTs."""

    def setUp(self):
        super().setUp()
        self.database.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")

    def insert(self, relationship="success", count=100, field="n"):
        self.check(self.flow({"p": INSERT}), [{"to": "p", "content": lines({field: it} for it in range(count))}],
                   {f"p.{relationship}": [{}]})

    def count(self, table):
        return int(self.database.sql_as_owner(f"SELECT count(*) FROM {table}")[0][0])

    def test_many_rows_go_by_copy_and_few_by_insert(self):
        self.database.sql("CREATE TABLE t (id INT GENERATED ALWAYS AS IDENTITY, n INT, way TEXT DEFAULT "
                          "left(current_query(), 4)) PARTITION BY LIST (n); CREATE TABLE rest PARTITION OF t DEFAULT")
        self.insert(count=100)
        self.insert(count=3)
        self.assertEqual(self.database.sql("SELECT way, count(*) FROM t GROUP BY 1 ORDER BY 1"),
                         [["COPY", "100"], ["INSE", "3"]])

    def test_a_view(self):
        self.database.sql("CREATE TABLE base (n INT); CREATE VIEW t AS SELECT * FROM base")
        self.insert(count=30_000)
        self.assertEqual(self.count("base"), 30_000)

    def test_a_rule(self):
        self.database.sql("CREATE TABLE t (n INT); CREATE TABLE moved (n INT); "
                          "CREATE RULE move AS ON INSERT TO t DO INSTEAD INSERT INTO moved VALUES (NEW.n)")
        self.insert()
        self.assertEqual((self.count("t"), self.count("moved")), (0, 100))

    def test_row_level_security(self):
        self.database.sql("CREATE TABLE t (n INT); ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; "
                          "CREATE POLICY small ON t WITH CHECK (n < 100)")
        self.insert()
        self.insert("failure", count=101)
        self.assertEqual(self.count("t"), 100)

    def test_an_identity_that_is_always_generated_takes_no_value(self):
        self.database.sql('CREATE TABLE t ("N" INT GENERATED ALWAYS AS IDENTITY)')
        self.insert("failure", field="N")
        self.assertEqual(self.count("t"), 0)

    def test_notices_for_each_row_do_not_block_either_way(self):
        self.database.sql("CREATE TABLE base (n INT); CREATE VIEW t AS SELECT * FROM base; "
                          "CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS "
                          "$$ BEGIN RAISE NOTICE '%', repeat('x', 2000); RETURN NEW; END $$; "
                          "CREATE TRIGGER tell BEFORE INSERT ON base FOR EACH ROW EXECUTE FUNCTION tell()")
        self.insert(count=10_000)
        self.database.sql("DROP VIEW t; ALTER TABLE base RENAME TO t")
        self.insert(count=10_000)
        self.assertEqual(self.count("t"), 20_000)


class TransactionIds(PostgreSQLTest):
    """While the table `hold` has a row, a commit sleeps before it takes effect."""

    def setUp(self):
        super().setUp()
        self.database.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE TABLE t (n INT); "
                          "CREATE TABLE hold AS SELECT 1; CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS "
                          "'BEGIN PERFORM pg_sleep(600) FROM hold; RETURN NULL; END'; CREATE CONSTRAINT TRIGGER pause "
                          "AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pause()")
        self.drop("a", lines([{"n": 1}]))

    def as_owner_for_now(self, change, undo):
        self.database.sql_as_owner(change)
        self.addCleanup(self.database.sql_as_owner, undo)

    def kill_within_the_commit(self):
        self.start(self.fed_by_files(INSERT))
        eventually(self.sleepers)
        self.process.kill()
        self.process.wait()

    def commit_others(self, database):
        database.sql_as_owner("SELECT txid_current();" * 50 + "DROP TABLE IF EXISTS hold; CREATE TABLE hold (); "
                              "GRANT SELECT ON hold TO PUBLIC")

    def has_commit_table(self):
        return bool(self.database.sql_as_owner("SELECT 1 FROM pg_tables WHERE tablename LIKE 'sluice%'"))

    def assert_written_once(self):
        log = self.run_once(INSERT)
        self.assertEqual(self.database.sql_as_owner("SELECT n FROM t"), [["1"]], log)
        self.assertNotIn("twice", log)

    def test_an_id_is_not_given_to_another_transaction_after_a_crash(self):
        self.kill_within_the_commit()
        self.database.crash()
        self.database.start()
        self.commit_others(self.database)
        self.assert_written_once()
        self.assertFalse(self.has_commit_table())

    def test_nor_if_the_user_may_have_only_one_connection(self):
        self.as_owner_for_now("ALTER USER sluice CONNECTION LIMIT 1; ALTER SYSTEM SET wal_writer_delay = 20; "
                              "SELECT pg_reload_conf()",
                              "ALTER USER sluice CONNECTION LIMIT -1; ALTER SYSTEM RESET ALL; SELECT pg_reload_conf()")
        self.test_an_id_is_not_given_to_another_transaction_after_a_crash()

    def test_a_backend_that_still_holds_the_transaction_is_ended(self):
        self.kill_within_the_commit()
        self.database.sql("DELETE FROM hold")
        self.assert_written_once()
        self.assertEqual(self.sleepers(), 0)

    def test_a_promoted_standby_knows_that_it_did_not_commit(self):
        self.kill_within_the_commit()
        self.database.crash()
        (self.database.directory / "data" / "standby.signal").touch()
        self.database.start()
        self.database.sql_as_owner("SELECT pg_promote()")
        self.commit_others(self.database)
        self.assert_written_once()

    def test_another_cluster_does_not_pass_its_own_commit_for_ours(self):
        self.kill_within_the_commit()
        ((xid, pid),) = self.database.sql_as_owner("SELECT backend_xid, pid FROM pg_stat_activity "
                                                   "WHERE wait_event = 'PgSleep'")
        self.database.sql_as_owner(f"SELECT pg_terminate_backend({pid})")
        with self.kind() as other:
            other.sql("CREATE TABLE t (n INT);" + "SELECT txid_current();" * int(xid))
            self.assertIn("cannot tell whether", self.run_once(INSERT, other.url()))
            self.assertEqual(other.sql("SELECT n FROM t"), [["1"]])

    def test_a_user_who_may_not_ask_for_ids_gets_a_commit_table(self):
        self.as_owner_for_now("REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC",
                              "GRANT EXECUTE ON FUNCTION pg_control_system TO PUBLIC")
        self.database.sql("DELETE FROM hold")
        self.assert_written_once()
        self.assertTrue(self.has_commit_table())

    def test_a_commit_waits_for_the_disk_even_if_the_session_says_otherwise(self):
        self.database.sql("CREATE TABLE seen (setting TEXT); CREATE OR REPLACE FUNCTION pause() RETURNS trigger "
                          "LANGUAGE plpgsql AS $$ BEGIN INSERT INTO seen SELECT current_setting('synchronous_commit'); "
                          "RETURN NULL; END $$")
        self.check(self.flow({"put": PUT_SQL, "run": QUERY}, db=self.pool("?options=-c%20synchronous_commit=off")),
                   [{"to": "run", "content": "INSERT INTO t VALUES (1) RETURNING n"},
                    {"to": "put", "content": "SET synchronous_commit = off; INSERT INTO t VALUES (2)"}],
                   {"put.success": [{}], "run.success": [{}]})
        self.assertEqual(self.database.sql("SELECT setting FROM seen"), [["on"], ["on"]])
