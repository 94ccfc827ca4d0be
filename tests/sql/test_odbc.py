"""The ODBC driver: how URLs become connection strings, and statements by PostgreSQL's ODBC driver."""

import os
import subprocess
from unittest import mock

from database_servers import DATABASE
from driver_flows import POOL, PUT_SQL, QUERY, OdbcTest, arguments, lines, put, query
from running import eventually
from unreliable_link import UnreliableLink

#: An ODBC driver that appends each connection string to the file `logins`, and connects to nothing.
RECORDER = r"""
#include <stdio.h>
short SQLAllocHandle(short type, void* parent, void** handle) { static char any; *handle = &any; return 0; }
short SQLFreeHandle(short type, void* handle) { return 0; }
short SQLDriverConnect(void* link, void* window, char* text, short size, char* out, short room, short* n, short ask) {
  FILE* file = fopen("logins", "a");
  fprintf(file, "%s\n", text);
  fclose(file);
  return -1;
}
"""
MICROSOFT = "ODBC Driver 18 for SQL Server"


class Urls(OdbcTest):
    """Only the recording driver is registered, so no host of these URLs is reached."""

    def register(self, *names):
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", "recorder.so", "-"], input=RECORDER, text=True,
                       cwd=self.root, check=True)
        (self.root / "odbcinst.ini").write_text("".join(f"[{it}]\nDriver={self.root}/recorder.so\n" for it in names))
        self.enterContext(mock.patch.dict(os.environ, {"ODBCSYSINI": str(self.root), "HOME": str(self.root)}))

    def assert_logins(self, expected, **properties):
        """Each URL gives its connection string, in any order of the keys."""
        pools = {f"db{number}": {"type": "DBCPConnectionPool",
                                 "properties": {"Database Connection URL": url, **properties}}
                 for number, url in enumerate(expected)}
        readers = {f"read {name}": {"type": "ExecuteSQL", "terminate": ["success"],
                                    "properties": {**dict.fromkeys(POOL, name), "SQL Query": "SELECT 1"}}
                   for name in pools}
        logins = self.root / "logins"
        logins.write_text("")
        self.start({"services": pools, "processors": readers})
        eventually(lambda: len(set(logins.read_text().splitlines())) >= len(expected))
        self.stop()
        self.assertCountEqual([sorted(it.rstrip(";").split(";")) for it in set(logins.read_text().splitlines())],
                              [sorted(it.split(";")) for it in expected.values()])

    def test_sql_server_by_the_newest_driver_of_microsoft(self):
        self.register("ODBC Driver 9 for SQL Server", MICROSOFT, "FreeTDS", "Another")
        usual = f"Driver={MICROSOFT};APP=sluice;ConnectRetryCount=0;"
        self.assert_logins({
            "jdbc:sqlserver://a.invalid:14;databaseName=shop;user=u;password={p;Encrypt=No}}}":
                usual + "Server=tcp:a.invalid,14;Database=shop;UID=u;PWD={p;Encrypt=No}}};Encrypt=Yes;"
                        "TrustServerCertificate=No",
            "jdbc:sqlserver://b.invalid\\SALES;encrypt=true;trustServerCertificate=true;odbc.Language=Deutsch":
                usual + "Server=tcp:b.invalid\\SALES;Encrypt=Yes;TrustServerCertificate=Yes;Language=Deutsch",
            "jdbc:sqlserver://;serverName=c.invalid;encrypt=strict;integratedSecurity=true;odbcDriver=Another":
                "Driver=Another;APP=sluice;ConnectRetryCount=0;Server=tcp:c.invalid;Encrypt=Strict;"
                "TrustServerCertificate=No;Trusted_Connection=Yes",
            "jdbc:jtds:sqlserver://d.invalid:15/shop;domain=CORP;user=u":
                usual + "Server=tcp:d.invalid,15;Database=shop;UID=CORP\\u;Encrypt=No;TrustServerCertificate=No"})

    def test_freetds_is_not_used_where_a_certificate_is_to_be_checked(self):
        self.register("FreeTDS")
        self.assert_logins({"jdbc:sqlserver://a.invalid;trustServerCertificate=true":
                            "Driver=FreeTDS;APP=sluice;ClientCharset=UTF-8;Server=a.invalid;Port=1433;TDS_Version=auto;"
                            "Encryption=require"})
        self.assertIn("msodbcsql18", self.outage("jdbc:sqlserver://a.invalid"))

    def test_oracle_and_db2(self):
        self.register("Oracle 21 ODBC driver", "IBM DB2 ODBC DRIVER")
        oracle = "Driver=Oracle 21 ODBC driver;DBQ="
        described = "(DESCRIPTION=(ADDRESS=(PROTOCOL=TCP)(HOST={})(PORT=15))(CONNECT_DATA=(SID=ORCL)))".format
        self.assert_logins({
            "jdbc:oracle:thin:@a.invalid:15:ORCL": oracle + described("a.invalid"),
            "jdbc:oracle:thin:@" + described("b.invalid"): oracle + described("b.invalid"),
            'jdbc:oracle:thin:u/"p@/:"@//c.invalid:15/sales': oracle + "//c.invalid:15/sales;UID=u;PWD=p@/:",
            "jdbc:oracle:thin:u/p@tcps://d.invalid:15/sales": oracle + "tcps://d.invalid:15/sales;UID=u;PWD=p",
            "jdbc:oracle:oci:@alias": oracle + "alias",
            "jdbc:db2://e.invalid:15/SHOP:sslConnection=true;currentSchema=S;":
                "Driver=IBM DB2 ODBC DRIVER;Database=SHOP;Hostname=e.invalid;Port=15;Protocol=TCPIP;CurrentSchema=S;"
                "Security=SSL;SSLClientHostnameValidation=Basic"})
        self.assertIn("semicolon", self.validate("jdbc:oracle:thin:@alias;UID=other", 2))

    def test_any_driver_or_data_source_with_the_properties_of_the_pool(self):
        self.register("Another")
        (self.root / "odbc.ini").write_text("[sales]\nDriver=Another\n")
        added = ";UID=u;PWD={ a;b};Mode=fast"
        self.assert_logins({"jdbc:odbc:sales": "DSN=sales" + added,
                            "jdbc:odbc:Driver={Another}; Key={x;}}};uid=old": "Driver={Another};Key={x;}}}" + added},
                           **{"Database User": "u", "Password": " a;b", "Mode": "fast"})

    def test_validate_warns_that_a_socket_timeout_has_no_effect(self):
        self.register(MICROSOFT)
        self.assertIn("no effect", self.validate("jdbc:sqlserver://a.invalid;socketTimeout=5"))

    def test_a_missing_driver_is_named(self):
        self.register()
        self.assertIn("Instant Client", self.validate("jdbc:oracle:thin:@alias"))
        self.assertIn("msodbcsql18", self.outage("jdbc:sqlserver://a.invalid"))
        self.assertIn("trustStore", self.validate("jdbc:sqlserver://a.invalid;trustStore=a.jks", 2))


