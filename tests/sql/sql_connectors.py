"""PutDatabaseRecord and QueryDatabaseTableRecord, as the connector kit needs them."""

from connector_kit import SinkRules, SourceRules
from database_servers import Server
from private_server import PASSWORD
from sql_flows import COMMIT, READERS_AND_WRITERS


class SqlConnector:
    secret = PASSWORD
    transit_uri = "jdbc:"

    @property
    def server(self):
        return self.database if isinstance(self.database, Server) else None

    def pool(self, port, secret):
        pool = self.database.pool(port)
        if self.server:
            pool["properties"]["Password"] = secret
        return pool


class SqlSink(SqlConnector, SinkRules):
    commit_marker = COMMIT
    refused_record = {"number": -1, "text": "refused"}
    refusal_words = "never_negative"

    def reset(self):
        """With no key, so that the table would take a row twice."""
        self.table("records", "number INTEGER, text VARCHAR(100), CONSTRAINT never_negative CHECK (number >= 0)")

    def services(self, port, secret):
        return {"db": self.pool(port, secret), "json": READERS_AND_WRITERS["json"]}

    def connector(self):
        return {"type": "PutDatabaseRecord", "tasks": 2,
                "properties": {"Database Connection Pooling Service": "db", "Record Reader": "json",
                               "Statement Type": "INSERT", "Table Name": "records"}}

    def stored(self):
        return [(int(number), text) for number, text in self.database.sql("SELECT number, text FROM records")]


class SqlSource(SqlConnector, SourceRules):
    """Each value of the maximum-value column is shared by 3,000 rows, which neither polls nor flowfiles end with."""

    records, kills, server_restarts = 200_000, 20, 2

    def reset(self):
        self.table("records", "number INTEGER, changed INTEGER, text VARCHAR(100)")
        self.database.sql("CREATE INDEX by_change ON records (changed)")

    def services(self, port, secret):
        return {"db": self.pool(port, secret),
                "lines": {"type": "JsonRecordSetWriter", "properties": {"Output Grouping": "output-oneline"}}}

    def connector_with(self, is_one_flowfile):
        parts = {} if is_one_flowfile else {"Max Rows Per Flow File": 700, "Output Batch Size": 2}
        return {"type": "QueryDatabaseTableRecord", "every": "100 ms",
                "properties": {"Database Connection Pooling Service": "db", "Record Writer": "lines",
                               "Table Name": "records", "Maximum-value Columns": "changed", **parts}}

    def offer(self, numbers):
        self.database.sql("".join(
            "INSERT INTO records VALUES " + ",".join(f"({it},{it // 3000},'record {it:>90}')" for it in part) + ";"
            for part in (numbers[first:first + 2000] for first in range(0, len(numbers), 2000))))
