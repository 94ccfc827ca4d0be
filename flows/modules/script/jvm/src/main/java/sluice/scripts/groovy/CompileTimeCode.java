package sluice.scripts.groovy;

import java.net.URLClassLoader;
import java.util.Set;
import org.codehaus.groovy.ast.AnnotationNode;
import org.codehaus.groovy.ast.ClassCodeVisitorSupport;
import org.codehaus.groovy.ast.ClassNode;
import org.codehaus.groovy.classgen.GeneratorContext;
import org.codehaus.groovy.control.ClassNodeResolver;
import org.codehaus.groovy.control.CompilationUnit;
import org.codehaus.groovy.control.CompilePhase;
import org.codehaus.groovy.control.SourceUnit;
import org.codehaus.groovy.control.customizers.CompilationCustomizer;

/**
 * Ends a compilation before it runs code of the user's: an AST transformation from a module, the closure of an ASTTest,
 * or a type checking extension. The script has been parsed by then. Use an instance for one compilation.
 */
final class CompileTimeCode extends CompilationCustomizer {
  private static final String TRANSFORMATION = "org.codehaus.groovy.transform.GroovyASTTransformationClass";
  private static final String COLLECTOR = "groovy.transform.AnnotationCollector";
  /** The members by which Groovy's own annotations name a class for the compiler to call. */
  private static final Set<String> PLUGINS =
      Set.of("processor", "builderStrategy", "loggingStrategy", "propertyHandler");

  private final URLClassLoader modules;  // null if there are none
  private boolean isFound;

  CompileTimeCode(ClassLoader loader) {
    super(CompilePhase.CONVERSION);
    modules = loader instanceof URLClassLoader own ? own : null;
  }

  /** Whether it is this that has ended the compilation. */
  boolean isFound() {
    return isFound;
  }

  /** To be added to the compiler's configuration, whose transformations must be loaded from the worker alone. */
  @Override
  public void call(SourceUnit source, GeneratorContext context, ClassNode type) {
    for (String folder : new String[] {"META-INF/services/", "META-INF/groovy/"}) {
      stopIf(modules != null
          && modules.findResource(folder + "org.codehaus.groovy.transform.ASTTransformation") != null);
    }
    ClassCodeVisitorSupport visitor = new ClassCodeVisitorSupport() {
      @Override
      protected SourceUnit getSourceUnit() {
        return source;
      }

      @Override
      protected void visitAnnotation(AnnotationNode annotation) {
        for (String member : annotation.getMembers().keySet()) {
          stopIf(member.equals("extensions") || modules != null && PLUGINS.contains(member));
        }
      }
    };
    visitor.visitClass(type);
  }

  /** A resolver that looks at each class which the script names. */
  ClassNodeResolver resolver() {
    return new MovedClasses() {
      @Override
      public LookupResult findClassNode(String name, CompilationUnit unit) {
        LookupResult found = super.findClassNode(name, unit);
        stopIf(name.equals("groovy.transform.ASTTest") || name.equals(TRANSFORMATION));
        stopIf(found != null && found.isClassNode() && isTransformationOfModule(found.getClassNode()));
        return found;
      }
    };
  }

  private boolean isTransformationOfModule(ClassNode type) {
    return modules != null && type.isAnnotationDefinition()
        && modules.findResource(type.getName().replace('.', '/') + ".class") != null
        && type.getAnnotations().stream().map(each -> each.getClassNode().getName())
            .anyMatch(name -> name.equals(TRANSFORMATION) || name.equals(COLLECTOR));
  }

  private void stopIf(boolean condition) {
    if (condition) {
      isFound = true;
      throw new IllegalStateException("compiling it would run code of the user's");
    }
  }
}
