"""The driver for MySQL and MariaDB: types, batches, errors and interruptions."""

import time

from driver_flows import PUT_SQL, QUERY, MariaDBTest, arguments, lines, put, query
from running import eventually

FORMATS = {"Timestamp Format": "yyyy-MM-dd HH:mm:ss.SSSSSSXXX", "Date Format": "yyyy-MM-dd"}
#: The second sends rows as it does to MySQL.
BATCH_FORMS = ("?useBulkStmts=true", "?useBulkStmts=false")


class Types(MariaDBTest):
    def assert_selects(self, sql, rows, url=None, zone="UTC"):
        """Both as text and as a prepared statement."""
        flow = self.flow({"p": query(**{"Record Writer": "writer", "Use Avro Logical Types": True})}, db=self.pool(url),
                         writer={"type": "JsonRecordSetWriter", "properties": FORMATS})
        self.check(flow, [{"to": "p", "content": sql},
                          {"to": "p", "content": sql + " LIMIT ?", "attributes": arguments((4, 99))}],
                   {"p.success": [{"content_json": rows}] * 2}, zone)

    def test_its_own_types_survive(self):
        rows = [{"one": True, "bits": 2**64 - 1, "big": 2**64 - 1, "middle": 2**32 - 1, "padded": 42, "y": 2024,
                 "choice": "2", "flags": "a,b", "span": "-838:59:59.500000", "address": "::1", "f": 1.5},
                {"one": False, "bits": 49, "big": 0, "middle": 0, "padded": 0, "y": 1901,
                 "choice": "1", "flags": "", "span": "100:00:00.000000", "address": None, "f": None}]
        for url in BATCH_FORMS:
            self.table("t", "one BIT(1), bits BIT(64), big BIGINT UNSIGNED, middle INT UNSIGNED, y YEAR, f FLOAT, "
                            "padded INT(6) ZEROFILL, choice ENUM('2', '1'), flags SET('a', 'b'), span TIME(6), "
                            "address INET6")
            self.run_cases(put(), [(lines(rows), "success", {})], url)
            self.assertEqual(self.database.sql("SELECT one + 0, bits + 0, big, choice, span FROM t"),
                             [["1", str(2**64 - 1), str(2**64 - 1), "2", "-838:59:59.500000"],
                              ["0", "49", "0", "1", "100:00:00.000000"]])
        # Avro has no type for 64 bits without a sign.
        self.assert_selects("SELECT * FROM t", [{**it, "big": str(it["big"]), "bits": str(it["bits"])} for it in rows])
        self.assert_selects("SELECT MIN(one) AS one, MIN(bits) AS bits FROM t", [{"one": False, "bits": "49"}])

    def test_tinyint_of_width_one_and_year(self):
        self.table("t", "flag TINYINT(1), y YEAR")
        self.database.sql("INSERT INTO t VALUES (2, 2024)")
        self.assert_selects("SELECT * FROM t", [{"flag": True, "y": 2024}])
        self.assert_selects("SELECT * FROM t", [{"flag": 2, "y": "2024-01-01"}],
                            "?tinyInt1isBit=false&yearIsDateType=true")

    def test_dates_of_zeros(self):
        self.table("t", "d DATE, s DATETIME")
        self.database.sql("INSERT INTO t VALUES (0, 0)")
        self.assert_selects("SELECT * FROM t", [{"d": "0000-00-00", "s": "0000-00-00 00:00:00"}])
        self.assert_selects("SELECT * FROM t", [{"d": None, "s": None}], "?zeroDateTimeBehavior=convertToNull")
        self.assert_selects("SELECT d FROM t", [{"d": "0001-01-01"}], "?zeroDateTimeBehavior=ROUND")
        self.run_cases(QUERY, [("SELECT * FROM t", "failure", {})], "?zeroDateTimeBehavior=EXCEPTION")

    def test_a_timestamp_keeps_its_instant_and_a_datetime_is_in_the_zone_of_the_host_or_the_url(self):
        given = ["2024-01-15 13:00:00.000001+01:00", "2024-07-15 14:00:00.000001+02:00"]
        for url, clocks in ((None, ("13", "14")), ("?serverTimezone=Asia/Tokyo", ("21", "21"))):
            self.table("t", "s TIMESTAMP(6) NULL, d DATETIME(6)")
            flow = self.flow({"p": put(**{"Record Reader": "reader"})}, db=self.pool(url),
                             reader={"type": "JsonTreeReader", "properties": FORMATS})
            rows = [{"s": it, "d": it} for it in given]
            self.check(flow, [{"to": "p", "content": lines(rows)}], {"p.success": [{}]}, "Europe/Berlin")
            self.assertEqual(self.database.sql("SELECT UNIX_TIMESTAMP(s), HOUR(d) FROM t"),
                             [["1705320000.000001", clocks[0]], ["1721044800.000001", clocks[1]]])
            self.assert_selects("SELECT * FROM t", rows, url, "Europe/Berlin")

    def test_long_values(self):
        self.table("t", "a LONGTEXT, b TEXT")
        self.database.sql("INSERT INTO t VALUES (REPEAT('é', 300000), REPEAT('x', 512)), ('', REPEAT('y', 513))")
        self.assert_selects("SELECT * FROM t", [{"a": "é" * 300_000, "b": "x" * 512}, {"a": "", "b": "y" * 513}])

    def test_a_procedure_gives_all_its_results(self):
        self.database.sql("DELIMITER $\nCREATE PROCEDURE two(n INT) "
                          "BEGIN SELECT n AS a; SELECT n + 1 AS b, 'x' AS c; END$")
        call = {"to": "p", "content": "CALL two(?)", "attributes": arguments((4, 1))}
        self.check(self.flow({"p": QUERY}), [call, call, {"to": "p", "content": "CALL two(1)"}],
                   {"p.success": [{"content_json": [{"a": 1}]}, {"content_json": [{"b": 2, "c": "x"}]}] * 3})


