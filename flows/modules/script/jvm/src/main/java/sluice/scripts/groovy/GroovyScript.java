package sluice.scripts.groovy;

import groovy.lang.Binding;
import groovy.lang.Closure;
import groovy.lang.GroovyRuntimeException;
import groovy.lang.MissingPropertyException;
import groovy.lang.Script;
import java.io.PrintWriter;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Modifier;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.codehaus.groovy.runtime.InvokerHelper;
import org.codehaus.groovy.runtime.InvokerInvocationException;
import org.codehaus.groovy.runtime.ScriptBytecodeAdapter;
import org.codehaus.groovy.runtime.typehandling.DefaultTypeTransformation;
import sluice.scripts.Interpreter;
import sluice.scripts.Modules;
import sluice.scripts.PrintWriters;
import sluice.scripts.ScriptFailure;
import sluice.scripts.UserScript;

/** A script in Groovy. Each run is a new instance of its class, so fields start anew and the binding lasts. */
public final class GroovyScript extends UserScript {
  /** The constructor is null if the text only declares classes. */
  private record Compiled(Class<?> type, Constructor<?> constructor) {
    static Compiled of(Class<?> type) {
      try {
        return new Compiled(type, Script.class.isAssignableFrom(type) ? type.getConstructor(Binding.class) : null);
      } catch (NoSuchMethodException e) {
        throw new ScriptFailure(0, "the script's class needs a constructor that takes a Binding", e);
      }
    }
  }

  private final String text;
  private final ClassLoader modules;
  private volatile Compiled compiled;  // null until its first use, if compiling it runs code of the user's

  private GroovyScript(String text, ClassLoader modules) {
    this.text = text;
    this.modules = modules;
    Class<?> type = GroovyCompiler.compileWithoutRunning(text, modules);
    this.compiled = type == null ? null : Compiled.of(type);
  }

  public static UserScript compile(String text, List<Path> modules) {
    return new GroovyScript(text, Modules.classLoader(modules));
  }

  private Compiled compiled() {
    Compiled known = compiled;
    return known != null ? known : compileNow();
  }

  private synchronized Compiled compileNow() {
    if (compiled == null) {
      compiled = Compiled.of(GroovyCompiler.compile(text, modules));
    }
    return compiled;
  }

  @Override
  public List<String> warnings() {
    return compiled != null ? List.of()
        : List.of("only the script's syntax is checked, since compiling it runs code, such as an AST transformation");
  }

  @Override
  public Interpreter newInterpreter() {
    return new GroovyInterpreter();
  }

  @Override
  public int line(StackTraceElement[] stack) {
    return lineIn(GroovyCompiler.FILE_NAME, stack);
  }

  /** Calls a static method of the script, if it has one of that name that takes the argument. */
  public void callStaticIfPresent(String method, Object argument) {
    Object[] arguments = {argument};
    Class<?> scriptClass = compiled().type();
    for (var declared : scriptClass.getDeclaredMethods()) {
      if (declared.getName().equals(method) && declared.getParameterCount() == 1
          && Modifier.isStatic(declared.getModifiers())) {
        guarded(() -> InvokerHelper.invokeStaticMethod(scriptClass, method, arguments));
        return;
      }
    }
  }

  private Object guarded(Callable<Object> code) {
    return withContextLoader(compiled().type().getClassLoader(), () -> {
      try {
        return code.call();
      } catch (Throwable thrown) {
        throw failure(thrown);
      }
    });
  }

  private ScriptFailure failure(Throwable wrapped) {
    Throwable thrown = wrapped;
    while (thrown instanceof InvocationTargetException || thrown instanceof InvokerInvocationException) {
      thrown = thrown.getCause();
    }
    if (thrown instanceof GroovyRuntimeException groovy) {
      thrown = ScriptBytecodeAdapter.unwrap(groovy);
    }
    if (thrown instanceof OutOfMemoryError error) {
      throw error;
    }
    int line = line(thrown);
    return new ScriptFailure(line != 0 ? line : line(wrapped), thrown.toString(), thrown);
  }

  /** Has `out` as Java's scripting API would, without the exception that println otherwise costs. */
  private static final class Variables extends Binding {
    private static final PrintWriter OUT = new PrintWriter(PrintWriters.OUT);

    private final Map<String, Object> values;

    Variables(Map<String, Object> values) {
      super(values);
      this.values = values;
    }

    @Override
    public Object getVariable(String name) {
      Object value = values.get(name);
      if (value != null || values.containsKey(name)) {
        return value;
      }
      if (name.equals("out")) {
        return OUT;
      }
      throw new MissingPropertyException(name, Binding.class);
    }
  }

  private final class GroovyInterpreter implements Interpreter {
    private final Map<String, Object> values = new HashMap<>();
    private final Binding binding = new Variables(values);
    private final Constructor<?> constructor = compiled().constructor();

    @Override
    public void put(String name, Object value) {
      values.put(name, value);
    }

    @Override
    public Object get(String name) {
      return values.get(name);
    }

    @Override
    public Object run() {
      return constructor == null ? null : guarded(() -> ((Script) constructor.newInstance(binding)).run());
    }

    @Override
    public <T> T implementation(String variable, Class<T> type) {
      Object object = values.get(variable);
      return object == null ? null : implement(type, (name, arguments, resultType) -> {
        Object result = call(object, name, arguments);
        if (result == NO_SUCH_METHOD || resultType == void.class) {
          return result;
        }
        return guarded(() -> DefaultTypeTransformation.castToType(result, resultType));
      });
    }

    @Override
    public boolean callIfPresent(String variable, String method, Object... arguments) {
      Object object = values.get(variable);
      return object != null && call(object, method, arguments) != NO_SUCH_METHOD;
    }

    private Object call(Object object, String method, Object[] arguments) {
      return guarded(() -> {
        if (object instanceof Map<?, ?> map && map.get(method) instanceof Closure<?> closure) {
          return closure.call(arguments);
        }
        if (InvokerHelper.getMetaClass(object).respondsTo(object, method, arguments).isEmpty()) {
          return NO_SUCH_METHOD;
        }
        return InvokerHelper.invokeMethod(object, method, arguments);
      });
    }
  }
}
