package sluice.worker.session;

import java.nio.charset.StandardCharsets;

/** A relationship as one task uses it. */
final class Route {
  /** Back to the queue that the flowfile came from. */
  static final Route SELF = new Route("");

  final byte[] name;
  /** If so, `name` is the reason. */
  final boolean isFailure;
  long sentInRun;

  Route(String name) {
    this(name, false);
  }

  Route(String name, boolean isFailure) {
    this.isFailure = isFailure;
    this.name = name.getBytes(StandardCharsets.UTF_8);
  }
}
