package sluice.worker.context;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.nifi.components.DescribedValue;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.PropertyValue;
import org.apache.nifi.components.resource.ResourceReference;
import org.apache.nifi.components.resource.ResourceReferences;
import org.apache.nifi.components.resource.StandardResourceReferenceFactory;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.distributed.cache.client.DistributedMapCacheClient;
import org.apache.nifi.expression.AttributeValueDecorator;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.DataUnit;
import org.apache.nifi.time.DurationFormat;
import sluice.worker.Component;
import sluice.worker.Conversation;
import sluice.worker.Instance;
import sluice.worker.OutageException;
import sluice.worker.services.EngineService;
import sluice.worker.session.EvaluateCall;

/** A property's value, before or after the engine has evaluated its expressions. */
public final class Value implements PropertyValue {
  private final Instance instance;
  /** Null if it is not a property's. */
  private final PropertyDescriptor descriptor;
  private final String text;
  private final boolean needsEvaluation;
  /** The name under which the engine has compiled it, or null. */
  private final String compiledName;

  private Value(Instance instance, PropertyDescriptor descriptor, String text, boolean needsEvaluation,
      String compiledName) {
    this.instance = instance;
    this.descriptor = descriptor;
    this.text = text;
    this.needsEvaluation = needsEvaluation;
    this.compiledName = compiledName;
  }

  static Value of(Instance instance, PropertyDescriptor descriptor, Component.Property property) {
    if (property.isExpression()) {
      return new Value(instance, descriptor, property.value(), true, property.name());
    }
    // NiFi evaluates on request even a property that is declared to have no expressions.
    return descriptor.isExpressionLanguageSupported() ? new Value(instance, descriptor, property.value(), false, null)
        : ofText(instance, descriptor, property.value());
  }

  static Value ofText(Instance instance, PropertyDescriptor descriptor, String text) {
    return new Value(instance, descriptor, text, text != null && text.contains("${"), null);
  }

  @Override
  public String getValue() {
    return text;
  }

  @Override
  public boolean isSet() {
    return text != null;
  }

  @Override
  public Integer asInteger() {
    return text == null ? null : Integer.valueOf(text.trim());
  }

  @Override
  public Long asLong() {
    return text == null ? null : Long.valueOf(text.trim());
  }

  @Override
  public Boolean asBoolean() {
    return text == null ? null : Boolean.valueOf(text.trim());
  }

  @Override
  public Float asFloat() {
    return text == null ? null : Float.valueOf(text.trim());
  }

  @Override
  public Double asDouble() {
    return text == null ? null : Double.valueOf(text.trim());
  }

  @Override
  public Long asTimePeriod(TimeUnit unit) {
    return text == null ? null : DurationFormat.getTimeDuration(text.trim(), unit);
  }

  @Override
  public Duration asDuration() {
    return text == null ? null : Duration.ofNanos(asTimePeriod(TimeUnit.NANOSECONDS));
  }

  @Override
  public Double asDataSize(DataUnit unit) {
    return text == null ? null : DataUnit.parseDataSize(text.trim(), unit);
  }

  @Override
  public ControllerService asControllerService() {
    return asControllerService(ControllerService.class);
  }

  @Override
  public <T extends ControllerService> T asControllerService(Class<T> type) {
    if (text == null || text.isEmpty()) {
      return null;
    }
    ControllerService service = instance.services().getControllerService(text);
    if (service == null) {
      // The value is left out, since a property that names no service may hold a secret.
      throw new IllegalArgumentException(
          (descriptor == null ? "the value" : "the property '" + descriptor.getName() + "'") + " names no service: "
          + (DistributedMapCacheClient.class.isAssignableFrom(type) ? "Java code cannot use the engine's own map "
              + "cache, so declare a cache client from a NAR, or use context.stateManager"
              : "give it the name of one of the flow's services, without an expression"));
    }
    if (!type.isInstance(service)) {
      throw new IllegalArgumentException("the service '" + text + "' is not a " + type.getName()
          + (service.getClass() == EngineService.class ? ": Java code cannot use " + service : ""));
    }
    return type.cast(service);
  }

