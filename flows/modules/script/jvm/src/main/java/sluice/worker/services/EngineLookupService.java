package sluice.worker.services;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.lookup.LookupFailureException;
import org.apache.nifi.lookup.LookupService;
import org.apache.nifi.lookup.RecordLookupService;
import org.apache.nifi.lookup.StringLookupService;
import org.apache.nifi.processor.exception.ProcessException;
import sluice.worker.Component;
import sluice.worker.Message;

/** One of the engine's lookup services. It takes the one coordinate `key`, as text. */
final class EngineLookupService extends EngineService implements LookupService<Object> {
  private static final String KEY = "key";

  private EngineLookupService(Component service) {
    super(service);
  }

  /** The engine does not say whether the values are texts or records, and only a proxy can have both interfaces. */
  static ControllerService create(Component service) {
    EngineLookupService target = new EngineLookupService(service);
    Class<?>[] interfaces = {LookupService.class, StringLookupService.class, RecordLookupService.class};
    return (ControllerService) Proxy.newProxyInstance(LookupService.class.getClassLoader(), interfaces,
        (proxy, method, arguments) -> {
          try {
            return method.invoke(target, arguments);
          } catch (InvocationTargetException wrapper) {
            throw wrapper.getCause();
          }
        });
  }

  @Override
  public Optional<Object> lookup(Map<String, Object> coordinates) throws LookupFailureException {
    return lookup(coordinates, null);
  }

  @Override
  public Optional<Object> lookup(Map<String, Object> coordinates, Map<String, String> attributes)
      throws LookupFailureException {
    Object key = coordinates == null ? null : coordinates.get(KEY);
    if (key == null) {
      return Optional.empty();
    }
    try {
      Message answer = send(request("lookup", KEY, key.toString()), attributes);
      if (!answer.json().containsKey("found")) {
        return Optional.empty();
      }
      EngineSchema schema = SchemaParser.parse((String) answer.json().get("schema"));
      return Optional.ofNullable(new BlockDecoder(answer).next(schema).getValue("value"));
    } catch (ProcessException refusal) {
      throw new LookupFailureException(reason(refusal));
    } catch (IOException unreadable) {
      throw new LookupFailureException(unreadable);
    }
  }

  @Override
  public Class<?> getValueType() {
    return Object.class;
  }

  @Override
  public Set<String> getRequiredKeys() {
    return Set.of(KEY);
  }
}
