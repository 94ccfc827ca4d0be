package sluice.scripts;

import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.PropertyValue;
import org.apache.nifi.logging.ComponentLog;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;

/** The variables that NiFi sets before each run of a script, whatever the run before has assigned to them. */
public final class ScriptVariables {
  private final ProcessContext context;
  private final ComponentLog log;
  private final Map<String, PropertyValue> properties = new LinkedHashMap<>();

  public ScriptVariables(ProcessContext context, ComponentLog log) {
    this.context = context;
    this.log = log;
    for (Map.Entry<PropertyDescriptor, String> property : context.getProperties().entrySet()) {
      if (property.getKey().isDynamic() && property.getValue() != null) {
        properties.put(property.getKey().getName(), context.getProperty(property.getKey()));
      }
    }
  }

  /** The dynamic properties, by name. */
  public Map<String, PropertyValue> properties() {
    return properties;
  }

  public void bind(Interpreter interpreter, ProcessSession session) {
    properties.forEach(interpreter::put);
    interpreter.put("session", session);
    interpreter.put("context", context);
    interpreter.put("log", log);
    interpreter.put("REL_SUCCESS", ScriptProcessor.REL_SUCCESS);
    interpreter.put("REL_FAILURE", ScriptProcessor.REL_FAILURE);
  }
}