  @Override
  public ResourceReference asResource() {
    return descriptor == null ? null
        : new StandardResourceReferenceFactory().createResourceReference(text, descriptor.getResourceDefinition());
  }

  @Override
  public ResourceReferences asResources() {
    return descriptor == null ? null
        : new StandardResourceReferenceFactory().createResourceReferences(text, descriptor.getResourceDefinition());
  }

  @Override
  public <E extends Enum<E>> E asAllowableValue(Class<E> type) {
    if (text == null) {
      return null;
    }
    for (E choice : type.getEnumConstants()) {
      if (text.equals(choice instanceof DescribedValue described ? described.getValue() : choice.name())) {
        return choice;
      }
    }
    throw new IllegalArgumentException("'" + text + "' is not a " + type.getSimpleName());
  }

  @Override
  public boolean isExpressionLanguagePresent() {
    return needsEvaluation && ExpressionParts.hasExpression(text);
  }

  @Override
  public PropertyValue evaluateAttributeExpressions() {
    return evaluateAttributeExpressions(null, null, null, null);
  }

  @Override
  public PropertyValue evaluateAttributeExpressions(Map<String, String> variables) {
    return evaluateAttributeExpressions(null, variables, null, null);
  }

  @Override
  public PropertyValue evaluateAttributeExpressions(AttributeValueDecorator decorator) {
    return evaluateAttributeExpressions(null, null, decorator, null);
  }

  @Override
  public PropertyValue evaluateAttributeExpressions(FlowFile flowFile) {
    return evaluateAttributeExpressions(flowFile, null, null, null);
  }

  @Override
  public PropertyValue evaluateAttributeExpressions(Map<String, String> variables, AttributeValueDecorator decorator) {
    return evaluateAttributeExpressions(null, variables, decorator, null);
  }

  @Override
  public PropertyValue evaluateAttributeExpressions(FlowFile flowFile, Map<String, String> variables) {
    return evaluateAttributeExpressions(flowFile, variables, null, null);
  }

  @Override
  public PropertyValue evaluateAttributeExpressions(FlowFile flowFile, AttributeValueDecorator decorator) {
    return evaluateAttributeExpressions(flowFile, null, decorator, null);
  }

  @Override
  public PropertyValue evaluateAttributeExpressions(FlowFile flowFile, Map<String, String> variables,
      AttributeValueDecorator decorator) {
    return evaluateAttributeExpressions(flowFile, variables, decorator, null);
  }

  @Override
  public PropertyValue evaluateAttributeExpressions(FlowFile flowFile, Map<String, String> variables,
      AttributeValueDecorator decorator, Map<String, String> state) {
    if (!needsEvaluation) {
      return this;
    }
    Conversation conversation = instance.conversation();
    if (conversation == null) {
      throw new OutageException("a component that has stopped cannot evaluate expressions");
    }
    EvaluateCall call = new EvaluateCall(conversation.task(), flowFile, variables, state);
    String result;
    if (decorator != null) {
      result = decorated(call, decorator);
    } else {
      result = compiledName != null && conversation.isFor(instance) ? call.property(compiledName) : call.text(text);
    }
    return new Value(instance, descriptor, result, false, null);
  }

  @Override
  public String toString() {
    return text;
  }

  /** A decorator applies to the result of each expression, and not to the text between them. */
  private String decorated(EvaluateCall call, AttributeValueDecorator decorator) {
    StringBuilder result = new StringBuilder();
    for (ExpressionParts.Part part : ExpressionParts.split(text)) {
      result.append(part.isExpression() ? decorator.decorate(call.text(part.text())) : part.text());
    }
    return result.toString();
  }
}
