"""QueryDatabaseTable, GenerateTableFetch and ListDatabaseTables against real servers.

What is expected of types, attributes and SQL text is what NiFi 2.3 gave, except where a comment says otherwise.
"""

import datetime
import decimal
import json
import os
import shutil
import subprocess
import time
from collections import Counter, defaultdict

import avro.datafile
import avro.io

from connector_kit import _peak_anonymous_bytes
from running import SLUICE, eventually
from sql_flows import OnMariaDB, OnOdbc, OnPostgreSQL

POOL = {"Database Connection Pooling Service": "db"}
MAX, ROWS = "Maximum-value Columns", "Max Rows Per Flow File"
#: In one flowfile the rows come in any order, and in several they are sorted. Each way has its own query.
BOTH_WAYS = ({}, {ROWS: 2})
UTC = datetime.timezone.utc


def query(properties, kind="QueryDatabaseTableRecord"):
    writer = {"Record Writer": "to json"} if kind.endswith("Record") else {}
    return {"type": kind, "properties": {**POOL, "Table Name": "t", **writer, **properties}}


def fetch(properties):
    return query(properties, "GenerateTableFetch")


class Reading:
    def to_files(self, source, filename=None, **connection):
        processors = {"read": source,
                      "name": {"type": "UpdateAttribute", "properties": {"filename": filename or "${uuid}"}},
                      "write": {"type": "PutFile", "terminate": ["success"],
                                "properties": {"Directory": "out", "Conflict Resolution Strategy": "replace"}}}
        return self.flow(processors, [{"from": "read", "on": "success", "to": "name", **connection},
                                      {"from": "name", "on": "success", "to": "write"}])

    def run_once(self, flow, data="data", zone="UTC"):
        self.file.write_text(json.dumps(flow))
        done = subprocess.run([SLUICE, "run", "flow.json", "--once", "--data", data], cwd=self.root, text=True,
                              capture_output=True, timeout=120, env={**os.environ, "TZ": zone})
        self.assertEqual(done.returncode, 0, done.stderr)

    def take_ids(self):
        ids = sorted(row["id"] for text in self.written().values() for row in json.loads(text))
        for path in self.root.glob("out/*"):
            path.unlink()
        return ids

    def assert_reads(self, column, steps, zone="UTC", key="PRIMARY KEY", **properties):
        """Each step has values for the column `at`, which get the next ids. A run must then give just those."""
        self.table("t", f"id INTEGER {key}, at {column}")
        last = 0
        for values in steps:
            ids = list(range(last + 1, last + 1 + len(values)))
            last += len(values)
            if values:
                rows = ",".join(f"({number}, {value})" for number, value in zip(ids, values))
                self.database.sql(f"{self.in_utc}; INSERT INTO t VALUES {rows}")
            for way, more in enumerate(BOTH_WAYS):
                self.run_once(self.to_files(query({MAX: "at", **more, **properties})), f"{column} {way}", zone)
                self.assertEqual(self.take_ids(), ids, (column, values, more))

    def test_microseconds_and_ties_in_a_timestamp(self):
        self.assert_reads(self.local_time, [["NULL", *["'2024-03-01 10:00:00.000001'"] * 3],
                                            ["'2024-03-01 10:00:00.000001'", "'2024-03-01 10:00:00.000002'"], []])

    def test_a_local_time_that_the_host_skips(self):
        self.assert_reads(self.local_time, [["'2024-03-31 02:10:00'"], ["'2024-03-31 02:20:00'"]], "Europe/Berlin")

    def test_the_hour_that_repeats_when_clocks_go_back(self):
        self.assert_reads(self.instant, [["'2024-10-27 00:50:00'"], ["'2024-10-27 01:10:00'"],
                                         ["'2024-10-27 01:10:00'", "'2024-10-27 01:20:00'"]], "Europe/Berlin")

    def test_numbers_that_a_double_cannot_tell_apart(self):
        long = "12345678901234567890.0000000000000000000"
        self.assert_reads("DECIMAL(40,20)", [[long + "1", long + "2"], [long + "2", long + "3"], []], key="")
        self.assert_reads("BIGINT", [[2**62, 2**62 + 1], [2**62 + 2]])
        self.assert_reads("FLOAT4", [["0.1"], ["0.1", "0.1000001"]])

    def test_text_is_compared_by_its_collation(self):
        self.assert_reads(self.caseless_text(), [["'a'", "'B'", "'b'", "'B'"], ["'b'", "'c''\\\\?'"], []], key="",
                          **{"Transaction Isolation Level": "TRANSACTION_REPEATABLE_READ"})

    def test_a_computed_time_does_not_make_a_row_new(self):
        self.assert_reads("INTEGER", [[1], [2]], **{"Custom Query": "SELECT t.*, CURRENT_TIMESTAMP(6) AS seen FROM t;"})

    def test_an_initial_value_from_nifi_and_state_of_another_table(self):
        self.table("t", f"id INTEGER, at {self.instant}")
        self.table("u", f"id INTEGER, at {self.instant}")
        self.database.sql(f"{self.in_utc}; INSERT INTO u VALUES (3, '2024-01-01 00:00:00');"
                          "INSERT INTO t VALUES (1, '2024-03-01 09:00:00'), (2, '2024-03-01 09:00:01')")
        source = query({MAX: "at", "initial.maxvalue.at": "2024-03-01 10:00:00.0"})
        self.run_once(self.to_files(source, "${'maxvalue.at'}"), zone="Europe/Berlin")
        self.assertEqual(list(self.written()), ["2024-03-01 10:00:01.0"])
        self.assertEqual(self.take_ids(), [2])
        self.run_once(self.to_files(query({MAX: "at", "Table Name": "u"})))
        self.assertEqual(self.take_ids(), [3])

    def test_pages_among_equal_values_are_ordered_by_the_key(self):
        """NiFi leaves the key out, of the order and of the condition."""
        self.table("t", "id INTEGER PRIMARY KEY, at INTEGER")
        self.database.sql("INSERT INTO t VALUES (1, 7), (2, 7), (3, 7)")
        key = self.quoted_id
        page = f"SELECT * FROM t WHERE at <= 7 AND (at < 7 OR {key} <= 3) ORDER BY at, {key} LIMIT 2"
        self.check(self.flow({"p": fetch({MAX: "at", "Partition Size": 2})}), [{"trigger": "p"}],
                   {"p.success": [{"content": page}, {"content": page + " OFFSET 2"}]})

    def test_pages_cover_a_later_row_with_the_same_timestamp(self):
        """NiFi loses such rows."""
        run = {"type": "ExecuteSQLRecord", "properties": {**POOL, "Record Writer": "to json"}}
        for number, (column, more) in enumerate([(self.local_time, {}), (self.instant, {}),
                                                 (self.instant, {"Column for Value Partitioning": "id"})]):
            self.table("t", f"id INTEGER PRIMARY KEY, at {column}")
            flow = self.to_files(run)
            flow["processors"]["pages"] = fetch({MAX: "at", "Partition Size": 2, **more})
            flow["connections"].append({"from": "pages", "on": "success", "to": "read"})
            for seconds in ({1: 0, 2: 1, 3: 1}, {4: 1}, {5: 1, 6: 2, 7: 1}, {}):
                self.database.sql("".join(f"INSERT INTO t VALUES ({key}, '2024-03-01 10:00:0{it}.000001');"
                                          for key, it in seconds.items()))
                self.run_once(flow, f"data {number}")
                self.assertEqual(self.take_ids(), list(seconds), (column, more))

    def test_another_name_starts_over(self):
        self.table("t", "id INTEGER")
        self.database.sql("INSERT INTO t VALUES (1)")
        flow = json.dumps(self.to_files(query({MAX: "id"})))
        for name, ids in (('"read"', [1]), ('"read"', []), ('"read again"', [1])):
            self.run_once(json.loads(flow.replace('"read"', name)))
            self.assertEqual(self.take_ids(), ids)

    def test_a_refused_query_shows_in_health_until_the_table_is_there(self):
        self.database.sql("DROP TABLE IF EXISTS t")
        self.start(self.to_files(query({MAX: "id"})))
        eventually(lambda: "exist" in (self.processor("read")["outage"] or ""))
        eventually(lambda: "exist" in str(self.ask("getHealth").json["reasons"]))
        self.database.sql("CREATE TABLE t AS SELECT 1 AS id")
        eventually(lambda: self.written() and self.ask("getHealth").json["healthy"])


