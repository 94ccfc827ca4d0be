package sluice.scripts.jython;

import java.util.ArrayList;
import java.util.List;
import org.python.antlr.Visitor;
import org.python.antlr.ast.Assign;
import org.python.antlr.ast.Attribute;
import org.python.antlr.ast.Call;
import org.python.antlr.ast.ExceptHandler;
import org.python.antlr.ast.Expr;
import org.python.antlr.ast.FunctionDef;
import org.python.antlr.ast.If;
import org.python.antlr.ast.Name;
import org.python.antlr.ast.TryExcept;
import org.python.antlr.ast.TryFinally;
import org.python.antlr.ast.expr_contextType;
import org.python.antlr.base.mod;
import org.python.antlr.base.stmt;
import org.python.core.Py;

/**
 * Turns `session.commit()` into `session.commitAsync()` where it is the last thing that a script, or a method
 * `onTrigger`, does. The first waits for the disk, for the sake of code after it.
 */
final class LastCommit extends Visitor {
  private final List<List<stmt>> bodies = new ArrayList<>();
  private boolean assignsOtherSession;

  private LastCommit() {}

  static void rewrite(mod tree) throws Exception {
    LastCommit visitor = new LastCommit();
    visitor.visit(tree);
    if (!visitor.assignsOtherSession && tree instanceof org.python.antlr.ast.Module script) {
      rewrite(script.getInternalBody());
      visitor.bodies.forEach(LastCommit::rewrite);
    }
  }

  private static void rewrite(List<stmt> block) {
    switch (block.isEmpty() ? null : block.getLast()) {
      case If choice -> {
        rewrite(choice.getInternalBody());
        rewrite(choice.getInternalOrelse());
      }
      case TryExcept attempt -> {
        rewrite(attempt.getInternalOrelse().isEmpty() ? attempt.getInternalBody() : attempt.getInternalOrelse());
        attempt.getInternalHandlers().forEach(handler -> rewrite(((ExceptHandler) handler).getInternalBody()));
      }
      case TryFinally attempt -> rewrite(attempt.getInternalFinalbody());
      case Expr simple when simple.getInternalValue() instanceof Call call && call.getInternalArgs().isEmpty()
          && call.getInternalFunc() instanceof Attribute method && method.getInternalAttr().equals("commit")
          && method.getInternalValue() instanceof Name object && object.getInternalId().equals("session") ->
          method.setAttr(Py.newString("commitAsync"));
      case null, default -> { }
    }
  }

  @Override
  public Object visitName(Name name) {
    assignsOtherSession |= name.getInternalId().equals("session") && name.getInternalCtx() == expr_contextType.Store;
    return null;
  }

  @Override
  public Object visitAssign(Assign assignment) throws Exception {
    boolean isNewSession = assignment.getInternalValue() instanceof Call call
        && call.getInternalFunc() instanceof Attribute method && method.getInternalAttr().equals("createSession");
    return isNewSession ? null : super.visitAssign(assignment);
  }

  @Override
  public Object visitFunctionDef(FunctionDef function) throws Exception {
    // With self, the context and the session factory.
    if (function.getInternalName().equals("onTrigger") && function.getInternalArgs().getInternalArgs().size() == 3) {
      bodies.add(function.getInternalBody());
    }
    return super.visitFunctionDef(function);
  }
}
