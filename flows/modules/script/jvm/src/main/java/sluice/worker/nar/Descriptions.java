package sluice.worker.nar;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.apache.nifi.annotation.behavior.DynamicProperties;
import org.apache.nifi.annotation.behavior.DynamicProperty;
import org.apache.nifi.annotation.behavior.DynamicRelationship;
import org.apache.nifi.annotation.behavior.InputRequirement;
import org.apache.nifi.annotation.behavior.PrimaryNodeOnly;
import org.apache.nifi.annotation.behavior.Stateful;
import org.apache.nifi.annotation.behavior.SupportsSensitiveDynamicProperties;
import org.apache.nifi.annotation.behavior.TriggerSerially;
import org.apache.nifi.annotation.behavior.TriggerWhenEmpty;
import org.apache.nifi.annotation.behavior.WritesAttribute;
import org.apache.nifi.annotation.behavior.WritesAttributes;
import org.apache.nifi.annotation.configuration.DefaultSchedule;
import org.apache.nifi.annotation.documentation.CapabilityDescription;
import org.apache.nifi.components.AbstractConfigurableComponent;
import org.apache.nifi.components.ConfigurableComponent;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.Validator;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.expression.ExpressionLanguageScope;
import org.apache.nifi.processor.Processor;
import org.apache.nifi.processor.Relationship;

/** Describes types to the engine, as docs/internals/worker-protocol.md says. */
public final class Descriptions {
  private Descriptions() {}

  /** The reply to `describe`. */
  public static Map<String, Object> describeAll(List<Path> paths) {
    return new Discovery(paths).describe();
  }

  /** The description of an instance that is initialized. */
  public static Map<String, Object> describe(ConfigurableComponent component) {
    Class<?> type = component.getClass();
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("name", shortName(type.getName()));
    json.put("class", type.getName());
    CapabilityDescription capability = type.getAnnotation(CapabilityDescription.class);
    json.put("summary", capability == null ? "" : capability.value());
    json.put("properties", propertiesOf(component).stream().map(Descriptions::describe).toList());
    json.put("dynamic_properties", describeDynamicProperties(component));
    json.put("stateful", type.isAnnotationPresent(Stateful.class));
    if (component instanceof Processor processor) {
      describeProcessor(processor, json);
    } else {
      Set<String> interfaces = new LinkedHashSet<>();
      addServiceInterfaces(type, interfaces);
      json.put("is_service", true);
      json.put("provides", interfaces);
    }
    return json;
  }

  static String shortName(String className) {
    return className.substring(className.lastIndexOf('.') + 1);
  }

  static List<PropertyDescriptor> propertiesOf(ConfigurableComponent component) {
    return List.copyOf(new LinkedHashSet<>(orEmpty(component.getPropertyDescriptors())));
  }

  static Set<Relationship> relationshipsOf(Processor processor) {
    return new TreeSet<>(orEmpty(processor.getRelationships()));
  }

  private static <T> Collection<T> orEmpty(Collection<T> items) {
    return items == null ? List.of() : items;
  }

  private static void describeProcessor(Processor processor, Map<String, Object> json) {
    Class<?> type = processor.getClass();
    InputRequirement input = type.getAnnotation(InputRequirement.class);
    json.put("input", input == null ? "allowed" : input.value().name().replace("INPUT_", "").toLowerCase(Locale.ROOT));
    json.put("relationships", relationshipsOf(processor).stream().map(each -> describe(each, false)).toList());
    json.put("dynamic_relationships", type.isAnnotationPresent(DynamicRelationship.class));
    json.put("serial", type.isAnnotationPresent(TriggerSerially.class));
    json.put("triggers_when_empty", type.isAnnotationPresent(TriggerWhenEmpty.class));
    json.put("primary_only", type.isAnnotationPresent(PrimaryNodeOnly.class));
    DefaultSchedule schedule = type.getAnnotation(DefaultSchedule.class);
    json.put("every", schedule == null ? null : schedule.period());

    List<WritesAttribute> writes = new ArrayList<>(List.of(type.getAnnotationsByType(WritesAttribute.class)));
    for (WritesAttributes several : type.getAnnotationsByType(WritesAttributes.class)) {
      writes.addAll(List.of(several.value()));
    }
    json.put("writes", writes.stream().distinct()
        .map(each -> Map.of("name", each.attribute(), "summary", each.description())).toList());
  }

