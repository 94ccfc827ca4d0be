package sluice.scripts.groovy;

import groovy.lang.GroovyClassLoader;
import groovy.lang.GroovyCodeSource;
import java.security.CodeSource;
import java.util.Set;
import org.codehaus.groovy.GroovyBugError;
import org.codehaus.groovy.control.CompilationFailedException;
import org.codehaus.groovy.control.CompilationUnit;
import org.codehaus.groovy.control.CompilerConfiguration;
import org.codehaus.groovy.control.MultipleCompilationErrorsException;
import org.codehaus.groovy.control.customizers.ImportCustomizer;
import org.codehaus.groovy.control.messages.SyntaxErrorMessage;
import org.codehaus.groovy.syntax.SyntaxException;
import sluice.scripts.Nifi1Names;
import sluice.scripts.ScriptFailure;

/** Compiles a script with the imports that NiFi gives it. It initializes no class, and downloads nothing. */
final class GroovyCompiler {
  static final String FILE_NAME = "NifiScript.groovy";

  private static final String[] PACKAGES = {"org.apache.nifi.components", "org.apache.nifi.processor",
      "org.apache.nifi.processor.exception", "org.apache.nifi.processor.io", "org.apache.nifi.processor.util",
      "org.apache.nifi.record.sink", "org.apache.nifi.lookup"};
  private static final String[] CLASSES = {"org.apache.nifi.flowfile.FlowFile", "org.apache.nifi.logging.ComponentLog",
      "org.apache.nifi.processor.FlowFileFilter.FlowFileFilterResult",
      "org.apache.nifi.processors.script.ExecuteScript"};

  private GroovyCompiler() {}

  /** As compile(), but returns null for a script whose compilation would run code of the user's. */
  static Class<?> compileWithoutRunning(String text, ClassLoader modules) {
    CompileTimeCode guard = new CompileTimeCode(modules);
    CompilerConfiguration configuration = configuration().addCompilationCustomizers(guard);
    GroovyClassLoader transformations = new GroovyClassLoader(GroovyCompiler.class.getClassLoader(), configuration);
    try {
      return parse(text, new GroovyClassLoader(modules, configuration) {
        @Override
        protected CompilationUnit createCompilationUnit(CompilerConfiguration given, CodeSource source) {
          // A module's source that the script first loads as it runs is compiled as usual.
          boolean isScript = getLoadedClasses().length == 0;
          CompilationUnit unit =
              new CompilationUnit(isScript ? given : configuration(), source, this, isScript ? transformations : this);
          unit.setClassNodeResolver(isScript ? guard.resolver() : new MovedClasses());
          return unit;
        }
      });
    } catch (RuntimeException | GroovyBugError e) {
      if (guard.isFound()) {
        return null;
      }
      throw e;
    }
  }

  /** The script's class, in a loader of its own. Throws ScriptFailure. */
  static Class<?> compile(String text, ClassLoader modules) {
    return parse(text, new GroovyClassLoader(modules, configuration()) {
      @Override
      protected CompilationUnit createCompilationUnit(CompilerConfiguration configuration, CodeSource source) {
        CompilationUnit unit = super.createCompilationUnit(configuration, source);
        unit.setClassNodeResolver(new MovedClasses());
        return unit;
      }
    });
  }

  private static Class<?> parse(String text, GroovyClassLoader loader) {
    try {
      // Groovy refuses an empty text.
      String source = text.isBlank() ? "\n" : Nifi1Names.upgrade(text, Nifi1Names.SCOPE_CLASS).stripTrailing();
      return loader.parseClass(new GroovyCodeSource(source, FILE_NAME, "/groovy/script"), false);
    } catch (CompilationFailedException e) {
      throw failure(e, text);
    } catch (LinkageError e) {
      throw new ScriptFailure(0, e.toString(), e);
    }
  }

  private static CompilerConfiguration configuration() {
    CompilerConfiguration configuration = new CompilerConfiguration();
    configuration.setDisabledGlobalASTTransformations(Set.of("groovy.grape.GrabAnnotationTransformation"));
    configuration.addCompilationCustomizers(new ImportCustomizer().addStarImports(PACKAGES).addImports(CLASSES));
    configuration.addCompilationCustomizers(new LastCommit(), new ExtendedInterfaces());
    configuration.setBytecodePostprocessor(new LineTables());
    return configuration;
  }

  private static ScriptFailure failure(CompilationFailedException e, String text) {
    if (!(e instanceof MultipleCompilationErrorsException errors)
        || !(errors.getErrorCollector().getError(0) instanceof SyntaxErrorMessage first)) {
      return new ScriptFailure(0, e.getMessage(), e);
    }
    SyntaxException error = first.getCause();
    String message = error.getOriginalMessage().strip();
    if (message.startsWith("unable to resolve class")) {
      message += text.contains("@Grab") ? ": @Grab downloads nothing here, so add its jar to the script's modules"
          : ": if it is a library's, add its jar to the script's modules";
    }
    String file = error.getSourceLocator();
    if (file != null && !file.equals(FILE_NAME)) {
      return new ScriptFailure(0, file + ", line " + error.getLine() + ": " + message, e);
    }
    return new ScriptFailure(error.getLine(), message, e);
  }
}
