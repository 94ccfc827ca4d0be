package sluice.scripts.javascript;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import javax.script.Bindings;
import javax.script.CompiledScript;
import javax.script.ScriptContext;
import javax.script.ScriptException;
import javax.script.SimpleScriptContext;
import org.openjdk.nashorn.api.scripting.NashornScriptEngine;
import org.openjdk.nashorn.api.scripting.NashornScriptEngineFactory;
import org.openjdk.nashorn.api.scripting.ScriptObjectMirror;
import org.openjdk.nashorn.api.scripting.ScriptUtils;
import sluice.scripts.Interpreter;
import sluice.scripts.Modules;
import sluice.scripts.Nifi1Names;
import sluice.scripts.PrintWriters;
import sluice.scripts.ScriptFailure;
import sluice.scripts.UserScript;

/** A script in JavaScript: ECMAScript 5.1 with Nashorn's extensions. Each interpreter has a global object. */
public final class NashornScript extends UserScript {
  private static final String FILE_NAME = "<eval>";
  // The parser cannot tell newer syntax from a slip, so every syntax error gets this.
  private static final String VERSION_HINT =
      " (Nashorn is ECMAScript 5.1, without let, const, arrow functions, classes or template strings)";

  private final ClassLoader loader;
  private final NashornScriptEngine engine;
  private final CompiledScript code;

  private NashornScript(String text, ClassLoader loader) throws ScriptException {
    this.loader = loader;
    this.engine = (NashornScriptEngine) new NashornScriptEngineFactory().getScriptEngine(loader);
    this.code = engine.compile(LastCommit.rewrite(Nifi1Names.upgrade(text, "Packages." + Nifi1Names.SCOPE_CLASS)));
  }

  public static UserScript compile(String text, List<Path> modules) {
    try {
      return new NashornScript(text, Modules.classLoader(modules));
    } catch (ScriptException e) {
      // Such as "<eval>:3:8 Expected ; but found x", and then the line itself.
      String message = e.getMessage().lines().findFirst().orElse("").replaceFirst("^<eval>:\\d+:\\d+ ", "");
      throw new ScriptFailure(e.getLineNumber(), message + VERSION_HINT, e);
    }
  }

  @Override
  public Interpreter newInterpreter() {
    return new NashornInterpreter();
  }

  @Override
  public int line(StackTraceElement[] stack) {
    return lineIn(FILE_NAME, stack);
  }

  private Object guarded(Callable<Object> javascript) {
    return withContextLoader(loader, () -> {
      try {
        return javascript.call();
      } catch (OutOfMemoryError error) {
        throw error;
      } catch (Throwable wrapped) {
        Throwable thrown = wrapped instanceof ScriptException ? wrapped.getCause() : wrapped;
        if (thrown.getClass() == RuntimeException.class && thrown.getCause() != null) {
          thrown = thrown.getCause();
        }
        throw new ScriptFailure(line(thrown), thrown.toString().replaceFirst("^<eval>:\\d+(:\\d+)? ", ""), thrown);
      }
    });
  }

  private static Object toJava(Object value) {
    if (value instanceof CharSequence text) {
      return text.toString();
    }
    return ScriptObjectMirror.isUndefined(value) ? null : value;
  }

  private final class NashornInterpreter implements Interpreter {
    private final Bindings globals = engine.createBindings();
    private final ScriptContext context = new SimpleScriptContext();

    NashornInterpreter() {
      context.setBindings(globals, ScriptContext.ENGINE_SCOPE);
      context.setWriter(PrintWriters.OUT);
      context.setErrorWriter(PrintWriters.ERR);
    }

    @Override
    public void put(String name, Object value) {
      globals.put(name, value);
    }

    @Override
    public Object get(String name) {
      return toJava(globals.get(name));
    }

    @Override
    public Object run() {
      return toJava(guarded(() -> code.eval(context)));
    }

    @Override
    public <T> T implementation(String variable, Class<T> type) {
      Object object = get(variable);
      return object == null ? null : implement(type, (name, arguments, resultType) -> {
        Object result = call(object, name, arguments);
        if (result == NO_SUCH_METHOD || result == null || resultType == void.class) {
          return result;
        }
        return guarded(() -> convert(result, resultType));
      });
    }

    @Override
    public boolean callIfPresent(String variable, String method, Object... arguments) {
      Object object = get(variable);
      return object != null && call(object, method, arguments) != NO_SUCH_METHOD;
    }

    private Object call(Object object, String name, Object[] arguments) {
      return guarded(() -> {
        if (object instanceof ScriptObjectMirror mirror) {
          return mirror.getMember(name) instanceof ScriptObjectMirror method && method.isFunction()
              ? toJava(method.call(mirror, arguments)) : NO_SUCH_METHOD;
        }
        // An instance of a Java class that the script has extended.
        for (var method : object.getClass().getMethods()) {
          if (method.getName().equals(name) && takes(method.getParameterTypes(), arguments)) {
            try {
              return method.invoke(object, arguments);
            } catch (java.lang.reflect.InvocationTargetException e) {
              throw new RuntimeException(e.getCause());
            }
          }
        }
        return NO_SUCH_METHOD;
      });
    }
  }

  private static boolean takes(Class<?>[] parameters, Object[] arguments) {
    boolean fits = parameters.length == arguments.length;
    for (int i = 0; fits && i < arguments.length; i++) {
      fits = arguments[i] == null || parameters[i].isInstance(arguments[i]);
    }
    return fits;
  }

  private static Object convert(Object value, Class<?> type) {
    if (value instanceof ScriptObjectMirror array && array.isArray()) {
      return type == java.util.Set.class ? new java.util.LinkedHashSet<>(array.values()) : array.to(type);
    }
    return type.isInstance(value) ? value : ScriptUtils.convert(value, type);
  }
}
