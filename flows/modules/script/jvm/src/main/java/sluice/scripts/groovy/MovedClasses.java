package sluice.scripts.groovy;

import java.util.Map;
import org.codehaus.groovy.control.ClassNodeResolver;
import org.codehaus.groovy.control.CompilationUnit;
import sluice.scripts.Nifi1Names;

/** Finds a class by the name that it had in Groovy 2 and 3, or has in NiFi, if no class has that name here. */
class MovedClasses extends ClassNodeResolver {
  private static final String GROOVYX = "org.apache.nifi.processors.groovyx.";
  private static final Map<String, String> CLASSES = Map.ofEntries(
      Map.entry("groovy.util.XmlSlurper", "groovy.xml.XmlSlurper"),
      Map.entry("groovy.util.XmlParser", "groovy.xml.XmlParser"),
      Map.entry("groovy.util.XmlNodePrinter", "groovy.xml.XmlNodePrinter"),
      Map.entry("groovy.xml.QName", "groovy.namespace.QName"),
      Map.entry(GROOVYX + "flow.SessionFile", "sluice.scripts.groovyx.SessionFile"),
      Map.entry(GROOVYX + "flow.GroovySessionFile", "sluice.scripts.groovyx.SessionFile"),
      Map.entry(GROOVYX + "flow.ProcessSessionWrap", "sluice.scripts.groovyx.GroovySession"),
      Map.entry(GROOVYX + "flow.GroovyProcessSessionWrap", "sluice.scripts.groovyx.GroovySession"),
      Map.entry(GROOVYX + "sql.OSql", "groovy.sql.Sql"));
  private static final Map<String, String> PACKAGES = Map.of(
      "groovy.util.slurpersupport.", "groovy.xml.slurpersupport.",
      "groovy.json.internal.", "org.apache.groovy.json.internal.");

  @Override
  public LookupResult findClassNode(String name, CompilationUnit unit) {
    LookupResult found = super.findClassNode(name, unit);
    String moved = found == null ? presentName(name) : null;
    return moved == null ? found : super.findClassNode(moved, unit);
  }

  private static String presentName(String name) {
    int afterPackage = name.lastIndexOf('.') + 1;
    String movedPackage = PACKAGES.get(name.substring(0, afterPackage));
    if (movedPackage != null) {
      return movedPackage + name.substring(afterPackage);
    }
    return CLASSES.getOrDefault(name, Nifi1Names.CLASSES.get(name));
  }
}