class Batches(MariaDBTest):
    def test_many_rows_are_inserted_updated_and_deleted_in_their_order(self):
        count = 30_001
        for url in BATCH_FORMS:
            self.table("t", "id BIGINT PRIMARY KEY, v VARCHAR(80)")
            rows = [{"id": it - 5, "v": None if it % 7 == 0 else "x" * (it % 80)} for it in range(count)]
            self.run_cases(put(), [(lines(rows), "success", {})], url)
            self.assertEqual(self.database.sql("SELECT COUNT(*), SUM(id), COUNT(v), SUM(LENGTH(v)) FROM t"),
                             [[str(it) for it in (count, sum(it["id"] for it in rows),
                                                  sum(it["v"] is not None for it in rows),
                                                  sum(len(it["v"] or "") for it in rows))]])
            changes = [{"id": -99, "v": "none"}, {"id": 1, "v": "a"}, {"id": 2, "v": None}, {"id": 1, "v": "b"}]
            for statement, expected in (("UPDATE", [["1", "b"], ["2", "NULL"]]), ("DELETE", []),
                                        ("UPSERT", [["-99", "none"], ["1", "b"], ["2", "NULL"]])):
                processor = put(statement, **{"Database Type": "MySQL", "Delete Keys": "id"})
                self.run_cases(processor, [(lines(changes), "success", {})], url)
                self.assertEqual(self.database.sql("SELECT * FROM t WHERE id IN (-99, 1, 2) ORDER BY id"), expected)

    def test_a_value_is_refused_and_not_cut_though_the_server_is_lax(self):
        self.database.sql("SET GLOBAL sql_mode = ''")
        self.addCleanup(self.database.sql, "SET GLOBAL sql_mode = DEFAULT")
        for engine in ("InnoDB", "MyISAM"):
            self.table("t", "v VARCHAR(3)")
            self.database.sql(f"ALTER TABLE t ENGINE = {engine}")
            self.run_cases(put(), [(lines([{"v": "a"}, {"v": "long"}]), "failure", {})])
            self.assertEqual(self.database.sql("SELECT * FROM t WHERE v <> 'a'"), [])

    def test_only_a_row_beyond_max_allowed_packet_fails(self):
        self.database.sql("SET GLOBAL max_allowed_packet = 65536")
        self.addCleanup(self.database.sql, "SET GLOBAL max_allowed_packet = DEFAULT")
        error = "record 1: the statement and its values take 68.4 KB, and max_allowed_packet allows 64 KB"
        for url in BATCH_FORMS:
            self.table("t", "v LONGTEXT")
            self.run_cases(put(), [(lines([{"v": "x" * 70_000}]), "failure",
                                    {"attributes": {"putdatabaserecord.error": error}}),
                                   (lines([{"v": "x" * 60_000}] * 3 + [{"v": "y" * 900}] * 500), "success", {})], url)
            self.assertEqual(self.database.sql("SELECT COUNT(*) FROM t"), [["503"]])

    def test_a_generated_key(self):
        self.table("t", "id INT AUTO_INCREMENT PRIMARY KEY, v INT")
        processor = {**PUT_SQL, "properties": {**PUT_SQL["properties"], "Obtain Generated Keys": True}}
        self.run_cases(processor, [("INSERT INTO t VALUES (41, 0)", "success", {}),
                                   ("INSERT INTO t (v) VALUES (1)", "success",
                                    {"attributes": {"sql.generated.key": "42"}})])

    def test_tables_that_differ_in_letter_case_and_columns_that_the_server_fills(self):
        self.table("T", "other INT NOT NULL")
        self.table("t", "id INT AUTO_INCREMENT PRIMARY KEY, v INT, twice INT AS (v * 2), d INT NOT NULL DEFAULT 7")
        self.run_cases(put(), [(lines([{"v": 2}]), "success", {})])
        self.assertEqual(self.database.sql("SELECT * FROM t; DROP TABLE T"), [["1", "2", "4", "7"]])


