package sluice.worker;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The components that one channel uses. Channels that give the same id share one, and the last stops it. */
final class Instances {
  private static final Map<String, Instance> SHARED = new HashMap<>();

  private final Conversation conversation;
  private final List<Instance> used = new ArrayList<>();

  Instances(Conversation conversation) {
    this.conversation = conversation;
  }

  /** Starts its services, and then the component. */
  Instance open(Component component) throws Exception {
    for (Component service : component.services()) {
      try {
        start(service);
      } catch (Exception | LinkageError e) {
        String message = "its service '" + service.name() + "' cannot start: " + conversation.explain(e);
        throw new Failures.Explained(message, e);
      }
    }
    return start(component);
  }

  void close() {
    for (Instance instance : used.reversed()) {
      boolean isLast;
      synchronized (SHARED) {
        instance.users.remove(conversation);
        isLast = instance.users.isEmpty() && SHARED.remove(instance.component.id(), instance);
      }
      if (isLast) {
        instance.stop();
      }
    }
  }

  private Instance start(Component component) throws Exception {
    Instance instance;
    synchronized (SHARED) {
      instance = SHARED.computeIfAbsent(component.id(), id -> new Instance(component, used));
      instance.users.add(conversation);
    }
    used.add(instance);
    conversation.subject = instance;
    instance.start();
    return instance;
  }
}
