package sluice.scripts.javascript;

import java.util.List;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.openjdk.nashorn.api.tree.BlockTree;
import org.openjdk.nashorn.api.tree.ExpressionStatementTree;
import org.openjdk.nashorn.api.tree.FunctionCallTree;
import org.openjdk.nashorn.api.tree.FunctionDeclarationTree;
import org.openjdk.nashorn.api.tree.IdentifierTree;
import org.openjdk.nashorn.api.tree.IfTree;
import org.openjdk.nashorn.api.tree.MemberSelectTree;
import org.openjdk.nashorn.api.tree.Parser;
import org.openjdk.nashorn.api.tree.Tree;
import org.openjdk.nashorn.api.tree.TryTree;

/**
 * Turns `session.commit()` into `session.commitAsync()` where it is the last thing that a script does. The first waits
 * for the disk, for the sake of code after it.
 */
final class LastCommit {
  private static final String CALL = "session.commit";
  private static final Pattern ASSIGNS_SESSION = Pattern.compile("\\bsession\\s*=[^=]");

  private final TreeSet<Integer> starts = new TreeSet<>();

  private LastCommit() {}

  /** Every line keeps its number. */
  static String rewrite(String text) {
    if (!text.contains(CALL) || ASSIGNS_SESSION.matcher(text).find()) {
      return text;
    }
    // Its errors are left for the compiler to report.
    var script = Parser.create().parse("script", text, error -> {});
    LastCommit found = new LastCommit();
    found.findAtEnd(script == null ? List.of() : script.getSourceElements());
    StringBuilder rewritten = new StringBuilder(text);
    for (int start : found.starts.descendingSet()) {
      if (text.startsWith(CALL, start)) {
        rewritten.insert(start + CALL.length(), "Async");
      }
    }
    return rewritten.toString();
  }

  private void findAtEnd(List<? extends Tree> block) {
    block.reversed().stream().filter(each -> !(each instanceof FunctionDeclarationTree)).findFirst()
        .ifPresent(this::find);
  }

  private void find(Tree last) {
    switch (last) {
      case BlockTree block -> findAtEnd(block.getStatements());
      case IfTree choice -> {
        find(choice.getThenStatement());
        find(choice.getElseStatement());
      }
      case TryTree attempt when attempt.getFinallyBlock() != null -> find(attempt.getFinallyBlock());
      case TryTree attempt -> {
        find(attempt.getBlock());
        attempt.getCatches().forEach(handler -> find(handler.getBlock()));
      }
      case ExpressionStatementTree simple when simple.getExpression() instanceof FunctionCallTree call
          && call.getArguments().isEmpty() && call.getFunctionSelect() instanceof MemberSelectTree method
          && method.getIdentifier().equals("commit") && method.getExpression() instanceof IdentifierTree object ->
          starts.add((int) object.getStartPosition());
      case null, default -> { }
    }
  }
}
