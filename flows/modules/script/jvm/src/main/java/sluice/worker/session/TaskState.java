package sluice.worker.session;

import java.io.IOException;
import java.util.Map;
import org.apache.nifi.components.state.Scope;
import org.apache.nifi.components.state.StateManager;
import org.apache.nifi.components.state.StateMap;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameWriter;

/**
 * A processor's state. A change is visible at once, and goes to the engine with the next commit or at the end of the
 * trigger. So a crash never keeps the count of a flowfile that it then has to offer again.
 */
final class TaskState implements StateManager {
  private final Channel channel;
  private StateSnapshot current = StateSnapshot.NEVER_SET;
  private String whyUnavailable = "a processor has no state before it is scheduled";
  private volatile boolean isUnsent;

  TaskState(Channel channel) {
    this.channel = channel;
  }

  synchronized void begin(Run run) {
    whyUnavailable = run.has(Run.NO_STATE)
        ? "this processor has no state here. One that keeps state must have a single task" : null;
    if (run.state != null && !run.state.equals(current.toMap())) {
      current = current.next(run.state);
      isUnsent = false;
    }
  }

  boolean isUnsent() {
    return isUnsent;
  }

  /** The `opt<map>` of a commit. */
  void writeTo(FrameWriter frame) {
    if (!isUnsent) {
      frame.flag(false);
      return;
    }
    synchronized (this) {
      isUnsent = false;
      frame.flag(true).map(current.toMap());
    }
  }

  synchronized StateSnapshot get() throws IOException {
    if (whyUnavailable != null) {
      throw new IOException(whyUnavailable);
    }
    return current;
  }

  synchronized void set(Map<String, String> values) {
    current = current.next(values);
    isUnsent = true;
  }

  @Override
  public StateMap getState(Scope scope) throws IOException {
    return get();
  }

  @Override
  public synchronized void setState(Map<String, String> values, Scope scope) throws IOException {
    get();
    if (channel.isClosed()) {
      throw new IOException("the state cannot be changed once the processor has stopped");
    }
    set(values);
  }

  @Override
  public synchronized boolean replace(StateMap expected, Map<String, String> values, Scope scope) throws IOException {
    if (!get().matches(expected)) {
      return false;
    }
    setState(values, scope);
    return true;
  }

  @Override
  public void clear(Scope scope) throws IOException {
    setState(Map.of(), scope);
  }
}
