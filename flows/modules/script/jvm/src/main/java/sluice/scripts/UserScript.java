package sluice.scripts;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.Supplier;

/** A compiled script, in any language. Nothing of it has run until an Interpreter runs it. Thread-safe. */
public abstract class UserScript {
  /** What a method of a script's object returns in place of a result, if the object lacks that method. */
  protected static final Object NO_SUCH_METHOD = new Object();

  /** A method of an object that the script has made. */
  protected interface Methods {
    /** Returns NO_SUCH_METHOD if there is none. */
    Object call(String name, Object[] arguments, Class<?> resultType);
  }

  /** New global variables for the script. */
  public abstract Interpreter newInterpreter();

  /** What compiling it has left unchecked. */
  public List<String> warnings() {
    return List.of();
  }

  /** The line of the innermost frame that is the script's, or 0. */
  public abstract int line(StackTraceElement[] stack);

  /** The script's line that threw this very exception, or 0. */
  public int line(Throwable thrown) {
    return line(thrown.getStackTrace());
  }

  /** The script's line that a thread is at, or 0. */
  public int line(Thread thread) {
    return line(thread.getStackTrace());
  }

  /** For a language whose frames name the script's file. */
  protected static int lineIn(String fileName, StackTraceElement[] stack) {
    for (StackTraceElement frame : stack) {
      if (fileName.equals(frame.getFileName()) && frame.getLineNumber() > 0) {
        return frame.getLineNumber();
      }
    }
    return 0;
  }

  /** Runs the script's code so that libraries which look classes up by name, such as JDBC, find its modules. */
  protected static <T> T withContextLoader(ClassLoader loader, Supplier<T> code) {
    Thread thread = Thread.currentThread();
    ClassLoader before = thread.getContextClassLoader();
    thread.setContextClassLoader(loader);
    try {
      return code.get();
    } finally {
      thread.setContextClassLoader(before);
    }
  }

  /** Implements an interface by an object's methods. One that it lacks has its default, or does nothing. */
  protected static <T> T implement(Class<T> type, Methods methods) {
    InvocationHandler handler = (proxy, method, given) -> {
      Object[] arguments = given == null ? new Object[0] : given;
      if (method.getDeclaringClass() == Object.class) {
        return switch (method.getName()) {
          case "equals" -> proxy == arguments[0];
          case "hashCode" -> System.identityHashCode(proxy);
          default -> "the script's " + type.getSimpleName();
        };
      }
      Object result = methods.call(method.getName(), arguments, method.getReturnType());
      if (result != NO_SUCH_METHOD) {
        return result;
      }
      if (method.isDefault()) {
        return InvocationHandler.invokeDefault(proxy, method, arguments);
      }
      if (method.getName().equals("onTrigger") || method.getName().equals("lookup")) {
        throw new ScriptFailure(0, "the script's " + type.getSimpleName() + " has no method " + method.getName(), null);
      }
      return null;
    };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
