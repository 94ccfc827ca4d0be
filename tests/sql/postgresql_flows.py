"""Small flows for the tests of the PostgreSQL driver."""

import json

from running import eventually
from sql_flows import OnPostgreSQL

POOL = {"Database Connection Pooling Service": "db"}
QUERY = {"type": "ExecuteSQLRecord", "properties": {**POOL, "Record Writer": "to json"}}
PUT_SQL = {"type": "PutSQL", "properties": {"JDBC Connection Pool": "db"}}
INSERT = {"type": "PutDatabaseRecord",
          "properties": {**POOL, "Record Reader": "json", "Statement Type": "INSERT", "Table Name": "t"}}


def lines(records):
    return "".join(json.dumps(it) + "\n" for it in records)


class PostgreSQLTest(OnPostgreSQL):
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

    def sleepers(self):
        return len(self.database.sql_as_owner("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
