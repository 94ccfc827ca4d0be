package sluice.scripts;

/**
 * A script with a set of global variables, which keep their values from one run to the next. One thread at a time may
 * call put() and run(). Whatever the script throws comes as a ScriptFailure, unless it is an error of the JVM.
 */
public interface Interpreter {
  void put(String name, Object value);

  /** The value of a global variable, or null. */
  Object get(String name);

  /** Runs the script, and returns the value of its last statement. In Python that is the variable `_`. */
  Object run();

  /**
   * The object that the script has left in a variable, as an implementation of an interface, or null if the variable
   * is not set. The object need not declare the interface. Any thread may call the result.
   */
  <T> T implementation(String variable, Class<T> type);

  /** Calls a method of the object in a variable. Returns false if it has no such method. */
  boolean callIfPresent(String variable, String method, Object... arguments);
}
