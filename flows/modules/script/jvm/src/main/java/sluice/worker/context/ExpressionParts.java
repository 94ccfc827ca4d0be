package sluice.worker.context;

import java.util.ArrayList;
import java.util.List;

/** Finds where the `${...}` of a text are. What they mean is for the engine to say. */
final class ExpressionParts {
  /** An expression with its braces, or literal text in which each `$$` before a brace has become `$`. */
  record Part(String text, boolean isExpression) {}

  private ExpressionParts() {}

  static boolean hasExpression(String text) {
    return text != null && text.contains("${") && split(text).stream().anyMatch(Part::isExpression);
  }

  static List<Part> split(String text) {
    List<Part> parts = new ArrayList<>();
    int done = 0;
    for (int dollar = text.indexOf("${"); dollar >= 0; dollar = text.indexOf("${", done)) {
      int first = dollar;
      while (first > done && text.charAt(first - 1) == '$') {
        first--;
      }
      int dollars = dollar + 1 - first;
      int end = closing(text, dollar + 1, '{', '}') + 1;
      if (end == 0) {
        break;
      }
      addLiteral(parts, text.substring(done, first + dollars / 2));
      if (dollars % 2 == 1) {
        parts.add(new Part(text.substring(dollar, end), true));
      } else {
        addLiteral(parts, text.substring(dollar + 1, end));
      }
      done = end;
    }
    addLiteral(parts, text.substring(done));
    return parts;
  }

  /** The name of the outermost function that an expression calls last, or "". */
  static String lastFunction(String expression) {
    String name = "";
    int start = 2;
    for (int i = start; i < expression.length() - 1; i++) {
      char c = expression.charAt(i);
      if (c == ':') {
        start = i + 1;
      } else if (c == '(') {
        name = expression.substring(start, i).strip();
        i = Math.max(i, closing(expression, i, '(', ')'));
      } else if (c == '{') {
        i = Math.max(i, closing(expression, i, '{', '}'));
      } else if (c == '\'' || c == '"') {
        i = endOfQuote(expression, i);
      }
    }
    return name;
  }

  private static void addLiteral(List<Part> parts, String text) {
    if (!text.isEmpty()) {
      parts.add(new Part(text, false));
    }
  }

  /** The index of the bracket that closes the one at `start`, or -1. */
  private static int closing(String text, int start, char open, char close) {
    int depth = 0;
    for (int i = start; i < text.length(); i++) {
      char c = text.charAt(i);
      if (c == '\'' || c == '"') {
        i = endOfQuote(text, i);
      } else if (c == open) {
        depth++;
      } else if (c == close && --depth == 0) {
        return i;
      }
    }
    return -1;
  }

  private static int endOfQuote(String text, int start) {
    int i = start + 1;
    while (i < text.length() && text.charAt(i) != text.charAt(start)) {
      i += text.charAt(i) == '\\' ? 2 : 1;
    }
    return i;
  }
}
