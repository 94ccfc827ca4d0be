package com.example.greeting;

import java.util.List;
import org.apache.nifi.annotation.documentation.CapabilityDescription;
import org.apache.nifi.annotation.lifecycle.OnEnabled;
import org.apache.nifi.components.AllowableValue;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.controller.AbstractControllerService;
import org.apache.nifi.controller.ConfigurationContext;

@CapabilityDescription("Says hello in one language.")
public class StandardGreetingService extends AbstractControllerService implements GreetingService {
  private static final PropertyDescriptor LANGUAGE = new PropertyDescriptor.Builder()
      .name("language").displayName("Language").description("The language of the greeting.")
      .allowableValues(new AllowableValue("en", "English"), new AllowableValue("es", "Spanish"))
      .defaultValue("en").required(true).build();

  private volatile String word;

  @Override
  protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
    return List.of(LANGUAGE);
  }

  @OnEnabled
  public void enable(ConfigurationContext context) {
    word = context.getProperty(LANGUAGE).getValue().equals("es") ? "Hola" : "Hello";
  }

  @Override
  public String greet(String name) {
    return word + ", " + name;
  }
}
