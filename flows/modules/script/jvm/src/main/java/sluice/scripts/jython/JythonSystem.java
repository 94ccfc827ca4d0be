package sluice.scripts.jython;

import java.nio.file.Path;
import java.util.List;
import java.util.Properties;
import org.python.core.Py;
import org.python.core.PyFileWriter;
import org.python.core.PySystemState;
import sluice.scripts.Modules;
import sluice.scripts.PrintWriters;

/**
 * A `sys`, with its path and its imported modules. Scripts without a Module Directory share one, since importing the
 * standard library takes seconds. Each other script has its own, so that a reload imports its modules anew.
 */
final class JythonSystem {
  private static final JythonSystem SHARED = new JythonSystem(List.of());

  private final List<Path> modules;
  private final ClassLoader loader;
  private volatile PySystemState state;

  private JythonSystem(List<Path> modules) {
    this.modules = modules;
    this.loader = Modules.classLoader(modules);
  }

  static void initialize() {
    Properties settings = new Properties();
    settings.setProperty("python.cachedir.skip", "true");
    settings.setProperty("python.console", "org.python.core.PlainConsole");
    settings.setProperty("python.console.encoding", "UTF-8");
    PySystemState.initialize(System.getProperties(), settings, new String[] {""});
  }

  static JythonSystem of(List<Path> modules) {
    return modules.isEmpty() ? SHARED : new JythonSystem(modules);
  }

  ClassLoader loader() {
    return loader;
  }

  /** It is made on first use, which compiling is not. */
  PySystemState state() {
    PySystemState made = state;
    return made != null ? made : makeState();
  }

  private synchronized PySystemState makeState() {
    if (state != null) {
      return state;
    }
    PySystemState made = this == SHARED ? Py.defaultSystemState : new PySystemState();
    made.dont_write_bytecode = true;
    made.stdout = new PyFileWriter(PrintWriters.OUT);
    made.stderr = new PyFileWriter(PrintWriters.ERR);
    made.setClassLoader(loader);
    PySystemState before = Py.setSystemState(made);
    try {
      Py.importSiteIfSelected();
    } finally {
      Py.setSystemState(before);
    }
    for (Path module : modules) {
      made.path.append(Py.fileSystemEncode(module.toString()));
    }
    state = made;
    return made;
  }
}
