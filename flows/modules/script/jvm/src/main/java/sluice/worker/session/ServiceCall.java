package sluice.worker.session;

import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import org.apache.nifi.processor.exception.ProcessException;
import sluice.worker.Conversation;
import sluice.worker.Json;
import sluice.worker.Message;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameType;
import sluice.worker.wire.FrameWriter;

/**
 * The `service` call, on the channel of the calling thread. A refusal is thrown as a ProcessException with the engine's
 * message, which for an outage is an OutageException.
 */
public final class ServiceCall {
  private ServiceCall() {}

  /**
   * Calls with the first `length` bytes of `payload`.
   *
   * @param request has `service` and `method`
   * @param attributes those of the flowfile that the call is about, or null
   */
  public static Message send(Map<String, Object> request, Map<String, String> attributes, byte[] payload, int length) {
    return send(task(), request, attributes, Content.EMPTY, payload, length);
  }

  /**
   * Calls with what is left of `content`. The bytes of a session's own stream are named and not copied. Any other
   * stream is read to its end and stored in chunks, which are valid until the run ends.
   */
  public static Message send(Map<String, Object> request, Map<String, String> attributes, InputStream content)
      throws IOException {
    if (content instanceof ContentReader own && own.task == task()) {
      return send(own.task, request, attributes, own.takeRest(), new byte[0], 0);
    }
    Task task = task();
    Chunks chunks = new Chunks(task);
    try {
      ContentWriter copy = new ContentWriter(chunks, Content.EMPTY);
      content.transferTo(copy);
      return send(task, request, attributes, copy.pause(), new byte[0], 0);
    } finally {
      task.channel.lock();
      chunks.release();
      task.channel.unlock();
    }
  }

  private static Task task() {
    Conversation conversation = Conversation.current();
    if (conversation == null) {
      throw new ProcessException("the engine's services cannot be used on a thread of a pool that components share");
    }
    return conversation.task();
  }

  private static Message send(Task task, Map<String, Object> request, Map<String, String> attributes, Content content,
      byte[] payload, int length) {
    String json = Json.write(request);
    Channel channel = task.channel;
    channel.lockInTurn();
    try {
      FrameWriter frame = channel.begin(FrameType.SERVICE).text(json).flag(attributes != null);
      if (attributes != null) {
        frame.u64(0).u32(0).map(attributes).u64(content.size);
      }
      content.writeTo(frame);
      frame.bytes(payload, 0, length);
      Message answer = channel.call().message();
      channel.noteProgress();
      return answer;
    } finally {
      channel.unlock();
    }
  }
}
