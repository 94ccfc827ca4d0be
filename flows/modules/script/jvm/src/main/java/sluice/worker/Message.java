package sluice.worker;

import java.util.Map;

/** A JSON object and a payload: a request, its reply, or the answer to a call of one of the engine's services. */
public record Message(Map<String, Object> json, byte[] payload) {
  public Message(Map<String, Object> json) {
    this(json, new byte[0]);
  }
}
