package sluice.scripts.groovy;

import java.util.ArrayList;
import java.util.List;
import org.codehaus.groovy.ast.ClassCodeVisitorSupport;
import org.codehaus.groovy.ast.ClassNode;
import org.codehaus.groovy.ast.MethodNode;
import org.codehaus.groovy.ast.expr.BinaryExpression;
import org.codehaus.groovy.ast.expr.ConstantExpression;
import org.codehaus.groovy.ast.expr.Expression;
import org.codehaus.groovy.ast.expr.MethodCallExpression;
import org.codehaus.groovy.ast.expr.TupleExpression;
import org.codehaus.groovy.ast.expr.VariableExpression;
import org.codehaus.groovy.ast.stmt.BlockStatement;
import org.codehaus.groovy.ast.stmt.ExpressionStatement;
import org.codehaus.groovy.ast.stmt.IfStatement;
import org.codehaus.groovy.ast.stmt.ReturnStatement;
import org.codehaus.groovy.ast.stmt.Statement;
import org.codehaus.groovy.ast.stmt.TryCatchStatement;
import org.codehaus.groovy.classgen.GeneratorContext;
import org.codehaus.groovy.control.CompilePhase;
import org.codehaus.groovy.control.SourceUnit;
import org.codehaus.groovy.control.customizers.CompilationCustomizer;
import org.codehaus.groovy.syntax.Types;

/**
 * Turns `session.commit()` into `session.commitAsync()` where it is the last thing that a script, or a method
 * `onTrigger`, does. The first waits for the disk, for the sake of code after it.
 */
final class LastCommit extends CompilationCustomizer {
  LastCommit() {
    super(CompilePhase.CONVERSION);
  }

  @Override
  public void call(SourceUnit source, GeneratorContext context, ClassNode type) {
    if (!source.getName().equals(GroovyCompiler.FILE_NAME)) {
      return;
    }
    Uses uses = new Uses();
    source.getAST().getClasses().forEach(uses::visitClass);
    if (uses.assignsOtherSession) {
      return;
    }
    for (MethodNode method : type.getMethods()) {
      boolean isBody = type.isScript() && method.getName().equals("run") && method.getParameters().length == 0;
      if ((isBody || method.getName().equals("onTrigger")) && !uses.calledByScript.contains(method.getName())) {
        rewrite(method.getCode(), true);
      }
    }
  }

  /** `isLast` says that nothing runs after the statement. */
  private static void rewrite(Statement statement, boolean isLast) {
    switch (statement) {
      case BlockStatement block -> {
        List<Statement> statements = block.getStatements();
        for (int i = 0; i < statements.size(); i++) {
          rewrite(statements.get(i), i + 1 == statements.size() ? isLast : isBareReturn(statements.get(i + 1)));
        }
      }
      case IfStatement choice -> {
        rewrite(choice.getIfBlock(), isLast);
        rewrite(choice.getElseBlock(), isLast);
      }
      case TryCatchStatement attempt -> {
        if (attempt.getFinallyStatement().isEmpty() && attempt.getResourceStatements().isEmpty()) {
          rewrite(attempt.getTryStatement(), isLast);
          attempt.getCatchStatements().forEach(handler -> rewrite(handler.getCode(), isLast));
        } else {
          rewrite(attempt.getFinallyStatement(), isLast);
        }
      }
      case ExpressionStatement simple -> {
        if (isLast && simple.getExpression() instanceof MethodCallExpression call && isCommit(call)) {
          call.setMethod(new ConstantExpression("commitAsync"));
        }
      }
      case null, default -> { }
    }
  }

  private static boolean isBareReturn(Statement statement) {
    return statement instanceof ReturnStatement result && result.isReturningNullOrVoid();
  }

  private static boolean isCommit(MethodCallExpression call) {
    return isSession(call.getObjectExpression()) && "commit".equals(call.getMethodAsString())
        && call.getArguments() instanceof TupleExpression arguments && arguments.getExpressions().isEmpty();
  }

  private static boolean isSession(Expression expression) {
    return expression instanceof VariableExpression variable && variable.getName().equals("session");
  }

  /** Finds what would void the proof: `session` may be something else, or the script calls the method itself. */
  private static final class Uses extends ClassCodeVisitorSupport {
    private final List<String> calledByScript = new ArrayList<>();
    private boolean assignsOtherSession;

    @Override
    protected SourceUnit getSourceUnit() {
      return null;
    }

    @Override
    public void visitBinaryExpression(BinaryExpression expression) {
      if (expression.getOperation().getType() == Types.ASSIGN && isSession(expression.getLeftExpression())) {
        assignsOtherSession |= !(expression.getRightExpression() instanceof MethodCallExpression call
            && "createSession".equals(call.getMethodAsString()) && call.getArguments().getText().equals("()"));
      }
      super.visitBinaryExpression(expression);
    }

    @Override
    public void visitMethodCallExpression(MethodCallExpression call) {
      if (call.isImplicitThis() || "onTrigger".equals(call.getMethodAsString())) {
        calledByScript.add(call.getMethodAsString());
      }
      super.visitMethodCallExpression(call);
    }
  }
}
