package sluice.worker.services;

import org.apache.nifi.components.ConfigurableComponent;
import sluice.worker.Message;

/** Answers the engine's `call` requests to a service that runs here. */
public final class ServiceRequests {
  private ServiceRequests() {}

  /** Runs on the channel's thread, with the component's context class loader. What it throws becomes the error. */
  public static Message answer(ConfigurableComponent component, Message request) throws Exception {
    throw new UnsupportedOperationException(component + " has no method " + request.json().get("method"));
  }
}
