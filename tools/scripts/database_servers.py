#!/usr/bin/env python3
"""Private database servers on loopback, for the tests, the benchmark and the examples.

As a command, it starts one, prints its JDBC URL, and removes it when it is interrupted.
"""

import abc
import argparse
import contextlib
import os
import pwd
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path
from typing import Any

from private_server import PASSWORD, USER, InTemporaryDirectory, PrivateServer, output_of

DATABASE = "shop"


class Database(InTemporaryDirectory):
    """An empty database in a temporary directory. Use it in a `with` statement."""

    @abc.abstractmethod
    def url(self, port: int | None = None) -> str:
        """Its JDBC URL, through another port if one is given."""

    @abc.abstractmethod
    def sql(self, text: str) -> list[list[str]]:
        """Runs statements with the database's own client, and returns the rows. A null is `NULL`."""

    def pool(self, port: int | None = None) -> dict[str, Any]:
        """The service for a flow file."""
        properties = {"Database Connection URL": self.url(port), "Database User": USER, "Password": PASSWORD}
        return {"type": "DBCPConnectionPool", "properties": properties}


class SQLite(Database):
    def url(self, port: int | None = None) -> str:
        return f"jdbc:sqlite:{self.directory}/{DATABASE}.db"

    def pool(self, port: int | None = None) -> dict[str, Any]:
        return {"type": "DBCPConnectionPool", "properties": {"Database Connection URL": self.url()}}

    def sql(self, text: str) -> list[list[str]]:
        rows: list[list[str]] = []
        with contextlib.closing(sqlite3.connect(self.directory / f"{DATABASE}.db", 60, isolation_level=None)) as link:
            statement = ""
            for part in text.split(";"):
                statement += part + ";"
                if sqlite3.complete_statement(statement):
                    rows += [["NULL" if it is None else str(it) for it in row] for row in link.execute(statement)]
                    statement = ""
        return rows


class Server(Database, PrivateServer):
    """A database behind a port."""


class PostgreSQL(Server):
    clean_stop = signal.SIGINT

    @staticmethod
    def program(name: str) -> str:
        folder = Path(output_of(["pg_config", "--bindir"]).strip()) if shutil.which("pg_config") else None
        if folder is None or not (folder / name).exists():
            raise RuntimeError("PostgreSQL is not installed: run tools/install-packages test")
        return str(folder / name)

    def create(self) -> None:
        if os.geteuid() == 0:  # the server refuses to run as root
            owner = pwd.getpwnam("postgres")
            os.chown(self.directory, owner.pw_uid, owner.pw_gid)
            self.as_owner = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
        output_of([self.program("initdb"), "--no-sync", "--username=owner", "--auth-local=trust", "--encoding=UTF8",
                   "--auth-host=scram-sha-256", "--locale=C", "data"], cwd=self.directory, **self.as_owner)
        self.start()
        self.sql_as_owner(f"CREATE USER {USER} PASSWORD '{PASSWORD}'; CREATE DATABASE {DATABASE} OWNER {USER}",
                          "postgres")

    def command(self) -> list[str]:
        return [self.program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k",
                str(self.directory)]

    def is_ready(self) -> bool:
        ask = [self.program("pg_isready"), "-q", "-h", str(self.directory), "-p", str(self.port), "-U", "owner"]
        return subprocess.run([*ask, "-d", "postgres"]).returncode == 0

    def crash(self) -> None:
        self.end_by(signal.SIGQUIT)  # after SIGKILL its other processes would run on

    def url(self, port: int | None = None) -> str:
        return f"jdbc:postgresql://127.0.0.1:{port or self.port}/{DATABASE}"

    def psql(self, user: str = USER, database: str = DATABASE, host: str | None = None) -> list[str]:
        return [self.program("psql"), "-XqAt", "-F\t", "-Pnull=NULL", "-vON_ERROR_STOP=1",
                f"host={host or self.directory} port={self.port} user={user} dbname={database} password={PASSWORD} "
                "client_encoding=UTF8"]

    def sql(self, text: str) -> list[list[str]]:
        return [line.split("\t") for line in output_of(self.psql(), text).splitlines()]

    def sql_as_owner(self, text: str, database: str = DATABASE) -> list[list[str]]:
        return [line.split("\t") for line in output_of(self.psql("owner", database), text).splitlines()]


class PostgreSQLByOdbc(PostgreSQL):
    def url(self, port: int | None = None) -> str:
        return f"jdbc:odbc:Driver=PostgreSQL Unicode;Server=127.0.0.1;Port={port or self.port};Database={DATABASE}"


class MariaDB(Server):
    clean_stop = signal.SIGTERM

    def server_options(self) -> list[str]:
        return ["--no-defaults", f"--user={pwd.getpwuid(os.geteuid()).pw_name}", f"--datadir={self.directory}/data",
                # A server that starts removes the temporary tables of others from a shared directory.
                f"--tmpdir={self.directory}", "--character-set-server=utf8mb4", "--innodb-log-file-size=48M"]

    def create(self) -> None:
        output_of(["mariadb-install-db", *self.server_options(), "--skip-test-db", "--skip-name-resolve",
                   "--auth-root-authentication-method=normal"])
        self.start()
        self.sql_as_owner(f"CREATE DATABASE {DATABASE}; CREATE USER {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';"
                          f"GRANT ALL ON {DATABASE}.* TO {USER}@'127.0.0.1'", "mysql")

    def command(self) -> list[str]:
        return [shutil.which("mariadbd") or "/usr/sbin/mariadbd", *self.server_options(), "--bind-address=127.0.0.1",
                f"--port={self.port}", f"--socket={self.directory}/socket", "--skip-name-resolve"]

    def is_ready(self) -> bool:
        try:
            return bool(self.sql_as_owner("SELECT 1", "mysql"))
        except RuntimeError:
            return False

    def url(self, port: int | None = None) -> str:
        return f"jdbc:mariadb://127.0.0.1:{port or self.port}/{DATABASE}"

    def sql(self, text: str) -> list[list[str]]:
        return self.sql_as_owner(text)

    def sql_as_owner(self, text: str, database: str = DATABASE) -> list[list[str]]:
        client = ["mariadb", "--no-defaults", f"--socket={self.directory}/socket", "--user=root", "--batch", "--raw",
                  "--skip-column-names", "--default-character-set=utf8mb4", database]
        return [line.split("\t") for line in output_of(client, text).splitlines()]


def main() -> None:
    kinds: dict[str, type[PostgreSQL] | type[MariaDB]] = {"postgresql": PostgreSQL, "mariadb": MariaDB}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with kinds[parser.parse_args().kind]() as server, contextlib.suppress(KeyboardInterrupt):
        print(f"{server.url()}?user={USER}&password={PASSWORD}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
