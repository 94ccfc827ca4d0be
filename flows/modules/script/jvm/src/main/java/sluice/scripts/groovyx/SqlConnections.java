package sluice.scripts.groovyx;

import groovy.lang.GString;
import groovy.sql.InParameter;
import groovy.sql.Sql;
import java.io.InputStream;
import java.io.Reader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.Date;
import java.util.Map;
import org.apache.nifi.dbcp.DBCPService;
import org.apache.nifi.logging.ComponentLog;
import org.apache.nifi.processor.exception.ProcessException;
import sluice.worker.OutageException;

/** The variable `SQL` for one trigger: a transaction on a connection of each pool. */
final class SqlConnections implements AutoCloseable {
  private final Map<String, Sql> open = new NamedServices<>("SQL");
  private final ComponentLog log;
  private boolean isCommitted;

  SqlConnections(ComponentLog log) {
    this.log = log;
  }

  Map<String, Sql> byName() {
    return open;
  }

  void connect(String name, DBCPService pool, Map<String, String> attributes) {
    try {
      Connection connection = pool.getConnection(attributes);
      open.put(name, new StreamingSql(connection));
      connection.setAutoCommit(false);
    } catch (SQLFeatureNotSupportedException e) {
      log.debug("SQL.{} has no transactions", name);
    } catch (SQLException | ProcessException e) {
      throw new OutageException("SQL." + name + " has no connection: " + e.getMessage(), e);
    }
  }

  void commit() {
    open.forEach((name, sql) -> {
      try {
        if (!sql.getConnection().getAutoCommit()) {
          sql.commit();
        }
      } catch (SQLException e) {
        throw new ProcessException("SQL." + name + " cannot commit: " + e.getMessage(), e);
      }
    });
    isCommitted = true;
  }

  /** Rolls back what is not committed. */
  @Override
  public void close() {
    open.forEach((name, sql) -> {
      try (sql) {
        if (!sql.getConnection().isClosed() && !sql.getConnection().getAutoCommit()) {
          if (!isCommitted) {
            sql.rollback();
          }
          sql.getConnection().setAutoCommit(true);
        }
      } catch (SQLException e) {
        log.warn("SQL.{} cannot roll back: {}", name, e.getMessage());
      }
    });
  }

  /** Also takes a stream as a BLOB, a reader as a CLOB, and a java.util.Date as a DATE or TIMESTAMP. */
  private static final class StreamingSql extends Sql {
    StreamingSql(Connection connection) {
      super(connection);
    }

    @Override
    protected void setObject(PreparedStatement statement, int index, Object parameter) throws SQLException {
      int type = parameter instanceof InParameter typed ? typed.getType() : Types.NULL;
      switch (parameter instanceof InParameter typed ? typed.getValue() : parameter) {
        case InputStream bytes when type == Types.BLOB -> statement.setBlob(index, bytes);
        case Reader text when type == Types.CLOB -> statement.setClob(index, text);
        case Timestamp time when type == Types.TIMESTAMP -> statement.setTimestamp(index, time);
        case Date time when type == Types.TIMESTAMP -> statement.setTimestamp(index, new Timestamp(time.getTime()));
        case Date day when type == Types.DATE -> statement.setDate(index, new java.sql.Date(day.getTime()));
        case GString text when type == Types.NULL -> super.setObject(statement, index, text.toString());
        case null, default -> super.setObject(statement, index, parameter);
      }
    }
  }
}
