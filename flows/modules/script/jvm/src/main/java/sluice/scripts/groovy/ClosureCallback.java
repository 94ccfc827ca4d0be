package sluice.scripts.groovy;

import groovy.lang.Closure;
import groovy.lang.GroovyRuntimeException;
import org.apache.nifi.processor.io.InputStreamCallback;
import org.apache.nifi.processor.io.OutputStreamCallback;
import org.apache.nifi.processor.io.StreamCallback;
import org.codehaus.groovy.runtime.ScriptBytecodeAdapter;

/** Makes NiFi's callbacks of closures, without the reflection and the proxy that Groovy would use for each. */
public final class ClosureCallback {
  private ClosureCallback() {}

  /** Null if the type is not one of the callbacks. */
  static Object of(Closure<?> closure, Class<?> type) {
    if (type == StreamCallback.class) {
      return (StreamCallback) (in, out) -> call(closure, in, out);
    }
    if (type == InputStreamCallback.class) {
      return (InputStreamCallback) in -> call(closure, in);
    }
    return type == OutputStreamCallback.class ? (OutputStreamCallback) out -> call(closure, out) : null;
  }

  /** Throws what the closure throws, even if that is a checked exception. */
  public static Object call(Closure<?> closure, Object... arguments) {
    try {
      return closure.call(arguments);
    } catch (GroovyRuntimeException e) {
      throw ClosureCallback.<RuntimeException>rethrow(ScriptBytecodeAdapter.unwrap(e));
    }
  }

  @SuppressWarnings("unchecked")
  private static <T extends Throwable> T rethrow(Throwable thrown) throws T {
    throw (T) thrown;
  }
}
