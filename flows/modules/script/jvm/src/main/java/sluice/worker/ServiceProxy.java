package sluice.worker;

import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.LinkedHashSet;
import java.util.Set;
import org.apache.nifi.controller.ControllerService;

/** Lets a service from a NAR run with its own context class loader, whoever calls it. */
final class ServiceProxy {
  private ServiceProxy() {}

  static ControllerService of(ControllerService service) {
    ClassLoader loader = service.getClass().getClassLoader();
    if (loader == ServiceProxy.class.getClassLoader()) {
      return service;
    }
    Set<Class<?>> interfaces = new LinkedHashSet<>();
    addInterfaces(service.getClass(), interfaces);
    return (ControllerService) Proxy.newProxyInstance(loader, interfaces.toArray(Class<?>[]::new),
        (proxy, method, arguments) -> Lifecycle.withLoader(loader, () -> Lifecycle.call(method, service, arguments)));
  }

  private static void addInterfaces(Class<?> type, Set<Class<?>> interfaces) {
    if (type == null) {
      return;
    }
    if (type.isInterface() && Modifier.isPublic(type.getModifiers()) && !type.isSealed()) {
      interfaces.add(type);
    }
    for (Class<?> each : type.getInterfaces()) {
      addInterfaces(each, interfaces);
    }
    addInterfaces(type.getSuperclass(), interfaces);
  }
}
