package sluice.scripts.groovyx;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.nifi.controller.ControllerService;
import sluice.scripts.ScriptVariables;

/** A variable such as `CTL`. Asking it for a name that it lacks is an error. */
final class NamedServices<T> extends LinkedHashMap<String, T> {
  private static final long serialVersionUID = 1;

  private final String prefix;

  NamedServices(String prefix) {
    this.prefix = prefix;
  }

  /** Takes the properties that are named `prefix.name` out of the variables, and returns their services. */
  static <T extends ControllerService> Map<String, T> take(ScriptVariables variables, String prefix, Class<T> type) {
    Map<String, T> services = new NamedServices<>(prefix);
    for (String name : List.copyOf(variables.properties().keySet())) {
      if (name.startsWith(prefix + ".")) {
        services.put(name.substring(prefix.length() + 1),
            variables.properties().remove(name).asControllerService(type));
      }
    }
    return Collections.unmodifiableMap(services);
  }

  @Override
  public T get(Object name) {
    if (!containsKey(name)) {
      throw new IllegalArgumentException("the processor has no property " + prefix + "." + name);
    }
    return super.get(name);
  }
}
