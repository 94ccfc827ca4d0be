package sluice.worker.session;

import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import sluice.worker.Message;
import sluice.worker.OutageException;

/**
 * The `service` call, on the channel of the calling thread. A refusal is thrown as a ProcessException with the engine's
 * message, which for an outage is an OutageException.
 */
public final class ServiceCall {
  private ServiceCall() {}

  /**
   * Calls with the first `length` bytes of `content`.
   *
   * @param request has `service` and `method`
   * @param attributes those of the flowfile that the call is about, or null
   */
  public static Message send(Map<String, Object> request, Map<String, String> attributes, byte[] content, int length) {
    throw new OutageException("the worker has no channel");
  }

  /**
   * Calls with what is left of `content`. The bytes of a session's own stream are named and not copied. Any other
   * stream is read to its end and stored in chunks, which are valid until the run ends.
   */
  public static Message send(Map<String, Object> request, Map<String, String> attributes, InputStream content)
      throws IOException {
    throw new OutageException("the worker has no channel");
  }
}
