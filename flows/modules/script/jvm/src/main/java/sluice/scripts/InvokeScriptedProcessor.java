package sluice.scripts;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.nifi.annotation.lifecycle.OnConfigurationRestored;
import org.apache.nifi.annotation.lifecycle.OnScheduled;
import org.apache.nifi.annotation.lifecycle.OnStopped;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.ValidationContext;
import org.apache.nifi.components.ValidationResult;
import org.apache.nifi.processor.AbstractSessionFactoryProcessor;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSessionFactory;
import org.apache.nifi.processor.Processor;
import org.apache.nifi.processor.ProcessorInitializationContext;
import org.apache.nifi.processor.Relationship;

/** Stands for the processor that a script leaves in its variable `processor`. It runs the script before validation. */
public final class InvokeScriptedProcessor extends AbstractSessionFactoryProcessor implements ScriptComponent {
  private static final String VARIABLE = "processor";

  private final ScriptHolder holder = new ScriptHolder();
  private ProcessorInitializationContext initialization;
  /** Why there is no processor. */
  private Collection<ValidationResult> problems = List.of();
  private Interpreter interpreter;
  private volatile Processor processor;
  private volatile List<PropertyDescriptor> declared = List.of();

  @Override
  public ScriptHolder holder() {
    return holder;
  }

  @Override
  public boolean declaresType() {
    return processor != null;
  }

  @Override
  protected void init(ProcessorInitializationContext context) {
    initialization = context;
  }

  @OnConfigurationRestored
  public void runScript(ProcessContext context) {
    problems = holder.validate(context);
    try {
      if (problems.isEmpty() && !ScriptHolder.ONLY_COMPILES) {
        processor = makeProcessor(context);
      }
    } catch (ScriptFailure failure) {
      declared = List.of();
      problems = ScriptHolder.refusal(ScriptHolder.BODY.getName(), failure);
    }
  }

  private Processor makeProcessor(ProcessContext context) {
    interpreter = holder.load(context).newInterpreter();
    interpreter.run();
    Processor made = interpreter.implementation(VARIABLE, Processor.class);
    if (made == null) {
      throw new ScriptFailure(0, "the script must set the global variable `processor`", null);
    }
    interpreter.callIfPresent(VARIABLE, "setLogger", getLogger());
    made.initialize(initialization);
    declared = declaredBy(made);
    ScriptHolder.withoutOwn(context.getProperties()).forEach((property, value) -> {
      if (!Objects.equals(value, property.getDefaultValue())) {
        made.onPropertyModified(property, property.getDefaultValue(), value);
      }
    });
    declared = declaredBy(made);
    return made;
  }

  private static List<PropertyDescriptor> declaredBy(Processor made) {
    return List.copyOf(Objects.requireNonNullElse(made.getPropertyDescriptors(), List.of()));
  }

  @Override
  public Set<Relationship> getRelationships() {
    return Objects.requireNonNullElse(processor == null ? null : processor.getRelationships(), Set.of());
  }

  @Override
  protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
    List<PropertyDescriptor> all = new ArrayList<>(ScriptHolder.PROPERTIES);
    all.addAll(declared);
    return all;
  }

  @Override
  protected PropertyDescriptor getSupportedDynamicPropertyDescriptor(String name) {
    return declared.stream().filter(each -> name.equals(each.getDisplayName())).findFirst()
        .orElseGet(() -> ScriptHolder.dynamicProperty(name));
  }

  @Override
  protected Collection<ValidationResult> customValidate(ValidationContext context) {
    return processor == null ? problems : processor.validate(ScriptHolder.withoutOwn(context));
  }

  @OnScheduled
  public void start(ProcessContext context) {
    interpreter.callIfPresent(VARIABLE, "onScheduled", context);
  }

  @OnStopped
  public void stop(ProcessContext context) {
    interpreter.callIfPresent(VARIABLE, "onStopped", context);
  }

  @Override
  public void onTrigger(ProcessContext context, ProcessSessionFactory sessions) {
    processor.onTrigger(context, sessions);
  }
}
