package sluice.scripts;

import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.ValidationContext;
import org.apache.nifi.components.ValidationResult;
import org.apache.nifi.processor.AbstractProcessor;
import org.apache.nifi.processor.Relationship;

/** A processor that runs its whole script in each trigger, and sends to `success` and `failure`. */
public abstract class ScriptProcessor extends AbstractProcessor implements ScriptComponent {
  public static final Relationship REL_SUCCESS = new Relationship.Builder().name("success").build();
  public static final Relationship REL_FAILURE = new Relationship.Builder().name("failure").build();

  private static final Set<Relationship> RELATIONSHIPS = Set.of(REL_SUCCESS, REL_FAILURE);

  private final ScriptHolder holder = new ScriptHolder();

  @Override
  public ScriptHolder holder() {
    return holder;
  }

  @Override
  public Set<Relationship> getRelationships() {
    return RELATIONSHIPS;
  }

  @Override
  protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
    return ScriptHolder.PROPERTIES;
  }

  @Override
  protected PropertyDescriptor getSupportedDynamicPropertyDescriptor(String name) {
    return ScriptHolder.dynamicProperty(name);
  }

  @Override
  protected Collection<ValidationResult> customValidate(ValidationContext context) {
    return holder.validate(context);
  }
}
