package sluice.worker;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.ValidationResult;
import sluice.worker.context.Validation;
import sluice.worker.nar.Descriptions;

/** Answers `check`: validates an instance that is never started, and whose services are not enabled. */
final class Check {
  private static final Pattern NAMES_LINE = Pattern.compile("line \\d+: ");

  private Check() {}

  static Map<String, Object> of(Component component, Conversation conversation) {
    List<Map<String, Object>> problems = new ArrayList<>();
    Map<String, Object> reply = new HashMap<>(Map.of("problems", problems));
    List<Instance> instances = new ArrayList<>();
    try {
      for (Component service : component.services()) {
        create(service, instances, conversation);
      }
      Instance instance = create(component, instances, conversation);
      for (ValidationResult result : instance.validate()) {
        problems.add(problem(result, instance));
      }
      if (instance.code() instanceof Scripted scripted) {
        scripted.warnings().forEach(warning -> problems.add(warning(warning)));
      }
      if (!(instance.code() instanceof Scripted scripted) || scripted.declaresType()) {
        reply.put("type", Lifecycle.withLoader(instance.loader(), () -> Descriptions.describe(instance.code())));
      }
    } catch (Exception | LinkageError | AssertionError | StackOverflowError e) {
      // Its validation may need a service that is enabled, as it will be when the component starts.
      boolean mayNeedService = instances.size() > 1 && instances.size() > component.services().size()
          && !(e instanceof LinkageError);
      String message = conversation.explain(e);
      problems.add(mayNeedService ? unchecked(message) : Map.of("message", message));
    }
    if (conversation.channel.refusals() > 0 && !problems.isEmpty()) {
      reply.put("problems", List.of(unchecked("it needs the value of an expression")));
    }
    return reply;
  }

  static String message(ValidationResult result) {
    String explanation = Objects.requireNonNullElse(result.getExplanation(), "it is not valid");
    String subject = Objects.requireNonNullElse(result.getSubject(), "");
    boolean standsAlone = subject.isEmpty() || NAMES_LINE.matcher(explanation).lookingAt();
    return standsAlone ? explanation : subject + ": " + explanation;
  }

  private static Instance create(Component component, List<Instance> instances, Conversation conversation)
      throws Exception {
    Instance instance = new Instance(component, instances);
    conversation.subject = instance;
    instance.create();
    instances.add(instance);
    return instance;
  }

  private static Map<String, Object> problem(ValidationResult result, Instance instance) {
    String subject = result.getSubject();
    if (subject != null && result.getExplanation() != null) {
      for (PropertyDescriptor property : new Validation(instance).getProperties().keySet()) {
        if (subject.equals(property.getName()) || subject.equals(property.getDisplayName())) {
          return Map.of("property", property.getName(), "message", result.getExplanation());
        }
      }
    }
    return Map.of("message", message(result));
  }

  private static Map<String, Object> unchecked(String reason) {
    return warning("it can be checked fully only when it starts: " + reason);
  }

  private static Map<String, Object> warning(String message) {
    return Map.of("message", message, "warning", true);
  }
}
