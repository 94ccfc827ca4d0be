package sluice.worker.wire;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import sluice.worker.Json;
import sluice.worker.Message;

/** Reads the fields of one frame in order. The frame's array is never reused, so parts of it may be kept. */
public final class FrameReader {
  private final byte[] bytes;
  private int position = 1;

  FrameReader(byte[] bytes) {
    this.bytes = bytes;
  }

  public int type() {
    return bytes[0];
  }

  public byte[] array() {
    return bytes;
  }

  public int u8() {
    return bytes[position++] & 0xff;
  }

  public boolean flag() {
    return u8() != 0;
  }

  /** A value above 2^31 - 1 is negative. */
  public int u32() {
    int at = skip(4);
    return bytes[at] & 0xff | (bytes[at + 1] & 0xff) << 8 | (bytes[at + 2] & 0xff) << 16 | bytes[at + 3] << 24;
  }

  public long u64() {
    return Integer.toUnsignedLong(u32()) | (long) u32() << 32;
  }

  /** Returns where the skipped bytes start in array(). */
  public int skip(int length) {
    position += length;
    return position - length;
  }

  public String text() {
    int length = u32();
    return new String(bytes, skip(length), length, StandardCharsets.UTF_8);
  }

  public Map<String, String> map() {
    Map<String, String> map = new HashMap<>();
    addTo(map);
    return map;
  }

  public void applyChanges(Map<String, String> attributes) {
    for (int count = u32(); count > 0; count--) {
      attributes.remove(text());
    }
    addTo(attributes);
  }

  /** A `json` and a `str` payload. */
  public Message message() {
    Map<String, Object> json = Json.object(Json.parse(text()));
    int length = u32();
    int start = skip(length);
    return new Message(json, Arrays.copyOfRange(bytes, start, start + length));
  }

  private void addTo(Map<String, String> map) {
    for (int count = u32(); count > 0; count--) {
      map.put(text(), text());
    }
  }
}
