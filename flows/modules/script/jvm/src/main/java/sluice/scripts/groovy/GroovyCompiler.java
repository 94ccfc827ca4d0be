package sluice.scripts.groovy;

import groovy.lang.GroovyClassLoader;
import groovy.lang.GroovyCodeSource;
import java.security.CodeSource;
import java.util.Set;
import org.codehaus.groovy.control.CompilationFailedException;
import org.codehaus.groovy.control.CompilationUnit;
import org.codehaus.groovy.control.CompilerConfiguration;
import org.codehaus.groovy.control.MultipleCompilationErrorsException;
import org.codehaus.groovy.control.customizers.ImportCustomizer;
import org.codehaus.groovy.control.messages.SyntaxErrorMessage;
import org.codehaus.groovy.syntax.SyntaxException;
import sluice.scripts.Nifi1Names;
import sluice.scripts.ScriptFailure;

/** Compiles a script with the imports that NiFi gives it. It runs nothing of the script, and downloads nothing. */
final class GroovyCompiler {
  static final String FILE_NAME = "NifiScript.groovy";

  private static final String[] PACKAGES = {"org.apache.nifi.components", "org.apache.nifi.processor",
      "org.apache.nifi.processor.exception", "org.apache.nifi.processor.io", "org.apache.nifi.processor.util",
      "org.apache.nifi.record.sink", "org.apache.nifi.lookup"};
  private static final String[] CLASSES = {"org.apache.nifi.flowfile.FlowFile", "org.apache.nifi.logging.ComponentLog",
      "org.apache.nifi.processor.FlowFileFilter.FlowFileFilterResult",
      "org.apache.nifi.processors.script.ExecuteScript"};

  private GroovyCompiler() {}

  /** The script's class, in a loader of its own. Throws ScriptFailure. */
  static Class<?> compile(String text, ClassLoader modules) {
    GroovyClassLoader loader = new GroovyClassLoader(modules, configuration()) {
      @Override
      protected CompilationUnit createCompilationUnit(CompilerConfiguration configuration, CodeSource source) {
        CompilationUnit unit = super.createCompilationUnit(configuration, source);
        unit.setClassNodeResolver(new MovedClasses());
        return unit;
      }
    };
    try {
      // Groovy refuses an empty text.
      String source = Nifi1Names.upgrade(text, Nifi1Names.SCOPE_CLASS) + "\n";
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
    configuration.addCompilationCustomizers(new LastCommit());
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
