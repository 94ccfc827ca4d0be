package sluice.worker.wire;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import org.apache.nifi.processor.exception.ProcessException;

/** The frames that wait to be sent. One that is begun and not ended, because of an exception, is dropped. */
public final class FrameWriter {
  public static final int MAX_FRAME_BYTES = 256 << 20;

  private static final int USUAL_BYTES = 2 << 20;
  private static final int MAX_MESSAGE_CHARS = 1 << 16;

  private byte[] bytes = new byte[8192];
  private int position;
  private int completeBytes;

  FrameWriter() {}

  public FrameWriter u8(int value) {
    int at = extend(1);
    bytes[at] = (byte) value;
    return this;
  }

  public FrameWriter flag(boolean value) {
    return u8(value ? 1 : 0);
  }

  public FrameWriter u32(int value) {
    setU32(extend(4), value);
    return this;
  }

  public FrameWriter u64(long value) {
    return u32((int) value).u32((int) (value >>> 32));
  }

  public FrameWriter bytes(byte[] source, int offset, int length) {
    u32(length);
    int at = extend(length);
    System.arraycopy(source, offset, bytes, at, length);
    return this;
  }

  public FrameWriter bytes(byte[] source) {
    return bytes(source, 0, source.length);
  }

  public FrameWriter text(String text) {
    return bytes(text.getBytes(StandardCharsets.UTF_8));
  }

  /** Text for people to read. A long one is cut between words, since half a secret would not be masked. */
  public FrameWriter message(String text) {
    if (text.length() <= MAX_MESSAGE_CHARS) {
      return text(text);
    }
    int end = Math.max(text.lastIndexOf('\n', MAX_MESSAGE_CHARS), text.lastIndexOf(' ', MAX_MESSAGE_CHARS));
    return text(text.substring(0, Math.max(end, 0)) + " (" + (text.length() - end) + " characters are left out)");
  }

  public FrameWriter texts(Collection<String> texts) {
    u32(texts.size());
    for (String text : texts) {
      text(text);
    }
    return this;
  }

  /** Leaves out entries whose key or value is null. A script's map may hold other objects, which go as their text. */
  public FrameWriter map(Map<?, ?> map) {
    int countAt = extend(4);
    int count = 0;
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      if (entry.getKey() != null && entry.getValue() != null) {
        text(entry.getKey().toString()).text(entry.getValue().toString());
        count++;
      }
    }
    setU32(countAt, count);
    return this;
  }

  /** In `changes`, a null value stands for an attribute to remove. */
  public FrameWriter changes(Map<String, String> changes) {
    int countAt = extend(4);
    int count = 0;
    for (Map.Entry<String, String> entry : changes.entrySet()) {
      if (entry.getValue() == null) {
        text(entry.getKey());
        count++;
      }
    }
    setU32(countAt, count);
    return map(changes);
  }

  FrameWriter begin(int type) {
    position = completeBytes;
    return u32(0).u8(type);
  }

  void end() {
    setU32(completeBytes, position - completeBytes - 4);
    completeBytes = position;
  }

  int pendingBytes() {
    return completeBytes;
  }

  /** The complete frames, which stay valid until the next begin(). */
  ByteBuffer take() {
    ByteBuffer frames = ByteBuffer.wrap(bytes, 0, completeBytes);
    if (bytes.length > USUAL_BYTES) {
      bytes = new byte[USUAL_BYTES];
    }
    position = 0;
    completeBytes = 0;
    return frames;
  }

  private int extend(int length) {
    if (length > bytes.length - position) {
      grow(length);
    }
    position += length;
    return position - length;
  }

  private void grow(int length) {
    if (length > MAX_FRAME_BYTES - (position - completeBytes)) {
      throw new ProcessException("the worker cannot pass more than 256 MiB to the engine at once");
    }
    bytes = Arrays.copyOf(bytes, Math.max(position + length + 4096, Math.min(2 * bytes.length, MAX_FRAME_BYTES)));
  }

  private void setU32(int at, int value) {
    bytes[at] = (byte) value;
    bytes[at + 1] = (byte) (value >>> 8);
    bytes[at + 2] = (byte) (value >>> 16);
    bytes[at + 3] = (byte) (value >>> 24);
  }
}
