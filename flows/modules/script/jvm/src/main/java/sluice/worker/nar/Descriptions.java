package sluice.worker.nar;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.nifi.components.ConfigurableComponent;

/** Describes types to the engine, as docs/internals/worker-protocol.md says. */
public final class Descriptions {
  private Descriptions() {}

  /** The reply to `describe`. */
  public static Map<String, Object> describeAll(List<Path> paths) throws Exception {
    throw new UnsupportedOperationException("this worker cannot describe " + paths);
  }

  /** The description of an instance that is initialized. */
  public static Map<String, Object> describe(ConfigurableComponent component) {
    throw new UnsupportedOperationException("this worker cannot describe " + component.getClass().getName());
  }
}
