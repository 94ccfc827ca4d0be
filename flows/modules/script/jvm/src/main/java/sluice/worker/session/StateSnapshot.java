package sluice.worker.session;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.nifi.components.state.StateMap;

/** One version of a processor's state. As in a NiFi that is not clustered, both scopes name the same state. */
public final class StateSnapshot implements StateMap {
  public static final StateSnapshot NEVER_SET = new StateSnapshot(Map.of(), -1);

  private final Map<String, String> values;
  private final long version;

  /** A script's map may hold any objects, such as Groovy's GString, whatever its type says. */
  private StateSnapshot(Map<?, ?> given, long version) {
    Map<String, String> copy = HashMap.newHashMap(given.size());
    for (Map.Entry<?, ?> entry : given.entrySet()) {
      if (entry.getValue() != null) {
        copy.put(entry.getKey().toString(), entry.getValue().toString());
      }
    }
    this.values = Collections.unmodifiableMap(copy);
    this.version = version;
  }

  StateSnapshot next(Map<String, String> nextValues) {
    return new StateSnapshot(nextValues == null ? Map.of() : nextValues, version + 1);
  }

  /** Whether a replace() that expects `expected` may go ahead. */
  boolean matches(StateMap expected) {
    return expected == null ? version < 0
        : expected == this || getStateVersion().equals(expected.getStateVersion()) && values.equals(expected.toMap());
  }

  /** NiFi 1's form of the version: -1 if the state has never been set. */
  public long getVersion() {
    return version;
  }

  @Override
  public Optional<String> getStateVersion() {
    return version < 0 ? Optional.empty() : Optional.of(Long.toString(version));
  }

  @Override
  public String get(String key) {
    return values.get(key);
  }

  @Override
  public Map<String, String> toMap() {
    return values;
  }

  @Override
  public String toString() {
    return "StateMap[version=" + version + ", values=" + values + "]";
  }
}
