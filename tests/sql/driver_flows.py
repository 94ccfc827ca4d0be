"""Small flows for the tests of the drivers."""

import json

from private_server import USER
from running import eventually
from sql_flows import OnMariaDB, OnOdbc, OnPostgreSQL, SqlTest

POOL = {"Database Connection Pooling Service": "db"}
QUERY = {"type": "ExecuteSQLRecord", "properties": {**POOL, "Record Writer": "to json"}}
PUT_SQL = {"type": "PutSQL", "properties": {"JDBC Connection Pool": "db"}}
INSERT = {"type": "PutDatabaseRecord",
          "properties": {**POOL, "Record Reader": "json", "Statement Type": "INSERT", "Table Name": "t"}}


def lines(records):
    return "".join(json.dumps(it) + "\n" for it in records)


def put(statement="INSERT", **properties):
    return {"type": "PutDatabaseRecord", "properties": {**POOL, "Record Reader": "json", "Statement Type": statement,
                                                        "Table Name": "t", **properties}}


def query(**properties):
    return {**QUERY, "properties": {**QUERY["properties"], **properties}}


def arguments(*pairs):
    """The attributes for pairs of a JDBC type and a value."""
    return {f"sql.args.{number}.{part}": str(text)
            for number, pair in enumerate(pairs, 1) for part, text in zip(("type", "value"), pair)}


class DriverTest(SqlTest):
    def pool(self, url=None, **properties):
        """`url` may also be just the parameters, from their `?` on."""
        pool = self.database.pool()
        if url:
            properties["Database Connection URL"] = self.database.url() + url if url.startswith("?") else url
        return {**pool, "properties": {**pool["properties"], **properties}}

    def assert_rows(self, sql, rows, url=None, attributes=None, zone="UTC"):
        self.check(self.flow({"p": QUERY}, db=self.pool(url)),
                   [{"to": "p", "content": sql, "attributes": attributes or {}}],
                   {"p.success": [{"content_json": rows}]}, zone)

    def fed_by_files(self, processor, url=None, **properties):
        return self.flow({"read": {"type": "GetFile", "properties": {"Input Directory": "in"}},
                          "p": {**processor, "terminate": ["success"]}},
                         [{"from": "read", "on": "success", "to": "p"}], db=self.pool(url, **properties))

    def run_once(self, processor, url=None):
        """Returns the log."""
        self.file.write_text(json.dumps(self.fed_by_files(processor, url)))
        return self.sluice("run", "flow.json", "--once", status=None)

    def refusal(self, processor, content):
        """The dead letter that the content becomes, as text."""
        self.drop("a", content)
        self.start(self.fed_by_files(processor))
        letters = eventually(lambda: self.get("listDeadLetters")["dead_letters"])
        self.stop()
        return json.dumps(letters[-1])

    def outage(self, url=None, sql="SELECT 1", processor=QUERY):
        """Why `/health` says that the statement cannot be run."""
        self.drop("a", sql)
        self.start(self.fed_by_files(processor, url))
        eventually(lambda: not self.ask("getHealth").json["healthy"])
        reasons = " ".join(self.ask("getHealth").json["reasons"])
        self.assertEqual(self.get("getStatistics")["dead_letters"], 0)
        self.stop()
        return reasons

    def validate(self, url, status=0):
        self.file.write_text(json.dumps(self.fed_by_files(QUERY, url)))
        said = self.sluice("validate", "flow.json", status=None)
        self.sluice("validate", "flow.json", status=status)
        return said

    def run_cases(self, processor, cases, url=None, zone="UTC"):
        """Each case is a content and the relationship that it takes, with what is expected of the flowfile there."""
        expect = {}
        for _, relationship, flowfile in cases:
            expect.setdefault(f"p.{relationship}", []).append(flowfile)
        self.check(self.flow({"p": processor}, db=self.pool(url)), [{"to": "p", "content": it[0]} for it in cases],
                   expect, zone)


class PostgreSQLTest(DriverTest, OnPostgreSQL):
    def sleepers(self):
        return len(self.database.sql_as_owner("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))

    def large_sort(self):
        """A query that needs more temporary files than the user may have during this test."""
        self.database.sql_as_owner(f"ALTER USER {USER} SET temp_file_limit = '64kB'")
        self.addCleanup(self.database.sql_as_owner, f"ALTER USER {USER} RESET temp_file_limit")
        return "SELECT * FROM generate_series(1, 900000) ORDER BY 1 DESC"


class OdbcTest(OnOdbc, PostgreSQLTest):
    pass


class MariaDBTest(DriverTest, OnMariaDB):
    pass
