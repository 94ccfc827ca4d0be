package sluice.scripts;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Rewrites a script's uses of what NiFi 2 has removed from its API. Every line keeps its number. */
public final class Nifi1Names {
  public static final String SCOPE_CLASS = "org.apache.nifi.expression.ExpressionLanguageScope";

  /** The classes that NiFi has removed, and those that do the same. */
  public static final Map<String, String> CLASSES = Map.of(
      "org.apache.nifi.logging.ProcessorLog", "org.apache.nifi.logging.ComponentLog",
      "org.apache.nifi.stream.io.BufferedInputStream", "java.io.BufferedInputStream",
      "org.apache.nifi.stream.io.BufferedOutputStream", "java.io.BufferedOutputStream",
      "org.apache.nifi.stream.io.ByteArrayInputStream", "java.io.ByteArrayInputStream",
      "org.apache.nifi.stream.io.ByteArrayOutputStream", "java.io.ByteArrayOutputStream",
      "org.apache.nifi.stream.io.DataOutputStream", "java.io.DataOutputStream");

  private static final Pattern IMPORTED_SCOPE =
      Pattern.compile("(import static " + SCOPE_CLASS + "\\.)VARIABLE_REGISTRY\\b(?![ \\t]+as\\b)");
  private static final Pattern SCOPE =
      Pattern.compile("(ExpressionLanguageScope\\.)VARIABLE_REGISTRY\\b");
  private static final Pattern SCOPE_AS_FLAG =
      Pattern.compile("(\\.expressionLanguageSupported\\(\\s*)([Tt]rue|[Ff]alse|VARIABLE_REGISTRY)(?=\\s*\\))");

  private Nifi1Names() {}

  /** `scopeClass` is an expression for the class ExpressionLanguageScope, in the script's language. */
  public static String upgrade(String text, String scopeClass) {
    String upgraded = IMPORTED_SCOPE.matcher(text).replaceAll("$1ENVIRONMENT as VARIABLE_REGISTRY");
    upgraded = SCOPE_AS_FLAG.matcher(upgraded).replaceAll(call -> {
      String scope = switch (call.group(2)) {
        case "true", "True" -> "FLOWFILE_ATTRIBUTES";
        case "false", "False" -> "NONE";
        default -> "ENVIRONMENT";
      };
      return "$1" + Matcher.quoteReplacement(scopeClass + "." + scope);
    });
    return SCOPE.matcher(upgraded).replaceAll("$1ENVIRONMENT");
  }
}
