package sluice.scripts.jython;

import java.io.StringReader;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.python.antlr.base.mod;
import org.python.core.CompileMode;
import org.python.core.CompilerFlags;
import org.python.core.ParserFacade;
import org.python.core.Py;
import org.python.core.PyCode;
import org.python.core.PyException;
import org.python.core.PyFrame;
import org.python.core.PyObject;
import org.python.core.PyStringMap;
import org.python.core.PySystemState;
import org.python.core.PyTraceback;
import org.python.core.PyType;
import org.python.core.ThreadState;
import sluice.scripts.Interpreter;
import sluice.scripts.Nifi1Names;
import sluice.scripts.ScriptFailure;
import sluice.scripts.UserScript;

/** A script in Jython, which is Python 2.7. */
public final class JythonScript extends UserScript {
  private static final String FILE_NAME = "<script>";
  // The parser cannot tell newer syntax from a slip, so every syntax error gets this.
  private static final String VERSION_HINT = " (Jython is Python 2.7; for Python 3, use ExecutePython)";
  private static final String SCOPE_CLASS =
      "__import__('org.apache.nifi.expression', fromlist=['ExpressionLanguageScope']).ExpressionLanguageScope";
  // Jython refuses a declared encoding in a text that is already decoded.
  private static final Pattern CODING = Pattern.compile("\\A((?:.*\\n)??.*#.*)coding(?=[:=])");

  private final PyCode code;
  private final JythonSystem system;
  private final ProxyClasses proxyClasses = new ProxyClasses();
  private final Map<Thread, ThreadState> running = new ConcurrentHashMap<>();

  private JythonScript(PyCode code, JythonSystem system) {
    this.code = code;
    this.system = system;
  }

  public static UserScript compile(String text, List<Path> modules) {
    JythonSystem.initialize();
    try {
      CompilerFlags flags = new CompilerFlags();
      String source = CODING.matcher(Nifi1Names.upgrade(text, SCOPE_CLASS)).replaceFirst("$1") + "\n";
      mod tree = ParserFacade.parse(new StringReader(source), CompileMode.exec, FILE_NAME, flags);
      rewrite(tree);
      return new JythonScript(Py.compile_flags(tree, FILE_NAME, CompileMode.exec, flags), JythonSystem.of(modules));
    } catch (PyException e) {
      e.normalize();
      PyObject line = e.match(Py.SyntaxError) ? e.value.__findattr__("lineno") : null;
      if (line == null || line == Py.None) {
        throw new ScriptFailure(0, describe(e), e);
      }
      throw new ScriptFailure(line.asInt(), "SyntaxError: " + e.value.__getattr__("msg") + VERSION_HINT, e);
    }
  }

  private static void rewrite(mod tree) {
    try {
      LastCommit.rewrite(tree);
      ProxyClasses.addHooks(tree);
    } catch (Exception e) {
      throw new IllegalStateException(e);  // Jython's visitors declare it.
    }
  }

  @Override
  public Interpreter newInterpreter() {
    return new JythonInterpreter();
  }

  // Jython's bytecode has wrong line numbers, so only its own frames and tracebacks can tell.
  @Override
  public int line(StackTraceElement[] stack) {
    return 0;
  }

  @Override
  public int line(Thread thread) {
    ThreadState state = running.get(thread);
    for (PyFrame frame = state == null ? null : state.frame; frame != null; frame = frame.f_back) {
      if (isOurs(frame)) {
        return frame.f_lineno;
      }
    }
    return 0;
  }

  @Override
  public int line(Throwable thrown) {
    int line = 0;
    PyObject next = thrown instanceof PyException e ? e.traceback : null;
    for (; next instanceof PyTraceback entry; next = entry.tb_next) {
      line = isOurs(entry.tb_frame) ? entry.tb_lineno : line;
    }
    return line;
  }

  private static boolean isOurs(PyFrame frame) {
    return frame != null && frame.f_code != null && FILE_NAME.equals(frame.f_code.co_filename);
  }

  private static String describe(PyException e) {
    e.normalize();
    if (e.value.__tojava__(Throwable.class) instanceof Throwable java) {
      return java.toString();
    }
    try {
      return Py.formatException(e.type, e.value).strip();
    } catch (PyException notAscii) {
      return PyException.exceptionClassName(e.type) + ": " + e.value.__unicode__();
    }
  }

  private Object guarded(Supplier<Object> python) {
    return withContextLoader(system.loader(), () -> {
      PySystemState before = Py.setSystemState(system.state());
      ThreadState outer = running.put(Thread.currentThread(), Py.getThreadState());
      try {
        return python.get();
      } catch (PyException e) {
        ScriptFailure failure = new ScriptFailure(line(e), describe(e), e);
        if (e.match(Py.MemoryError)) {
          throw (OutOfMemoryError) new OutOfMemoryError("Java heap space").initCause(failure);
        }
        throw failure;
      } finally {
        if (outer == null) {
          running.remove(Thread.currentThread());
        }
        Py.setSystemState(before);
      }
    });
  }

  /**
   * NiFi keeps a script's globals as Java objects, and scripts depend on that: a `str` comes back as `unicode`, and a
   * `datetime` as a java.sql.Timestamp.
   */
  private static final class Globals extends PyStringMap {
    private static final long serialVersionUID = 1;

    @Override
    public void __setitem__(String name, PyObject value) {
      super.__setitem__(name, value == null || value instanceof PyType ? value : Py.java2py(toJava(value)));
    }
  }

  private static Object toJava(PyObject value) {
    return value == null ? null : value.__tojava__(Object.class);
  }

  private final class JythonInterpreter implements Interpreter {
    private final Globals globals = new Globals();

    JythonInterpreter() {
      globals.__setitem__("__name__", Py.newString("__main__"));
      globals.__setitem__(ProxyClasses.HOOK, proxyClasses);
      globals.__setitem__("sys", system.state());
    }

    @Override
    public void put(String name, Object value) {
      globals.__setitem__(name, Py.java2py(value));
    }

    @Override
    public Object get(String name) {
      return toJava(globals.__finditem__(name.intern()));
    }

    @Override
    public Object run() {
      return guarded(() -> {
        Py.runCode(code, globals, globals);
        return toJava(globals.__finditem__("_"));
      });
    }

    @Override
    public <T> T implementation(String variable, Class<T> type) {
      PyObject object = globals.__finditem__(variable.intern());
      return object == null || object == Py.None ? null
          : implement(type, (name, arguments, resultType) -> call(object, name, arguments, resultType));
    }

    @Override
    public boolean callIfPresent(String variable, String method, Object... arguments) {
      PyObject object = globals.__finditem__(variable.intern());
      return object != null && call(object, method, arguments, void.class) != NO_SUCH_METHOD;
    }

    private Object call(PyObject object, String name, Object[] arguments, Class<?> resultType) {
      return guarded(() -> {
        PyObject method = object.__findattr__(name.intern());
        if (method == null) {
          return NO_SUCH_METHOD;
        }
        PyObject result = method.__call__(Py.javas2pys(arguments));
        return resultType == void.class ? null : Py.tojava(result, resultType);
      });
    }
  }
}
