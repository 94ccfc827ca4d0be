package sluice.worker;

import java.lang.annotation.Annotation;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;

/** Calls a component's code as NiFi does. */
public final class Lifecycle {
  private Lifecycle() {}

  /**
   * Calls each public method that has the annotation, or overrides one that has it, those of base classes first. A
   * method gets as many of the arguments as it has parameters. Returns whether there was any.
   */
  public static boolean invoke(Class<? extends Annotation> annotation, Object target, Object... arguments)
      throws Exception {
    Deque<Class<?>> types = new ArrayDeque<>();
    for (Class<?> type = target.getClass(); type != Object.class; type = type.getSuperclass()) {
      types.push(type);
    }
    Set<List<Object>> called = new HashSet<>();
    for (Class<?> type : types) {
      for (Method method : type.getMethods()) {
        if (method.isAnnotationPresent(annotation)
            && called.add(List.of(method.getName(), List.of(method.getParameterTypes())))) {
          if (method.getParameterCount() > arguments.length) {
            throw new IllegalArgumentException(method + " has too many parameters for @" + annotation.getSimpleName());
          }
          call(method, target, Arrays.copyOf(arguments, method.getParameterCount()));
        }
      }
    }
    return !called.isEmpty();
  }

  /** Components expect their own loader as the context class loader. */
  public static <T> T withLoader(ClassLoader loader, Callable<T> work) throws Exception {
    Thread thread = Thread.currentThread();
    ClassLoader before = thread.getContextClassLoader();
    thread.setContextClassLoader(loader);
    try {
      return work.call();
    } finally {
      thread.setContextClassLoader(before);
    }
  }

  /** Throws what the method throws. Its class need not be public. */
  static Object call(Method method, Object target, Object[] arguments) throws Exception {
    try {
      method.trySetAccessible();
      return method.invoke(target, arguments);
    } catch (InvocationTargetException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof Exception cause ? cause : e;
    }
  }
}
