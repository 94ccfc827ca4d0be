package sluice.scripts.records;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.nifi.annotation.lifecycle.OnConfigurationRestored;
import org.apache.nifi.annotation.lifecycle.OnDisabled;
import org.apache.nifi.annotation.lifecycle.OnEnabled;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.ValidationContext;
import org.apache.nifi.components.ValidationResult;
import org.apache.nifi.controller.AbstractControllerService;
import org.apache.nifi.controller.ConfigurationContext;
import org.apache.nifi.controller.ControllerServiceInitializationContext;
import org.apache.nifi.lookup.LookupFailureException;
import org.apache.nifi.lookup.LookupService;
import org.apache.nifi.reporting.InitializationException;
import sluice.scripts.Interpreter;
import sluice.scripts.ScriptComponent;
import sluice.scripts.ScriptFailure;
import sluice.scripts.ScriptHolder;

/** Passes each lookup to the object that the script leaves in the variable `lookupService`. */
public final class ScriptedLookupService extends AbstractControllerService
    implements LookupService<Object>, ScriptComponent {
  private static final String VARIABLE = "lookupService";

  private final ScriptHolder holder = new ScriptHolder();
  private ControllerServiceInitializationContext initialization;
  /** Why there is no service. */
  private Collection<ValidationResult> problems = List.of();
  private volatile List<PropertyDescriptor> properties = ScriptHolder.PROPERTIES;
  private volatile Interpreter interpreter;
  private volatile LookupService<?> service;

  @Override
  public ScriptHolder holder() {
    return holder;
  }

  @Override
  protected void init(ControllerServiceInitializationContext context) {
    initialization = context;
  }

  @Override
  protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
    return properties;
  }

  @Override
  protected PropertyDescriptor getSupportedDynamicPropertyDescriptor(String name) {
    return ScriptHolder.dynamicProperty(name);
  }

  @Override
  protected Collection<ValidationResult> customValidate(ValidationContext context) {
    return service == null ? problems : service.validate(ScriptHolder.withoutOwn(context));
  }

  @OnConfigurationRestored
  public void runScript(ConfigurationContext context) {
    problems = holder.validate(context);
    try {
      if (problems.isEmpty() && !ScriptHolder.ONLY_COMPILES) {
        define(context);
      }
    } catch (ScriptFailure failure) {
      problems = ScriptHolder.refusal(ScriptHolder.BODY.getName(), failure);
    }
  }

  private void define(ConfigurationContext context) {
    interpreter = holder.load(context).newInterpreter();
    for (String name : context.getAllProperties().keySet()) {
      PropertyDescriptor property = getPropertyDescriptor(name);
      if (property.isDynamic()) {
        interpreter.put(name, context.getProperty(property));
      }
    }
    interpreter.put("log", getLogger());
    interpreter.run();
    LookupService<?> defined = interpreter.implementation(VARIABLE, LookupService.class);
    if (defined == null) {
      throw new ScriptFailure(0, "the script must set the variable " + VARIABLE, null);
    }
    interpreter.callIfPresent(VARIABLE, "setLogger", getLogger());
    try {
      defined.initialize(initialization);
    } catch (InitializationException thrown) {
      throw new ScriptFailure(0, thrown.toString(), thrown);
    }
    List<PropertyDescriptor> all = new ArrayList<>(ScriptHolder.PROPERTIES);
    all.addAll(Objects.requireNonNullElse(defined.getPropertyDescriptors(), List.of()));
    properties = all;
    ScriptHolder.withoutOwn(context.getProperties()).forEach((property, value) -> {
      if (!Objects.equals(value, property.getDefaultValue())) {
        defined.onPropertyModified(property, property.getDefaultValue(), value);
      }
    });
    service = defined;
  }

  @OnEnabled
  public void enable(ConfigurationContext context) {
    interpreter.callIfPresent(VARIABLE, "onEnabled", context);
  }

  @OnDisabled
  public void disable(ConfigurationContext context) {
    if (service != null) {
      interpreter.callIfPresent(VARIABLE, "onDisabled", context);
    }
  }

  @Override
  public Optional<Object> lookup(Map<String, Object> coordinates) throws LookupFailureException {
    Optional<?> found = service().lookup(coordinates);
    if (found == null) {
      throw new LookupFailureException("the script's lookup gave null: give Optional.empty() for a key with no value");
    }
    return found.map(Object.class::cast);
  }

  @Override
  public Class<?> getValueType() {
    return service().getValueType();
  }

  @Override
  public Set<String> getRequiredKeys() {
    return service().getRequiredKeys();
  }

  /** Another component's validation may call a service whose script is only compiled. */
  private LookupService<?> service() {
    return Objects.requireNonNull(service, "the script of its lookup service has not been run");
  }
}