class Failures(MariaDBTest):
    def running(self, text):
        return self.database.sql(f"SELECT id FROM information_schema.processlist WHERE info LIKE '{text}%'")

    def test_an_error_among_the_rows_fails_the_flowfile_alone(self):
        sql = "SELECT IF(seq < 5000, seq, (SELECT 1 UNION SELECT s.seq)) AS n FROM seq_1_to_9000 s"
        refused = {"attributes": {"executesql.error.message": "Subquery returns more than 1 row"}}
        self.check(self.flow({"p": QUERY}),
                   [{"to": "p", "content": sql},
                    {"to": "p", "content": sql + " LIMIT ?", "attributes": arguments((4, 9000))},
                    {"to": "p", "content": "SELECT ?, ?", "attributes": arguments((4, 1))},
                    {"to": "p", "content": "SELECT 1 AS n"}],
                   {"p.failure": [refused, refused, {}], "p.success": [{"content_json": [{"n": 1}]}]})

    def test_a_result_that_is_given_up_is_not_read_to_its_end(self):
        sql = "SELECT CAST(IF(seq = 9, 0, 20240101) AS DATE) AS d FROM seq_1_to_99999999999"
        start = time.monotonic()
        self.check(self.flow({"p": QUERY}, db=self.pool("?zeroDateTimeBehavior=EXCEPTION")),
                   [{"to": "p", "content": "SELECT @kept := 7 AS n"}, {"to": "p", "content": sql},
                    {"to": "p", "content": sql + " WHERE seq > ?", "attributes": arguments((4, 0))},
                    {"to": "p", "content": "SELECT @kept AS n"}],
                   {"p.failure": [{}, {}], "p.success": [{"content_json": [{"n": 7}]}] * 2})
        self.assertLess(time.monotonic() - start, 30)
        self.assertEqual(self.running("SELECT CAST"), [])

    def test_a_timeout_and_a_stop_kill_the_statement(self):
        endless = "SELECT BENCHMARK(1e12, MD5('a'))"
        self.run_cases(query(**{"Max Wait Time": "1 sec"}), [(endless, "failure", {}), ("SELECT 1", "success", {})])
        eventually(lambda: not self.running("SELECT BENCH"), 5)
        self.drop("a", endless)
        self.start(self.fed_by_files(QUERY))
        eventually(lambda: self.running("SELECT BENCH"))
        self.stop()
        eventually(lambda: not self.running("SELECT BENCH"), 5)

    def test_socket_timeout_is_an_outage(self):
        self.assertIn("socketTimeout", self.outage("?socketTimeout=200", "SELECT SLEEP(600)"))

    def test_a_read_only_server_is_an_outage(self):
        self.table("t", "v INT")
        self.database.sql("SET GLOBAL read_only = 1")
        self.addCleanup(self.database.sql, "SET GLOBAL read_only = 0")
        self.assertIn("read-only", self.outage(None, "INSERT INTO t VALUES (1)"))

    def test_a_lock_that_is_held_too_long_is_an_outage(self):
        self.table("t", "v INT")
        self.database.sql("INSERT INTO t VALUES (1); XA START 'x'; UPDATE t SET v = 2; XA END 'x'; XA PREPARE 'x'")
        self.addCleanup(self.database.sql, "XA ROLLBACK 'x'")
        self.assertIn("Lock wait", self.outage("?sessionVariables=innodb_lock_wait_timeout=0", "UPDATE t SET v = 3"))

    def test_a_proxy_without_a_server_is_an_outage(self):
        self.assertIn("hostgroup", self.outage(None, "SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 9001, "
                                                     "MESSAGE_TEXT = 'cannot reach the hostgroup'"))

    def test_a_signal_that_the_library_hides_is_explained(self):
        self.assertIn("from 5000 to 5999", self.outage(None, "SIGNAL SQLSTATE '45000' SET MYSQL_ERRNO = 5001"))

    def test_a_killed_connection_is_an_outage(self):
        self.assertIn("killed", self.outage(None, "KILL CONNECTION_ID()"))

    def test_the_server_cannot_have_a_local_file(self):
        self.table("t", "v TEXT")
        (self.root / "private").write_text("text\n")
        self.run_cases(QUERY, [(f"LOAD DATA LOCAL INFILE '{self.root}/private' INTO TABLE t", "failure", {})],
                       "?allowLoadLocalInfile=true")
        self.assertEqual(self.database.sql("SELECT * FROM t"), [])


class Listing(MariaDBTest):
    def test_a_database_is_a_catalog(self):
        self.database.sql("CREATE TABLE listed (v INT) COMMENT 'a note'; CREATE VIEW listed_view AS SELECT 1")
        processor = {"type": "ListDatabaseTables", "properties": {"Database Connection Pooling Service": "db",
                                                                  "Table Name Pattern": "listed%"}}
        self.check(self.flow({"p": processor}), [{"trigger": "p"}],
                   {"p.success": [{"attributes": {"db.table.catalog": "shop", "db.table.fullname": "shop.listed",
                                                  "db.table.type": "TABLE", "db.table.remarks": "a note"}}]})
