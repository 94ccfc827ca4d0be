package sluice.worker.context;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.PropertyValue;
import org.apache.nifi.context.PropertyContext;
import org.apache.nifi.controller.ControllerServiceLookup;
import sluice.worker.Component;
import sluice.worker.Instance;

/** What NiFi's contexts have in common. Descriptors are not kept, since a script declares its own when it is loaded. */
public abstract class Properties implements PropertyContext {
  final Instance instance;
  private final Map<String, Component.Property> given = new LinkedHashMap<>();

  Properties(Instance instance) {
    this.instance = instance;
    for (Component.Property property : instance.component().properties()) {
      given.put(property.name(), property);
    }
  }

  @Override
  public PropertyValue getProperty(PropertyDescriptor descriptor) {
    Component.Property property = given.get(descriptor.getName());
    if (property != null) {
      return Value.of(instance, descriptor, property);
    }
    // The caller's descriptor may be a copy with another default, or have only a name.
    PropertyDescriptor declared = instance.code().getPropertyDescriptor(descriptor.getName());
    boolean isDeclared = declared != null && !declared.isDynamic();
    // A flow may give a property that a script declares by its display name.
    property = isDeclared ? given.get(declared.getDisplayName()) : null;
    return property != null && instance.code().getPropertyDescriptor(property.name()).equals(declared)
        ? Value.of(instance, descriptor, property)
        : Value.ofText(instance, descriptor, (isDeclared ? declared : descriptor).getDefaultValue());
  }

  public PropertyValue getProperty(String name) {
    return getProperty(descriptor(name));
  }

  public PropertyValue newPropertyValue(String text) {
    return Value.ofText(instance, null, text);
  }

  /** A property that has neither a value nor a default is null here. */
  public Map<PropertyDescriptor, String> getProperties() {
    Map<PropertyDescriptor, String> all = new LinkedHashMap<>();
    List<PropertyDescriptor> declared = instance.code().getPropertyDescriptors();
    for (PropertyDescriptor descriptor : Objects.requireNonNullElse(declared, List.<PropertyDescriptor>of())) {
      all.put(descriptor, descriptor.getDefaultValue());
    }
    given.forEach((name, property) -> all.put(descriptor(name), property.value()));
    return Collections.unmodifiableMap(all);
  }

  @Override
  public Map<String, String> getAllProperties() {
    Map<String, String> all = new LinkedHashMap<>();
    getProperties().forEach((descriptor, value) -> all.put(descriptor.getName(), value));
    return all;
  }

  public ControllerServiceLookup getControllerServiceLookup() {
    return instance.services();
  }

  /** This is what a processor's own page in NiFi stores, and Sluice has no such pages. */
  public String getAnnotationData() {
    return null;
  }

  final PropertyDescriptor descriptor(String name) {
    PropertyDescriptor declared = instance.code().getPropertyDescriptor(name);
    return declared != null ? declared : new PropertyDescriptor.Builder().name(name).dynamic(true).build();
  }
}