class Statements(OdbcTest):
    def test_a_password_stays_one_value(self):
        for number, password in enumerate(("a};Database=none;{ b", "50%+1", "zażółć")):
            self.database.sql_as_owner(f"CREATE USER u{number} PASSWORD '{password}'")
            pool = self.pool(**{"Database User": f"u{number}", "Password": password})
            self.check(self.flow({"p": QUERY}, db=pool), [{"to": "p", "content": "SELECT current_database() AS name"}],
                       {"p.success": [{"content_json": [{"name": DATABASE}]}]})

    def test_parameters_have_their_types(self):
        self.assert_rows("SELECT ? AS n, ? + 1 AS m, ? AS t, NOT ? AS b",
                         [{"n": 7, "m": 2**40 + 1, "t": "ł😀", "b": False}],
                         attributes=arguments((4, 7), (-5, 2**40), (12, "ł😀"), (16, "true")))

    def test_a_query_after_a_comment_has_a_cursor_and_a_with_that_writes_has_none(self):
        self.assert_rows("-- first\n/* second */ SELECT count(*) AS n FROM pg_cursors WHERE name <> ''", [{"n": 1}])
        self.table("t", "id INTEGER")
        self.assert_rows("WITH added AS (INSERT INTO t VALUES (7) RETURNING id) SELECT * FROM added", [{"id": 7}])
        self.assertEqual(self.database.sql("SELECT * FROM t"), [["7"]])

    def test_results_around_the_size_of_a_page(self):
        self.run_cases(QUERY, [(f"(SELECT generate_series(1, {count}) AS n);", "success",
                                {"content_json": [{"n": it + 1} for it in range(count)]})
                               for count in (0, 1, 249, 250, 251, 500)])

    def test_a_connection_that_ends_within_a_later_page_of_rows_is_an_outage(self):
        self.drop("a", "SELECT 'row ' || n || '.' AS t FROM generate_series(1, 1000) n")
        with UnreliableLink(self.database.port) as link:
            was_cut = link.cut_within_answer(b"row 600.")
            self.start(self.fed_by_files(QUERY, self.database.url(link.port)))
            eventually(lambda: self.processor("p")["sent"].get("success", {}).get("count"))
            self.assertTrue(was_cut.is_set())
            self.assertEqual(self.get("getStatistics")["dead_letters"], 0)

    def test_values_around_the_size_of_a_piece(self):
        sizes = [4095, 8190, 8191, 8192, 8193, 16382, 16383]
        self.assert_rows(f"SELECT repeat('x', n - 1) || '😀' AS t, length(b) AS n FROM unnest(ARRAY{sizes}) n, "
                         "convert_to(repeat('y', n), 'UTF8') b", [{"t": "x" * (it - 1) + "😀", "n": it} for it in sizes])

    def test_rows_arrive_in_batches_and_only_the_flowfile_with_a_bad_one_fails(self):
        self.table("t", "id INTEGER PRIMARY KEY, v TEXT")
        good = [{"id": it, "v": "x" * (300_000 if it == 1500 else it % 9)} for it in range(2500)]
        bad = [{"id": 7 if it == 3250 else it, "v": None} for it in range(3000, 3300)]
        self.run_cases(put(), [(lines(good), "success", {}), (lines(bad), "failure", {}),
                               (lines([{"id": -1, "v": "a\0b"}]), "failure", {})])
        self.assertEqual(self.database.sql("SELECT count(*), sum(length(v)) FROM t"),
                         [["2500", str(sum(len(it["v"]) for it in good))]])

    def test_a_deferred_constraint_fails_the_flowfile(self):
        self.table("t", "id INTEGER UNIQUE DEFERRABLE INITIALLY DEFERRED")
        self.run_cases(put(), [(lines([{"id": 1}] * 2), "failure", {}), (lines([{"id": 1}]), "success", {})])
        self.assertEqual(self.database.sql("SELECT * FROM t"), [["1"]])

    def test_a_name_is_no_pattern_and_may_be_on_the_search_path(self):
        self.database.sql("CREATE SCHEMA sluice; CREATE TABLE public.axb (other INTEGER NOT NULL);"
                          "CREATE TABLE public.a_b "
                          "(id INTEGER GENERATED ALWAYS AS IDENTITY, k INTEGER PRIMARY KEY, tags TEXT[])")
        self.addCleanup(self.database.sql, "DROP SCHEMA sluice CASCADE")
        for statement, tags in (("INSERT", ["a"]), ("UPDATE", ["b,c", None])):
            self.run_cases(put(statement, **{"Table Name": "A_B"}), [(lines([{"k": 5, "tags": tags}]), "success", {})])
        self.assertEqual(self.database.sql("SELECT * FROM a_b"), [["1", "5", '{"b,c",NULL}']])

    def test_tables_are_listed(self):
        self.database.sql("CREATE SCHEMA far; CREATE TABLE far.listed (v INTEGER); CREATE VIEW listed_view AS SELECT 1")
        processor = {"type": "ListDatabaseTables", "properties": {**POOL, "Table Name Pattern": "listed%"}}
        self.check(self.flow({"p": processor}), [{"trigger": "p"}],
                   {"p.success": [{"attributes": {"db.table.schema": "far", "db.table.name": "listed"}}]})

    def test_a_generated_key(self):
        self.table("t", "id SERIAL, v INTEGER")
        processor = {**PUT_SQL, "properties": {**PUT_SQL["properties"], "Obtain Generated Keys": True}}
        self.run_cases(processor, [("INSERT INTO t (v) VALUES (7); -- one", "success",
                                    {"attributes": {"sql.generated.key": "1"}})])

    def test_an_error_among_the_rows_fails_the_flowfile_alone(self):
        self.run_cases(QUERY, [("SELECT 1 / (90000 - n) AS n FROM generate_series(1, 99999) n", "failure", {}),
                               ("SELECT 1 AS n", "success", {"content_json": [{"n": 1}]})])

    def test_a_faulty_statement_is_no_outage_whatever_its_class(self):
        self.table("t", "stdin INTEGER")
        faulty = ["COPY t FROM STDIN", "SELECT 1; copy (SELECT 1) to /* us */ stdout", self.large_sort(),
                  "SET LOCAL statement_timeout = 100; SELECT pg_sleep(600)",
                  *(f"DO $$ BEGIN RAISE 'no' USING ERRCODE = '{it}'; END $$" for it in ("08P01", "55006", "58P01"))]
        self.run_cases(QUERY, [*((it, "failure", {}) for it in faulty),
                               ("SELECT 1 AS copy FROM t WHERE 1 IS DISTINCT FROM stdin", "success", {})])

    def test_a_timeout_and_a_stop_cancel_the_statement(self):
        self.run_cases(query(**{"Max Wait Time": "1 sec"}),
                       [("SELECT pg_sleep(600)", "failure", {}), ("SELECT 1", "success", {})])
        eventually(lambda: not self.sleepers(), 5)
        self.drop("a", "SELECT pg_sleep(600)")
        self.start(self.fed_by_files(QUERY))
        eventually(self.sleepers)
        self.stop()
        eventually(lambda: not self.sleepers(), 5)

    def test_a_connection_that_the_server_ends_is_an_outage(self):
        self.assertIn("connection", self.outage(None, "SELECT pg_terminate_backend(pg_backend_pid())"))

    def test_a_lock_that_is_not_available_is_an_outage(self):
        self.assertIn("busy", self.outage(None, "DO $$ BEGIN RAISE 'busy' USING ERRCODE = '55P03'; END $$"))
