package sluice.scripts;

import java.nio.file.Path;
import java.util.List;
import sluice.scripts.groovy.GroovyScript;
import sluice.scripts.javascript.NashornScript;
import sluice.scripts.jython.JythonScript;

/**
 * All that a script is compiled from.
 *
 * @param language a value of Script Engine
 * @param modules the files and folders that hold its libraries
 * @param moduleVersions changes when one of those does
 */
public record ScriptSource(String language, String text, List<Path> modules, String moduleVersions) {
  /** Throws ScriptFailure. It loads only the language that it needs. */
  public UserScript compile() {
    return switch (language) {
      case "Groovy" -> GroovyScript.compile(text, modules);
      case "python", "jython" -> JythonScript.compile(text, modules);
      case "ECMAScript" -> NashornScript.compile(text, modules);
      default -> throw new ScriptFailure(0, "there is no engine for " + language, null);
    };
  }
}
