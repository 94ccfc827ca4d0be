"""The rules for every connector, on MariaDB."""

from connector_kit import ServerRules
from sql_connectors import SqlSink, SqlSource
from sql_flows import OnMariaDB


class Writing(ServerRules, SqlSink, OnMariaDB):
    pass


class Reading(ServerRules, SqlSource, OnMariaDB):
    pass
