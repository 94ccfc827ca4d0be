package sluice.worker.services;

import org.apache.nifi.controller.ControllerService;
import sluice.worker.Component;

/** Presents the engine's services under NiFi's interfaces. They reach the engine through session.ServiceCall. */
public final class NativeServices {
  private NativeServices() {}

  /** Makes no call. The worker neither initializes, validates nor enables the result. Any thread may use it. */
  public static ControllerService create(Component service) {
    return switch (service.nativeKind()) {
      case "record reader" -> new EngineReaderFactory(service);
      case "record writer" -> new EngineWriterFactory(service);
      case "lookup service" -> EngineLookupService.create(service);
      case "schema registry" -> new EngineSchemaRegistry(service);
      default -> new EngineService(service);
    };
  }
}
