package sluice.worker.services;

import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.nifi.components.ConfigurableComponent;
import org.apache.nifi.lookup.LookupFailureException;
import org.apache.nifi.lookup.LookupService;
import org.apache.nifi.processor.exception.ProcessException;
import sluice.worker.Json;
import sluice.worker.Message;

/** Answers the engine's `call` requests to a service that runs here. */
public final class ServiceRequests {
  /** The name of a lone coordinate that stands for the one key which the service requires. */
  private static final String ONLY_KEY = "";
  /** Those that last came on this thread's channel. */
  private static final ThreadLocal<Map<String, String>> ATTRIBUTES = ThreadLocal.withInitial(Map::of);

  private ServiceRequests() {}

  /** Runs on the channel's thread, with the component's context class loader. What it throws becomes the error. */
  public static Message answer(ConfigurableComponent component, Message request)
      throws IOException, LookupFailureException {
    if (!"lookup".equals(request.json().get("method")) || !(component instanceof LookupService<?> service)) {
      throw new ProcessException(component + " has no method " + request.json().get("method"));
    }
    if (request.json().containsKey("attributes")) {
      Map<String, String> attributes = new HashMap<>();
      Json.object(request.json().get("attributes")).forEach((name, value) -> attributes.put(name, (String) value));
      ATTRIBUTES.set(Collections.unmodifiableMap(attributes));
    }
    Optional<?> found = service.lookup(coordinates(request, service), ATTRIBUTES.get());
    if (found == null) {
      throw new ProcessException("the lookup gave null: give Optional.empty() for a key that has no value");
    }
    List<Map<String, ?>> block = found.isPresent() ? List.of(Map.of("value", found.get())) : List.of();
    return new Message(Map.of(), RecordEncoder.encodeBlock(block));
  }

  private static Map<String, Object> coordinates(Message request, LookupService<?> service) throws IOException {
    Map<String, Object> coordinates = new BlockDecoder(request).nextWithoutSchema();
    Set<String> required = service.getRequiredKeys();
    required = required == null ? Set.of() : required;
    if (coordinates.containsKey(ONLY_KEY)) {
      if (required.size() > 1) {
        throw new ProcessException("the lookup service needs the keys " + required + ", and so cannot replace a value");
      }
      coordinates.put(required.isEmpty() ? "key" : required.iterator().next(), coordinates.remove(ONLY_KEY));
    }
    for (String name : required) {
      if (!coordinates.containsKey(name)) {
        throw new ProcessException(
            "the lookup service needs the key \"" + name + "\": add a property of that name, with a RecordPath");
      }
    }
    return coordinates;
  }
}
