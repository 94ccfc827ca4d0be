"""The rules for every connector, on PostgreSQL."""

from connector_kit import ServerRules
from sql_connectors import SqlSink, SqlSource
from sql_flows import OnPostgreSQL


class Writing(ServerRules, SqlSink, OnPostgreSQL):
    pass


class Reading(ServerRules, SqlSource, OnPostgreSQL):
    pass
