"""Small flows for the tests of the drivers for MariaDB and ODBC."""

import json

import database_servers
from postgresql_flows import POOL, QUERY, PostgreSQLTest


def put(statement="INSERT", **properties):
    return {"type": "PutDatabaseRecord", "properties": {**POOL, "Record Reader": "json", "Statement Type": statement,
                                                        "Table Name": "t", **properties}}


def query(**properties):
    return {**QUERY, "properties": {**QUERY["properties"], **properties}}


def arguments(*pairs):
    """The attributes for pairs of a JDBC type and a value."""
    return {f"sql.args.{number}.{part}": str(text)
            for number, pair in enumerate(pairs, 1) for part, text in zip(("type", "value"), pair)}


class DriverTest(PostgreSQLTest):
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


class MariaDBTest(DriverTest):
    kind = database_servers.MariaDB


class OdbcTest(DriverTest):
    kind = database_servers.PostgreSQLByOdbc
