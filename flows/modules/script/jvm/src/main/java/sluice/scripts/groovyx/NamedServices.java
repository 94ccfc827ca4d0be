package sluice.scripts.groovyx;

import java.util.LinkedHashMap;

/** A variable such as `CTL`. Asking it for a name that it lacks is an error. */
final class NamedServices<T> extends LinkedHashMap<String, T> {
  private static final long serialVersionUID = 1;

  private final String prefix;

  NamedServices(String prefix) {
    this.prefix = prefix;
  }

  @Override
  public T get(Object name) {
    if (!containsKey(name)) {
      throw new IllegalArgumentException("the processor has no property " + prefix + "." + name);
    }
    return super.get(name);
  }
}