class Crashes:
    def test_counted_fragments_are_completed_after_kills_and_a_restart_of_the_server(self):
        self.table("t", "id INTEGER, at INTEGER")
        self.database.sql(f"INSERT INTO t SELECT n, n / 7000 FROM {self.numbers(30_000)}")
        flow = self.to_files({**query({MAX: "at", ROWS: 100}), "every": "10 ms"},
                             "${fragment.identifier} ${fragment.count} ${fragment.index}", max_count=1)
        flow["processors"]["name"]["every"] = "3 ms"
        for kill in range(1, 5):
            self.start(flow)
            eventually(lambda: len(list(self.root.glob("out/*"))) > 50 * kill)
            self.process.kill()
            self.process.wait()
            if kill == 2:
                self.database.crash()
                self.database.start()
        self.assertLess(len(self.written()), 300)
        self.run_once(flow, "sluice-data")

        sets = defaultdict(list)
        for identifier, count, index in map(str.split, self.written()):
            sets[identifier, count].append(int(index))
        self.assertEqual([(count, sorted(it)) for (_, count), it in sets.items()], [("300", list(range(300)))])
        self.assertEqual(Counter(self.take_ids()), Counter(range(1, 30_001)))


class Types:
    """`types` has, for each column: its type, a value, and that in JSON without and with logical types."""

    def fill(self):
        self.table("t", ", ".join(f"c{number} {it[0]}" for number, it in enumerate(self.types)))
        self.database.sql(f"{self.in_utc}; INSERT INTO t VALUES ({', '.join(it[1] for it in self.types)})")

    def test_each_type_in_json(self):
        """NiFi 2.3 gives dates and times as milliseconds in a string, which drops their microseconds."""
        self.fill()
        processors = {"plain": query({}), "logical": query({"Use Avro Logical Types": True})}
        self.check(self.flow(processors), [{"trigger": name} for name in processors],
                   {f"{name}.success": [{"content_json": [{f"c{number}": (it + it[-1:])[2 + way]
                                                           for number, it in enumerate(self.types)}]}]
                    for way, name in enumerate(processors)})

    def read_avro(self, properties):
        self.run_once(self.to_files(query(properties, "QueryDatabaseTable"), "rows"))
        with avro.datafile.DataFileReader((self.root / "out" / "rows").open("rb"), avro.io.DatumReader()) as reader:
            return json.loads(reader.schema), list(reader)

    def test_each_type_in_avro(self):
        self.fill()
        schema, [row] = self.read_avro({})
        self.assertEqual((schema["namespace"], schema["name"]), ("any.data", "t"))
        self.assertEqual([field["type"][1] for field in schema["fields"][:len(self.avro_types)]], self.avro_types)
        self.assertEqual([[(byte ^ 128) - 128 for byte in it] if isinstance(it, bytes) else it for it in row.values()],
                         [it[2] for it in self.types])

    def test_logical_types_in_avro_keep_all_digits(self):
        self.table("t", f'a DECIMAL(27,7), b {self.instant}, c DATE, d TIME(6)')
        self.database.sql(f"{self.in_utc}; INSERT INTO t VALUES (12345678901234567890.1234567, "
                          "'2024-03-01 14:30:05.123456', '2024-03-01', '14:30:05.123456'), (NULL, NULL, NULL, NULL)")
        self.assertEqual(self.read_avro({"Use Avro Logical Types": True})[1],
                         [{"a": decimal.Decimal("12345678901234567890.1234567"),
                           "b": datetime.datetime(2024, 3, 1, 14, 30, 5, 123456, UTC),
                           "c": datetime.date(2024, 3, 1), "d": datetime.time(14, 30, 5, 123456)},
                          dict.fromkeys("abcd")])

    def test_the_text_of_maximums_and_of_a_listing(self):
        self.table("t", f"a DECIMAL(10,2), b DATE, c {self.local_time}, d VARCHAR(9)")
        self.database.sql("INSERT INTO t VALUES (1.5, '2024-03-01', '2024-03-01 14:30:05', 'x')")
        maximums = {"a": "1.50", "b": "2024-03-01", "c": "2024-03-01 14:30:05.0", "d": "x"}
        processors = {"query": query({MAX: "a, b, c, d"}), "fetch": fetch({MAX: "a, b, c, d"}),
                      "list": {"type": "ListDatabaseTables",
                               "properties": {**POOL, "Table Name Pattern": "t", "Include Count": True}}}
        self.check(self.flow(processors), [{"trigger": name} for name in processors] * 2, {
            "query.success": [{"attributes": {f"maxvalue.{name}": value for name, value in maximums.items()}}],
            "fetch.success": [{"content": "SELECT * FROM t WHERE a <= 1.50 AND b <= '2024-03-01' AND "
                                          "c <= '2024-03-01 14:30:05.0' AND d <= 'x' ORDER BY a, b, c, d LIMIT 10000"}],
            "list.success": [{"attributes": {"db.table.catalog": "shop", "db.table.count": "1", "db.table.name": "t",
                                             "db.table.type": "TABLE", **self.listing}}]})


