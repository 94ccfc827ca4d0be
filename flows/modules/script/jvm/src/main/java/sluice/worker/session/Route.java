package sluice.worker.session;

import java.nio.charset.StandardCharsets;

/** A relationship as one task uses it. */
final class Route {
  /** Back to the queue that the flowfile came from. */
  static final Route SELF = new Route("");

  final byte[] name;
  long sentInRun;

  Route(String name) {
    this.name = name.getBytes(StandardCharsets.UTF_8);
  }
}
