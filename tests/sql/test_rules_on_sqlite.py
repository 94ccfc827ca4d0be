"""The rules for every connector, on SQLite."""

from sql_connectors import SqlSink, SqlSource
from sql_flows import OnSQLite


class Writing(SqlSink, OnSQLite):
    pass


class Reading(SqlSource, OnSQLite):
    pass
