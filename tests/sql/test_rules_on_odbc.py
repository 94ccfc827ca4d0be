"""The rules for every connector, on PostgreSQL through ODBC."""

from connector_kit import ServerRules
from sql_connectors import SqlSink, SqlSource
from sql_flows import OnOdbc


class Writing(ServerRules, SqlSink, OnOdbc):
    pass


class Reading(ServerRules, SqlSource, OnOdbc):
    pass
