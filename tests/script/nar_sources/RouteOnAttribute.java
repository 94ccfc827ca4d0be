package com.example.vendor;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.nifi.annotation.behavior.DynamicRelationship;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.ValidationResult;
import org.apache.nifi.components.Validator;
import org.apache.nifi.dbcp.DBCPService;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.AbstractProcessor;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;

/** Has the name of one of Sluice's types. Each dynamic property is a relationship, and `route` chooses one. */
@DynamicRelationship(name = "A dynamic property's name", description = "The flowfiles that name it.")
public class RouteOnAttribute extends AbstractProcessor {
  private static final Validator LONG_ENOUGH = (subject, input, context) -> new ValidationResult.Builder()
      .subject(subject).input(input).valid(input.length() >= 12).explanation(input + " is too short").build();
  private static final List<PropertyDescriptor> PROPERTIES = List.of(
      new PropertyDescriptor.Builder().name("phrase").displayName("Phrase").sensitive(true).addValidator(LONG_ENOUGH)
          .build(),
      new PropertyDescriptor.Builder().name("pool").displayName("Pool").identifiesControllerService(DBCPService.class)
          .build());

  private final Set<Relationship> relationships = ConcurrentHashMap.newKeySet();

  @Override
  protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
    return PROPERTIES;
  }

  @Override
  protected PropertyDescriptor getSupportedDynamicPropertyDescriptor(String name) {
    return new PropertyDescriptor.Builder().name(name).dynamic(true).addValidator(Validator.VALID).build();
  }

  @Override
  public void onPropertyModified(PropertyDescriptor property, String before, String after) {
    if (property.isDynamic()) {
      relationships.add(new Relationship.Builder().name(property.getName()).build());
    }
  }

  @Override
  public Set<Relationship> getRelationships() {
    return relationships;
  }

  @Override
  public void onTrigger(ProcessContext context, ProcessSession session) {
    for (FlowFile flowFile : session.get(10)) {
      session.transfer(flowFile, new Relationship.Builder().name(flowFile.getAttribute("route")).build());
    }
  }
}
