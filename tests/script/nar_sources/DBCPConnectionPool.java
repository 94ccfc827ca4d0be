package org.apache.nifi.dbcp;

import java.sql.Connection;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.Validator;
import org.apache.nifi.controller.AbstractControllerService;
import org.apache.nifi.processor.exception.ProcessException;

/** Has the name of NiFi's pool, of which Sluice has its own. */
public class DBCPConnectionPool extends AbstractControllerService implements DBCPService {
  @Override
  protected PropertyDescriptor getSupportedDynamicPropertyDescriptor(String name) {
    return new PropertyDescriptor.Builder().name(name).dynamic(true).addValidator(Validator.VALID).build();
  }

  @Override
  public Connection getConnection() {
    throw new ProcessException("there is no database");
  }
}
