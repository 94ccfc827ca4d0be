"""Flows against real databases.

A test class has a mixin with its tests, and one subclass for each database that they are to run on:

    class Inserts:
        def test_...(self): ...

    class InsertsOnPostgreSQL(Inserts, OnPostgreSQL): pass
"""

import atexit
import json
import os
import subprocess

import database_servers
from running import SLUICE, FlowTest

READERS_AND_WRITERS = {"csv": {"type": "CSVReader", "properties": {"Treat First Line as Header": True}},
                       "json": {"type": "JsonTreeReader"},
                       "to json": {"type": "JsonRecordSetWriter"}}

# The commit of a batch, and not the one by which PostgreSQL's driver makes the batch's id durable.
COMMIT = rb"(?s)\A(?!.*SAVEPOINT s;).*COMMIT"

_running = {}


class SqlTest(FlowTest):
    """`self.database` is shared by all the tests of a file, so each drops and makes its own tables."""

    kind = None

    @classmethod
    def setUpClass(cls):
        if cls.kind not in _running:
            _running[cls.kind] = cls.kind().__enter__()
            atexit.register(_running[cls.kind].__exit__)
        cls.database = _running[cls.kind]

    def table(self, name, columns):
        self.database.sql(f"DROP TABLE IF EXISTS {name}; CREATE TABLE {name} ({columns})")

    def flow(self, processors, connections=(), **services):
        """It has the pool `db`, and those of READERS_AND_WRITERS that it names."""
        used = {name: it for name, it in READERS_AND_WRITERS.items() if f'": "{name}"' in json.dumps(processors)}
        return {"services": {"db": self.database.pool(), **used, **services}, "processors": processors,
                "connections": list(connections)}

    def check(self, flow, inputs, expect, zone="UTC", **more):
        """Runs a stepwise flow test against the real database."""
        test = {"name": self.id(), "flow": flow, "inputs": inputs, "expect": expect, "stepwise": True}
        (self.root / "test.json").write_text(json.dumps({"tests": [{**test, **more}]}))
        done = subprocess.run([SLUICE, "test", "--live", "test.json"], cwd=self.root, capture_output=True, text=True,
                              timeout=120, env={**os.environ, "TZ": zone})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


class OnPostgreSQL(SqlTest):
    kind = database_servers.PostgreSQL


class OnOdbc(SqlTest):
    kind = database_servers.PostgreSQLByOdbc


class OnMariaDB(SqlTest):
    kind = database_servers.MariaDB


class OnSQLite(SqlTest):
    kind = database_servers.SQLite
