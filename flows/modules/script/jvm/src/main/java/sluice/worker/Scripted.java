package sluice.worker;

import java.util.List;

/**
 * What a processor or service that runs a script tells the worker.
 *
 * <p>It is validated like any other component. The explanation of an invalid ValidationResult becomes the problem's
 * message as it is if it starts with "line N: ". The subject names the property.
 */
public interface Scripted {
  /** The line of the innermost frame that is the script's, or 0. Any thread may call this while the script runs. */
  int scriptLine(StackTraceElement[] stack);

  /** The script's line that a thread is at, or 0. Prefer it to the thread's stack, which in Jython has no lines. */
  default int scriptLine(Thread thread) {
    return scriptLine(thread.getStackTrace());
  }

  /** The script's line that threw this very exception, or 0. The worker asks about each cause, innermost first. */
  default int scriptLine(Throwable thrown) {
    return scriptLine(thrown.getStackTrace());
  }

  /**
   * Whether the script declares properties or relationships. If so, the reply to `check` describes the instance as it
   * is after validation.
   */
  default boolean declaresType() {
    return false;
  }

  /** What the last validation found that does not keep the component from starting. */
  default List<String> warnings() {
    return List.of();
  }
}
