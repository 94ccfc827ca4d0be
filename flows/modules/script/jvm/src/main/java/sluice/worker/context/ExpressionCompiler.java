package sluice.worker.context;

import java.util.List;
import org.apache.nifi.expression.AttributeExpression;
import org.apache.nifi.expression.AttributeExpression.ResultType;
import org.apache.nifi.expression.AttributeValueDecorator;
import org.apache.nifi.expression.ExpressionLanguageCompiler;
import org.apache.nifi.flowfile.FlowFile;
import sluice.worker.Instance;

/** Answers what validators ask about an expression. The engine has checked the syntax within the braces. */
record ExpressionCompiler(Instance instance) implements ExpressionLanguageCompiler {
  @Override
  public AttributeExpression compile(String text) {
    return new Compiled(Value.ofText(instance, null, text), getResultType(text));
  }

  @Override
  public boolean isValidExpression(String text) {
    return validateExpression(text, false) == null;
  }

  @Override
  public String validateExpression(String text, boolean allowsSurroundingText) {
    return allowsSurroundingText || isOneExpression(text) ? null : "it must be one ${...}, with no text around it";
  }

  @Override
  public ResultType getResultType(String text) {
    return switch (isOneExpression(text) ? ExpressionParts.lastFunction(text) : "") {
      case "and", "contains", "endsWith", "equals", "equalsIgnoreCase", "find", "ge", "gt", "in", "isEmpty", "isJson",
          "isNull", "isValidDate", "isValidInstant", "le", "lt", "matches", "not", "notNull", "or", "startsWith" ->
          ResultType.BOOLEAN;
      case "count", "indexOf", "lastIndexOf", "length", "nextInt", "random", "toMicros", "toNanos", "toNumber" ->
          ResultType.WHOLE_NUMBER;
      case "divide", "math", "minus", "mod", "multiply", "plus" -> ResultType.NUMBER;
      case "toDecimal" -> ResultType.DECIMAL;
      case "now", "toDate" -> ResultType.DATE;
      case "toInstant" -> ResultType.INSTANT;
      default -> ResultType.STRING;
    };
  }

  private static boolean isOneExpression(String text) {
    List<ExpressionParts.Part> parts = ExpressionParts.split(text);
    return parts.size() == 1 && parts.getFirst().isExpression();
  }

  private record Compiled(Value value, ResultType getResultType) implements AttributeExpression {
    @Override
    public String evaluate() {
      return evaluate(null, null);
    }

    @Override
    public String evaluate(AttributeValueDecorator decorator) {
      return evaluate(null, decorator);
    }

    @Override
    public String evaluate(FlowFile flowFile) {
      return evaluate(flowFile, null);
    }

    @Override
    public String evaluate(FlowFile flowFile, AttributeValueDecorator decorator) {
      return value.evaluateAttributeExpressions(flowFile, decorator).getValue();
    }
  }
}
