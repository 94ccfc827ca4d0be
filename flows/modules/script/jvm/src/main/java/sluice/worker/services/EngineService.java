package sluice.worker.services;

import java.util.HashMap;
import java.util.Map;
import org.apache.nifi.components.AbstractConfigurableComponent;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.controller.ControllerServiceInitializationContext;
import org.apache.nifi.processor.exception.ProcessException;
import sluice.worker.Component;
import sluice.worker.Message;
import sluice.worker.OutageException;
import sluice.worker.session.ServiceCall;

/** One of the engine's services. By itself it stands for a kind that Java code cannot use. Thread-safe. */
public class EngineService extends AbstractConfigurableComponent implements ControllerService {
  private static final byte[] NO_PAYLOAD = new byte[0];

  private final Component service;

  EngineService(Component service) {
    this.service = service;
  }

  @Override
  public void initialize(ControllerServiceInitializationContext context) {
    // The engine has done that.
  }

  @Override
  public String getIdentifier() {
    return service.id();
  }

  @Override
  public String toString() {
    return "the engine's " + service.nativeKind() + " \"" + service.name() + "\"";
  }

  /** The `json` of a call, to which the caller may add. */
  final Map<String, Object> request(String method, Object... namesAndValues) {
    Map<String, Object> request = new HashMap<>();
    request.put("service", service.id());
    request.put("method", method);
    for (int i = 0; i < namesAndValues.length; i += 2) {
      request.put((String) namesAndValues[i], namesAndValues[i + 1]);
    }
    return request;
  }

  /** `attributes` may be null. Throws as ServiceCall does. */
  static Message send(Map<String, Object> request, Map<String, String> attributes) {
    return ServiceCall.send(request, attributes, NO_PAYLOAD, 0);
  }

  /** The message of a refusal, for the checked exception that NiFi's interface has. An outage is thrown on. */
  static String reason(ProcessException refusal) {
    if (refusal instanceof OutageException) {
      throw refusal;
    }
    return refusal.getMessage();
  }
}
