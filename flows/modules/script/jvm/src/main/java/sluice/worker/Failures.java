package sluice.worker;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.UndeclaredThrowableException;
import java.util.ArrayList;
import java.util.List;
import org.apache.nifi.processor.exception.ProcessException;
import sluice.worker.nar.LoadFailures;

/** Turns what a component has thrown into a message. */
public final class Failures {
  /** Causes may form a ring. */
  private static final int MAX_CAUSES = 20;
  private static final List<String> NOT_USERS_CODE =
      List.of("java.", "javax.", "jdk.", "sun.", "sluice.", "org.apache.nifi.processor.");

  /** An error whose message is complete. */
  static final class Explained extends ProcessException {
    private static final long serialVersionUID = 1;

    Explained(String message, Throwable cause) {
      super(message, cause);
    }
  }

  private Failures() {}

  /**
   * Such as "line 3: java.lang.NumberFormatException: ...". `component` may be null. Ends the worker instead if it has
   * run out of memory.
   */
  public static String explain(Throwable thrown, Object component) {
    // Nothing may be allocated before this is known.
    Throwable cause = thrown;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++, cause = cause.getCause()) {
      if (cause instanceof OutOfMemoryError) {
        Exits.outOfMemory(thrown, component);
      }
    }
    if (thrown instanceof Explained) {
      return thrown.getMessage();
    }
    ClassLoader loader = component == null ? null : component.getClass().getClassLoader();
    return withPlace(thrown, component, describe(thrown)) + LoadFailures.advice(thrown, loader);
  }

  public static boolean isOutage(Throwable thrown) {
    return causes(thrown).stream().anyMatch(OutageException.class::isInstance);
  }

  /** The exception, and each of its causes that is not already part of the text. */
  public static String describe(Throwable thrown) {
    StringBuilder text = new StringBuilder();
    for (Throwable cause : causes(thrown)) {
      boolean isWrapper = cause instanceof InvocationTargetException || cause instanceof UndeclaredThrowableException;
      boolean isPlain = cause.getClass() == ProcessException.class || cause instanceof OutageException;
      String own = isPlain && cause.getMessage() != null ? cause.getMessage() : cause.toString();
      if (!isWrapper && text.indexOf(own) < 0) {
        text.append(text.isEmpty() ? "" : ", caused by ").append(own);
      }
    }
    return text.isEmpty() ? thrown.toString() : text.toString();
  }

  /** Adds the script's line that threw, or the frame of other code. */
  static String withPlace(Throwable thrown, Object component, String message) {
    List<Throwable> causes = causes(thrown).reversed();
    if (component instanceof Scripted script) {
      for (Throwable cause : causes) {
        int line = script.scriptLine(cause);
        if (line > 0) {
          return atLine(line, message);
        }
      }
      return message;
    }
    return atFrame(causes.getFirst().getStackTrace(), message);
  }

  /** Adds the place that a thread is at. */
  static String withPlace(Thread thread, Object component, String message) {
    return component instanceof Scripted script ? atLine(script.scriptLine(thread), message)
        : atFrame(thread.getStackTrace(), message);
  }

  private static String atLine(int line, String message) {
    return line > 0 ? "line " + line + ": " + message : message;
  }

  private static String atFrame(StackTraceElement[] stack, String message) {
    for (StackTraceElement frame : stack) {
      if (NOT_USERS_CODE.stream().noneMatch(frame.getClassName()::startsWith)) {
        return message + " (at " + frame.getClassName() + "." + frame.getMethodName()
            + (frame.getLineNumber() > 0 ? ", line " + frame.getLineNumber() : "") + ")";
      }
    }
    return message;
  }

  /** From the exception itself to its root cause. */
  private static List<Throwable> causes(Throwable thrown) {
    List<Throwable> causes = new ArrayList<>();
    for (Throwable cause = thrown; cause != null && causes.size() < MAX_CAUSES; cause = cause.getCause()) {
      causes.add(cause);
    }
    return causes;
  }
}
