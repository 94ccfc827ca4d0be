package com.example.greeting;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.nifi.annotation.behavior.InputRequirement;
import org.apache.nifi.annotation.behavior.Stateful;
import org.apache.nifi.annotation.behavior.WritesAttribute;
import org.apache.nifi.annotation.documentation.CapabilityDescription;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.state.Scope;
import org.apache.nifi.expression.ExpressionLanguageScope;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.AbstractProcessor;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.processor.util.StandardValidators;

@CapabilityDescription("Replaces the content with a greeting. It numbers the greetings, through restarts too.")
@InputRequirement(InputRequirement.Requirement.INPUT_REQUIRED)
@Stateful(scopes = Scope.LOCAL, description = "The number of the last greeting.")
@WritesAttribute(attribute = "greeting.number", description = "Counts from 1.")
public class Greet extends AbstractProcessor {
  private static final PropertyDescriptor SERVICE = new PropertyDescriptor.Builder()
      .name("greeting-service").displayName("Greeting Service").description("Makes the greeting.")
      .identifiesControllerService(GreetingService.class).required(true).build();
  private static final PropertyDescriptor NAME = new PropertyDescriptor.Builder()
      .name("name").displayName("Person").description("Whom to greet.")
      .expressionLanguageSupported(ExpressionLanguageScope.FLOWFILE_ATTRIBUTES)
      .addValidator(StandardValidators.NON_BLANK_VALIDATOR).defaultValue("${filename}").required(true).build();
  private static final Relationship SUCCESS =
      new Relationship.Builder().name("success").description("The greetings.").build();

  @Override
  protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
    return List.of(SERVICE, NAME);
  }

  @Override
  public Set<Relationship> getRelationships() {
    return Set.of(SUCCESS);
  }

  @Override
  public void onTrigger(ProcessContext context, ProcessSession session) {
    FlowFile flowFile = session.get();
    if (flowFile == null) {
      return;
    }
    String name = context.getProperty(NAME).evaluateAttributeExpressions(flowFile).getValue();
    String greeting = context.getProperty(SERVICE).asControllerService(GreetingService.class).greet(name);
    flowFile = session.write(flowFile, out -> out.write(greeting.getBytes(StandardCharsets.UTF_8)));
    session.transfer(session.putAttribute(flowFile, "greeting.number", nextNumber(session)), SUCCESS);
  }

  /** The session's state commits with its flowfiles, so no number is lost or used twice. */
  private static String nextNumber(ProcessSession session) {
    try {
      String last = session.getState(Scope.LOCAL).get("last");
      String number = Long.toString(last == null ? 1 : Long.parseLong(last) + 1);
      session.setState(Map.of("last", number), Scope.LOCAL);
      return number;
    } catch (IOException e) {
      throw new ProcessException(e);
    }
  }
}
