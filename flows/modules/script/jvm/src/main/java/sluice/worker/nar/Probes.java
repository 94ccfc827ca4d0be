package sluice.worker.nar;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.apache.nifi.components.AllowableValue;
import org.apache.nifi.components.ConfigurableComponent;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.migration.PropertyConfiguration;
import org.apache.nifi.processor.Processor;
import org.apache.nifi.processor.Relationship;

/** Adds to a description what only a trial can show. Each trial spoils its prototype. */
final class Probes {
  private Probes() {}

  /** Sets each property in turn, and marks the relationships that come or go as conditional. */
  static void addOtherRelationships(ConfigurableComponent prototype, Map<String, Object> description) {
    if (!(prototype instanceof Processor processor)) {
      return;
    }
    Set<Relationship> always = new HashSet<>(Descriptions.relationshipsOf(processor));
    Set<Relationship> ever = new TreeSet<>(always);
    for (PropertyDescriptor property : Descriptions.propertiesOf(processor)) {
      List<AllowableValue> choices = property.getAllowableValues();
      for (String value : choices == null ? List.of("true") : choices.stream().map(AllowableValue::getValue).toList()) {
        try {
          processor.onPropertyModified(property, property.getDefaultValue(), value);
          Set<Relationship> now = Descriptions.relationshipsOf(processor);
          ever.addAll(now);
          always.retainAll(now);
          processor.onPropertyModified(property, value, property.getDefaultValue());
        } catch (RuntimeException ignored) {
          // The value does not suit the property. A flow's own relationships come from `check` in any case.
        }
      }
    }
    description.put("relationships",
        ever.stream().map(each -> Descriptions.describe(each, !always.contains(each))).toList());
  }

  /** Lets it migrate an empty configuration, and notes the properties that it renames, or removes without reading. */
  static void addOldNames(ConfigurableComponent prototype, Map<String, Object> description) {
    Map<String, String> renamed = new LinkedHashMap<>();
    List<String> removed = new ArrayList<>();
    Set<String> read = new HashSet<>();
    InvocationHandler recorder = (proxy, method, arguments) -> {
      Object first = arguments == null ? "" : arguments[0];
      String key = first instanceof PropertyDescriptor property ? property.getName() : String.valueOf(first);
      switch (method.getName()) {
        case "renameProperty" -> renamed.putIfAbsent(key, (String) arguments[1]);
        case "removeProperty" -> removed.add(key);
        default -> read.add(key);
      }
      return Prototypes.emptyResult(method);
    };
    PropertyConfiguration configuration = (PropertyConfiguration) Proxy.newProxyInstance(
        Probes.class.getClassLoader(), new Class<?>[] {PropertyConfiguration.class}, recorder);
    try {
      if (prototype instanceof Processor processor) {
        processor.migrateProperties(configuration);
      } else if (prototype instanceof ControllerService service) {
        service.migrateProperties(configuration);
      }
    } catch (RuntimeException e) {
      return;  // It needs real values, so the importer will refuse the old names.
    }
    // A method without arguments has read all of them.
    removed.removeIf(key -> read.contains(key) || read.contains(""));
    description.put("renamed", renamed);
    description.put("removed", removed);
  }
}
