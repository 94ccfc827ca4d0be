package sluice.scripts;

import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.Properties;
import java.util.ServiceLoader;
import java.util.logging.Logger;

/**
 * Stands for the JDBC drivers among the modules of the script that is running. DriverManager offers its caller only the
 * drivers that the caller's class loader has, and the caller is groovy.sql.Sql or Jython, which are the worker's.
 */
public final class ModuleDriver implements Driver {
  static {
    try {
      DriverManager.registerDriver(new ModuleDriver());
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Null if none takes the URL. */
  private static Driver driverFor(String url) throws SQLException {
    ClassLoader modules = Thread.currentThread().getContextClassLoader();
    while (modules != null && !(modules instanceof Modules.Loader)) {
      modules = modules.getParent();
    }
    if (modules != null) {
      for (Driver driver : ServiceLoader.load(Driver.class, modules)) {
        if (!(driver instanceof ModuleDriver) && driver.acceptsURL(url)) {
          return driver;
        }
      }
    }
    return null;
  }

  @Override
  public Connection connect(String url, Properties settings) throws SQLException {
    Driver driver = driverFor(url);
    return driver == null ? null : driver.connect(url, settings);
  }

  @Override
  public boolean acceptsURL(String url) throws SQLException {
    return driverFor(url) != null;
  }

  @Override
  public DriverPropertyInfo[] getPropertyInfo(String url, Properties settings) throws SQLException {
    Driver driver = driverFor(url);
    return driver == null ? new DriverPropertyInfo[0] : driver.getPropertyInfo(url, settings);
  }

  @Override
  public int getMajorVersion() {
    return 1;
  }

  @Override
  public int getMinorVersion() {
    return 0;
  }

  @Override
  public boolean jdbcCompliant() {
    return false;
  }

  @Override
  public Logger getParentLogger() throws SQLFeatureNotSupportedException {
    throw new SQLFeatureNotSupportedException();
  }
}