class PostgreSQL:
    local_time, instant, in_utc, quoted_id = "timestamp", "timestamptz", "SET TimeZone = 'UTC'", '"id"'

    def caseless_text(self):
        self.database.sql("CREATE COLLATION IF NOT EXISTS caseless "
                          "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
        return "text COLLATE caseless"

    def numbers(self, count):
        return f"generate_series(1, {count}) n"


class ReadingOnPostgreSQL(Reading, Crashes, Types, PostgreSQL, OnPostgreSQL):
    types = [("smallint", "1", 1), ("integer", "2", 2), ("bigint", "5000000000", 5000000000), ("real", "0.25", 0.25),
             ("double precision", "0.1", 0.1), ("numeric(10,2)", "1.5", "1.50", 1.5), ("boolean", "true", True),
             ("bytea", "'\\x00ff'", [0, -1]), ("char(3)", "'ab'", "ab "), ("text", "''", ""), ("text", "NULL", None),
             ("date", "'2024-03-01'", "2024-03-01", 1709251200000), ("time", "'14:30:05'", "14:30:05", 52205000),
             ("timestamp", "'2024-03-01 14:30:05'", "2024-03-01 14:30:05.0", 1709303405000),
             ("timestamp", "'2024-03-01 14:30:05.123456'", "2024-03-01 14:30:05.123456", 1709303405123),
             ("uuid", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
             ("jsonb", "'{\"a\": 1}'", '{"a": 1}'),
             # NiFi leaves out the offset, rounds to 2, and writes an array into Avro as the bytes of its text.
             ("timestamptz", "'2024-03-01 14:30:05.25+02'", "2024-03-01 12:30:05.25+00:00", 1709296205250),
             ("numeric", "1.53", "1.53", 1.53), ("integer[]", "'{{1,2},{3,NULL}}'", [[1, 2], [3, None]]),
             ("timestamp", "'infinity'", "infinity")]
    avro_types = ["int", "int", "long", "float", "double", "string", "boolean", "bytes", *["string"] * 11]
    listing = {"db.table.fullname": "shop.public.t", "db.table.schema": "public", "db.table.remarks": None}

    def test_a_question_mark_in_the_condition_is_an_operator(self):
        self.assert_reads("INTEGER", [[1], [2]], **{"Additional WHERE clause": "'[\"a\"]'::jsonb ? 'a'"})

    def test_each_page_comes_once_through_back_pressure_and_a_kill(self):
        self.table("t", "id INTEGER")
        self.database.sql("INSERT INTO t VALUES (1), (200)")
        for data in ("as a source", "with input"):
            flow = self.to_files(fetch({MAX: "id", "Column for Value Partitioning": "id", "Partition Size": 1}),
                                 max_count=1)
            flow["processors"]["name"]["every"] = "5 ms"
            if data == "with input":
                flow["processors"]["start"] = {"type": "GetFile", "properties": {"Input Directory": "in"}}
                flow["connections"].append({"from": "start", "on": "success", "to": "read"})
                self.drop("go", "x")
            self.start(flow, data=data)
            eventually(lambda: len(self.written()) > 20)
            self.process.kill()
            self.process.wait()
            self.assertLess(len(self.written()), 200)
            self.run_once(flow, data)
            self.assertCountEqual(self.written().values(), [
                f"SELECT * FROM t WHERE id <= 200 AND id >= {it} AND id < {it + 1}" for it in range(1, 201)])
            shutil.rmtree(self.root / "out")

    def peak_bytes(self, count, properties):
        rows = f"SELECT generate_series(1, {count}) AS id, 7 AS at, 'some text of a usual length' AS text"
        source = {**query({"Custom Query": rows, **properties}), "terminate": ["success"]}
        self.file.write_text(json.dumps(self.flow({"read": source})))
        with subprocess.Popen([SLUICE, "run", "flow.json", "--once"], cwd=self.root, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL) as process:
            peak = _peak_anonymous_bytes(process)
        self.assertEqual(process.returncode, 0)
        return peak

    def test_memory_does_not_grow_with_the_number_of_waiting_flowfiles(self):
        self.assertLess(self.peak_bytes(1_000_000, {ROWS: 1}), self.peak_bytes(100_000, {ROWS: 1}) + 30e6)

    def test_an_idle_run_only_counts_many_ties_and_a_later_one_still_comes(self):
        self.table("t", "id INTEGER PRIMARY KEY, at INTEGER")
        self.database.sql(f"INSERT INTO t SELECT n, 7 FROM {self.numbers(5000)}")
        self.start(self.to_files({**query({MAX: "at"}), "every": "0 sec"}))
        eventually(self.written)
        self.assertEqual(len(self.take_ids()), 5000)
        last_query = "SELECT query_start FROM pg_stat_activity WHERE query LIKE 'SELECT CAST(MAX(at)%COUNT(*)%'"
        starts, end = set(), time.monotonic() + 1.5
        while time.monotonic() < end:
            starts.update(row[0] for row in self.database.sql(last_query))
        self.assertIn(len(starts), (1, 2, 3))
        self.database.sql("INSERT INTO t VALUES (0, 7)")
        eventually(self.written)
        self.assertEqual(self.take_ids(), [0])


class ReadingOnOdbc(Reading, PostgreSQL, OnOdbc):
    pass


class ReadingOnMariaDB(Reading, Crashes, Types, OnMariaDB):
    local_time, instant, in_utc, quoted_id = "DATETIME(6)", "TIMESTAMP(6) NULL", "SET time_zone = '+00:00'", "`id`"
    types = [("tinyint", "1", 1), ("int unsigned", "4000000000", 4000000000),
             ("bigint unsigned", "18446744073709551615", "18446744073709551615"),
             ("bigint", "-5000000000", -5000000000),
             ("mediumint unsigned NOT NULL", "3", 3), ("float", "0.25", 0.25), ("double", "0.1", 0.1),
             ("tinyint(1)", "1", True), ("bit(1)", "1", True), ("blob", "x'00ff'", [0, -1]),
             ("decimal(10,2)", "1.5", "1.50", 1.5), ("text", "''", ""), ("json", "'{\"a\": 1}'", '{"a": 1}'),
             ("enum('a','b')", "'b'", "b"), ("date", "'2024-03-01'", "2024-03-01", 1709251200000),
             ("time", "'14:30:05'", "14:30:05", 52205000),
             ("datetime", "'2024-03-01 14:30:05'", "2024-03-01 14:30:05.0", 1709303405000),
             ("timestamp(6) NULL", "'2024-03-01 14:30:05.123456'", "2024-03-01 14:30:05.123456", 1709303405123)]
    avro_types = ["int", "long", "string", "long", "int", "float", "double", "boolean", "boolean", "bytes",
                  *["string"] * 8]
    listing = {"db.table.fullname": "shop.t", "db.table.schema": None, "db.table.remarks": ""}

    def caseless_text(self):
        return "VARCHAR(9) COLLATE utf8mb4_general_ci"

    def numbers(self, count):
        return f"(SELECT seq AS n FROM seq_1_to_{count}) numbers"
