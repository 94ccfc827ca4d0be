package sluice.scripts.jython;

import java.io.StringReader;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.python.antlr.PythonTree;
import org.python.antlr.Visitor;
import org.python.antlr.ast.ClassDef;
import org.python.antlr.ast.Module;
import org.python.compiler.CustomMaker;
import org.python.core.CompileMode;
import org.python.core.CompilerFlags;
import org.python.core.ParserFacade;
import org.python.core.Py;
import org.python.core.PyObject;

/**
 * The Java classes behind a script's own classes, such as one that implements StreamCallback. Each trigger runs the
 * `class` statement again, for which Jython would generate and load another Java class. One serves for all, since it
 * looks each method up in the Python object that it is called on.
 */
final class ProxyClasses extends PyObject {
  /** Jython calls what a class has under this name. The script must have an instance as that global variable. */
  static final String HOOK = "__proxymaker__";

  private static final long serialVersionUID = 1;

  /** All that the generated class depends on. */
  private record Shape(Class<?> parent, List<Class<?>> interfaces, String name, Set<String> members) {}

  private final transient Map<Shape, Class<?>> classes = new ConcurrentHashMap<>();

  /** Ends the body of each class that has bases with an assignment of the hook. */
  static void addHooks(PythonTree script) throws Exception {
    new Visitor() {
      @Override
      public Object visitClassDef(ClassDef definition) throws Exception {
        if (!definition.getInternalBases().isEmpty()) {
          StringReader line = new StringReader(HOOK + " = " + HOOK + "\n");
          Module parsed = (Module) ParserFacade.parse(line, CompileMode.exec, "<hook>", new CompilerFlags());
          definition.getInternalBody().addAll(parsed.getInternalBody());
        }
        return super.visitClassDef(definition);
      }
    }.visit(script);
  }

  /** The arguments are those of CustomMaker's constructor. */
  @Override
  public PyObject __call__(PyObject[] arguments, String[] keywords) {
    Class<?> parent = Py.tojava(arguments[0], Class.class);
    Class<?>[] interfaces = Py.tojava(arguments[1], Class[].class);
    String name = arguments[2].toString();
    Set<String> members = new HashSet<>();
    arguments[5].asIterable().forEach(member -> members.add(member.toString()));
    Shape shape = new Shape(parent, List.of(interfaces), name, members);
    return Py.java2py(
        new CustomMaker(parent, interfaces, name, arguments[3].toString(), arguments[4].toString(), arguments[5]) {
          @Override
          public Class<?> makeClass() {
            return classes.computeIfAbsent(shape, unknown -> super.makeClass());
          }
        });
  }
}
