package sluice.worker.context;

import java.util.Collection;
import java.util.List;
import org.apache.nifi.components.ValidationContext;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.expression.ExpressionLanguageCompiler;
import sluice.worker.Instance;

/** The context of a component's validators. The engine has already filled in the parameters. */
public final class Validation extends Properties implements ValidationContext {
  public Validation(Instance instance) {
    super(instance);
  }

  @Override
  public ValidationContext getControllerServiceValidationContext(ControllerService service) {
    return new Validation(instance.services().find(service.getIdentifier()));
  }

  @Override
  public ExpressionLanguageCompiler newExpressionLanguageCompiler() {
    return new ExpressionCompiler(instance);
  }

  /** Each service is validated on its own. */
  @Override
  public boolean isValidationRequired(ControllerService service) {
    return false;
  }

  @Override
  public boolean isExpressionLanguagePresent(String text) {
    return ExpressionParts.hasExpression(text);
  }

  @Override
  public boolean isExpressionLanguageSupported(String property) {
    return descriptor(property).isExpressionLanguageSupported();
  }

  @Override
  public String getProcessGroupIdentifier() {
    return "root";
  }

  @Override
  public Collection<String> getReferencedParameters(String property) {
    return List.of();
  }

  @Override
  public boolean isParameterDefined(String parameter) {
    return false;
  }

  @Override
  public boolean isParameterSet(String parameter) {
    return false;
  }
}
