package sluice.scripts;

import java.lang.ref.SoftReference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.ValidationContext;
import org.apache.nifi.components.ValidationResult;
import org.apache.nifi.components.Validator;
import org.apache.nifi.context.PropertyContext;
import org.apache.nifi.expression.ExpressionLanguageScope;

/**
 * The script of one processor or service. Call validate() from customValidate(), and load() when the component starts.
 *
 * <p>The engine reads a Script File itself, and passes its text as Script Body. Thread-safe.
 */
public final class ScriptHolder {
  public static final PropertyDescriptor ENGINE = property("Script Engine").defaultValue("Groovy").build();
  public static final PropertyDescriptor FILE = property("Script File").build();
  public static final PropertyDescriptor BODY = property("Script Body").build();
  public static final PropertyDescriptor MODULES =
      property("Module Directory").expressionLanguageSupported(ExpressionLanguageScope.ENVIRONMENT).build();
  public static final List<PropertyDescriptor> PROPERTIES = List.of(ENGINE, FILE, BODY, MODULES);

  /** Whether this worker is one that only checks flows, and so must run none of a script's code. */
  public static final boolean ONLY_COMPILES = System.getenv("SLUICE_WORKER_ONLY_COMPILES") != null;

  private static final int MOST_CHECKED = 256;

  // What validation has compiled, oldest first. The component that starts takes its script out, since two that have
  // the same text must not share the static fields of its classes.
  private static final Map<ScriptSource, SoftReference<UserScript>> CHECKED = new LinkedHashMap<>();

  private ScriptSource source;
  private boolean isOwn;
  private volatile UserScript script;

  /** A property that the engine has already checked. */
  public static PropertyDescriptor.Builder property(String name) {
    return new PropertyDescriptor.Builder().name(name).addValidator(Validator.VALID);
  }

  public static PropertyDescriptor dynamicProperty(String name) {
    return property(name).dynamic(true)
        .expressionLanguageSupported(ExpressionLanguageScope.FLOWFILE_ATTRIBUTES).build();
  }

  /** The properties for an object that the script defines. */
  public static Map<PropertyDescriptor, String> withoutOwn(Map<PropertyDescriptor, String> properties) {
    Map<PropertyDescriptor, String> others = new LinkedHashMap<>(properties);
    PROPERTIES.forEach(others::remove);
    return others;
  }

  /** An object that extends NiFi's base classes would refuse Script Body and the like as unknown. */
  public static ValidationContext withoutOwn(ValidationContext context) {
    return (ValidationContext) Proxy.newProxyInstance(ValidationContext.class.getClassLoader(),
        new Class<?>[] {ValidationContext.class}, (proxy, method, arguments) -> {
          try {
            return method.getName().equals("getProperties") ? withoutOwn(context.getProperties())
                : method.invoke(context, arguments);
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        });
  }

  /** The result of a validation that has failed. */
  public static Collection<ValidationResult> refusal(String property, ScriptFailure failure) {
    return List.of(
        new ValidationResult.Builder().subject(property).valid(false).explanation(failure.messageWithLine()).build());
  }

  /** Compiles the script without running it, and keeps it for the component that is then started. */
  public synchronized Collection<ValidationResult> validate(PropertyContext context) {
    ScriptSource wanted;
    try {
      wanted = read(context);
    } catch (ScriptFailure failure) {
      return refusal(MODULES.getName(), failure);
    }
    try {
      obtain(wanted);
    } catch (ScriptFailure failure) {
      return refusal(BODY.getName(), failure);
    }
    return List.of();
  }

  /** The compiled script, which is now this component's own. Throws ScriptFailure. */
  public synchronized UserScript load(PropertyContext context) {
    obtain(read(context));
    if (!isOwn) {
      synchronized (CHECKED) {
        SoftReference<UserScript> checked = CHECKED.get(source);
        isOwn = checked != null && checked.refersTo(script) && CHECKED.remove(source, checked);
      }
      script = isOwn ? script : source.compile();
      isOwn = true;
    }
    return script;
  }

  /** Null until validate() or load() has succeeded. */
  public UserScript script() {
    return script;
  }

  private void obtain(ScriptSource wanted) {
    if (wanted.equals(source)) {
      return;
    }
    UserScript found;
    synchronized (CHECKED) {
      found = CHECKED.containsKey(wanted) ? CHECKED.get(wanted).get() : null;
    }
    script = found != null ? found : wanted.compile();
    source = wanted;
    isOwn = false;
    if (found == null) {
      synchronized (CHECKED) {
        CHECKED.put(source, new SoftReference<>(script));
        if (CHECKED.size() > MOST_CHECKED) {
          CHECKED.remove(CHECKED.keySet().iterator().next());
        }
      }
    }
  }

  private static ScriptSource read(PropertyContext context) {
    List<Path> modules = Modules.parse(context.getProperty(MODULES).evaluateAttributeExpressions().getValue());
    String text = context.getProperty(BODY).getValue();
    return new ScriptSource(
        context.getProperty(ENGINE).getValue(), text == null ? "" : text, modules, Modules.versions(modules));
  }
}
