package sluice.worker.nar;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.nifi.components.ConfigurableComponent;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.controller.ControllerServiceInitializationContext;
import org.apache.nifi.processor.Processor;
import org.apache.nifi.processor.ProcessorInitializationContext;

/** Instances that are only asked about their type. Their logger, state and services do nothing. */
final class Prototypes {
  private static final Map<Class<?>, Object> EMPTY_VALUES = Map.of(boolean.class, false, int.class, 0, long.class, 0L,
      String.class, "prototype", Optional.class, Optional.empty(), List.class, List.of(), Set.class, Set.of(),
      Map.class, Map.of());

  private Prototypes() {}

  static ConfigurableComponent create(Class<?> type) throws Exception {
    Object instance = type.getConstructor().newInstance();
    switch (instance) {
      case Processor processor -> processor.initialize(inert(ProcessorInitializationContext.class));
      case ControllerService service -> service.initialize(inert(ControllerServiceInitializationContext.class));
      default -> throw new ClassCastException(type.getName() + " is neither a processor nor a controller service");
    }
    return (ConfigurableComponent) instance;
  }

  private static <T> T inert(Class<T> type) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type},
        (proxy, method, arguments) -> emptyResult(method)));
  }

  static Object emptyResult(Method method) {
    Class<?> type = method.getReturnType();
    if (EMPTY_VALUES.containsKey(type)) {
      return EMPTY_VALUES.get(type);
    }
    return type.isInterface() ? inert(type) : null;
  }
}