  static Map<String, Object> describe(Relationship relationship, boolean isConditional) {
    return Map.of("name", relationship.getName(), "summary",
        Objects.requireNonNullElse(relationship.getDescription(), ""), "conditional", isConditional);
  }

  private static void addServiceInterfaces(Class<?> type, Set<String> names) {
    if (type == null || type == ControllerService.class || !ControllerService.class.isAssignableFrom(type)) {
      return;
    }
    if (type.isInterface()) {
      names.add(type.getName());
    }
    for (Class<?> each : type.getInterfaces()) {
      addServiceInterfaces(each, names);
    }
    addServiceInterfaces(type.getSuperclass(), names);
  }

  private static Map<String, Object> describe(PropertyDescriptor property) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("name", property.getName());
    json.put("display_name", property.getDisplayName());
    json.put("summary", property.getDescription());
    json.put("default", property.getDefaultValue());
    json.put("required", property.isRequired());
    json.put("sensitive", property.isSensitive());
    json.put("expressions", nameOf(property.getExpressionLanguageScope()));
    json.put("choices", orEmpty(property.getAllowableValues()).stream()
        .map(each -> Map.of("value", each.getValue(), "display_name", each.getDisplayName())).toList());
    Class<?> service = property.getControllerServiceDefinition();
    json.put("service", service == null ? null : service.getName());
    json.put("depends_on", orEmpty(property.getDependencies()).stream()
        .map(each -> Map.of("name", each.getPropertyName(), "values", orEmpty(each.getDependentValues()))).toList());
    return json;
  }

  private static String nameOf(ExpressionLanguageScope scope) {
    if (scope == ExpressionLanguageScope.FLOWFILE_ATTRIBUTES) {
      return "flowfile";
    }
    return scope == ExpressionLanguageScope.ENVIRONMENT ? "environment" : "none";
  }

  /** Null if it takes none. Its rules may differ from name to name, and `check` applies those. */
  private static Map<String, Object> describeDynamicProperties(ConfigurableComponent component) {
    Class<?> type = component.getClass();
    List<DynamicProperty> documented = new ArrayList<>(List.of(type.getAnnotationsByType(DynamicProperty.class)));
    for (DynamicProperties several : type.getAnnotationsByType(DynamicProperties.class)) {
      documented.addAll(List.of(several.value()));
    }
    PropertyDescriptor sample = sampleDynamicProperty(component);
    if (sample == null && documented.isEmpty() && !definesDynamicProperties(type)) {
      return null;
    }
    Map<String, Object> json =
        new LinkedHashMap<>(sample == null ? Map.of("expressions", "flowfile") : describe(sample));
    json.put("name", documented.isEmpty() ? "name" : documented.getFirst().name());
    json.put("summary", documented.isEmpty() ? "" : documented.getFirst().description());
    json.put("may_be_sensitive", type.isAnnotationPresent(SupportsSensitiveDynamicProperties.class));
    if (documented.stream().anyMatch(Descriptions::readsFlowFile)) {
      json.put("expressions", "flowfile");
    }
    return json;
  }

  private static boolean readsFlowFile(DynamicProperty property) {
    try {
      return property.expressionLanguageScope() == ExpressionLanguageScope.FLOWFILE_ATTRIBUTES;
    } catch (EnumConstantNotPresentException e) {
      return false;  // NiFi 1's VARIABLE_REGISTRY
    }
  }

  private static PropertyDescriptor sampleDynamicProperty(ConfigurableComponent component) {
    try {
      PropertyDescriptor sample = component.getPropertyDescriptor("sample");
      boolean isAccepted = sample != null && sample.isDynamic() && !sample.getValidators().contains(Validator.INVALID);
      return isAccepted ? sample : null;
    } catch (RuntimeException e) {
      return null;  // It takes only names of some form.
    }
  }

  private static boolean definesDynamicProperties(Class<?> type) {
    if (type == null || type == AbstractConfigurableComponent.class) {
      return false;
    }
    return Arrays.stream(type.getDeclaredMethods())
        .anyMatch(method -> method.getName().equals("getSupportedDynamicPropertyDescriptor"))
        || definesDynamicProperties(type.getSuperclass());
  }
}
