import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.apache.commons.dbcp2.BasicDataSource;
import org.apache.nifi.annotation.lifecycle.OnEnabled;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.Validator;
import org.apache.nifi.controller.AbstractControllerService;
import org.apache.nifi.controller.ConfigurationContext;
import org.apache.nifi.dbcp.DBCPService;
import org.apache.nifi.processor.exception.ProcessException;

/**
 * Stands in for NiFi's service of this name, which needs a class loader of its own. It has the same pool inside,
 * Commons DBCP, with as many connections as there are tasks.
 */
public final class DBCPConnectionPool extends AbstractControllerService implements DBCPService {
    private static final PropertyDescriptor URL =
            new PropertyDescriptor.Builder().name("Database Connection URL").addValidator(Validator.VALID).build();

    private final BasicDataSource pool = new BasicDataSource();

    @Override
    protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
        return List.of(URL);
    }

    @OnEnabled
    public void open(ConfigurationContext context) {
        pool.setUrl(context.getProperty(URL).getValue());
        pool.setMaxTotal(-1);
        pool.setMaxIdle(-1);
    }

    @Override
    public Connection getConnection() {
        try {
            return pool.getConnection();
        } catch (SQLException failure) {
            throw new ProcessException(failure);
        }
    }
}
