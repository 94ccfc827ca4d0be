package sluice.worker.context;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.controller.ControllerServiceLookup;
import sluice.worker.Component;
import sluice.worker.Instance;

/** The services that one component uses. Each is found by its id, or by its name in the flow. */
public final class Services implements ControllerServiceLookup {
  private final Map<String, Instance> byId = new LinkedHashMap<>();
  private final Map<String, Instance> byName = new LinkedHashMap<>();

  public Services(Component user, List<Instance> available) {
    for (Instance service : available) {
      String id = service.component().id();
      if (user.services().stream().anyMatch(each -> each.id().equals(id))) {
        byId.put(id, service);
        byName.putIfAbsent(service.component().name(), service);
      }
      for (Component.Property property : user.properties()) {
        if (id.equals(property.service())) {
          byId.put(id, service);
          byName.put(property.value(), service);
        }
      }
    }
  }

  /** Null if there is none. */
  Instance find(String identifier) {
    return byId.getOrDefault(identifier, byName.get(identifier));
  }

  @Override
  public ControllerService getControllerService(String identifier) {
    Instance service = find(identifier);
    return service == null ? null : service.asService();
  }

  @Override
  public boolean isControllerServiceEnabled(String identifier) {
    return find(identifier) != null;
  }

  @Override
  public boolean isControllerServiceEnabled(ControllerService service) {
    return isControllerServiceEnabled(service.getIdentifier());
  }

  @Override
  public boolean isControllerServiceEnabling(String identifier) {
    return false;
  }

  @Override
  public Set<String> getControllerServiceIdentifiers(Class<? extends ControllerService> type) {
    Set<String> identifiers = new LinkedHashSet<>(byId.keySet());
    identifiers.removeIf(id -> !type.isInstance(getControllerService(id)));
    return identifiers;
  }

  @Override
  public String getControllerServiceName(String identifier) {
    Instance service = find(identifier);
    return service == null ? null : service.component().name();
  }
}
