package sluice.worker.session;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import sluice.worker.wire.FrameReader;

/** A `run` frame. Its inputs are decoded when they are asked for, since a run may end after the first. */
final class Run {
  static final int REPORTS_TAKEN = 1;
  static final int WITHOUT_INPUT = 2;
  static final int NO_STATE = 8;
  static final int LOGS_DEBUG = 16;

  final long number;
  final long synced;
  final long maxTriggers;
  final long room;
  final long deadlineNanos;
  /** Null if it is unchanged. */
  final Map<String, String> state;
  final int inputCount;
  /** One that is gone becomes null, so that it is garbage while it is still young. */
  final List<Input> decoded = new ArrayList<>();

  private final int flags;
  private final String[] properties;
  private final FrameReader frame;
  private Map<String, String> lastAttributes = Map.of();
  /** No input before this one is queued. */
  private int firstQueued;

  Run(FrameReader frame) {
    this.frame = frame;
    number = frame.u64();
    synced = frame.u64();
    flags = frame.u8();
    maxTriggers = Integer.toUnsignedLong(frame.u32());
    long unsignedRoom = frame.u64();
    room = unsignedRoom < 0 ? Long.MAX_VALUE : unsignedRoom;
    deadlineNanos = System.nanoTime() + Integer.toUnsignedLong(frame.u32()) * 1_000_000;
    state = frame.flag() ? frame.map() : null;
    properties = new String[frame.u32()];
    for (int i = 0; i < properties.length; i++) {
      properties[i] = frame.text();
    }
    inputCount = frame.u32();
  }

  boolean has(int flag) {
    return (flags & flag) != 0;
  }

  /** Null if a session has taken it. */
  Input queued(int index) {
    while (decoded.size() <= index) {
      decoded.add(decode());
    }
    Input input = decoded.get(index);
    if (input != null && input.status == Input.Status.GONE) {
      decoded.set(index, null);
    }
    return input != null && input.status == Input.Status.QUEUED ? input : null;
  }

  /** The index of the first input that no session has taken, or inputCount. */
  int firstQueued() {
    while (firstQueued < inputCount && queued(firstQueued) == null) {
      firstQueued++;
    }
    return firstQueued;
  }

  /** Call it when an input has been put back. */
  void rewind() {
    firstQueued = 0;
  }

  private Input decode() {
    Input input =
        new Input(decoded.size(), frame.u64(), frame.u64(), frame.u64(), frame.u64(), new HashMap<>(lastAttributes));
    frame.applyChanges(input.attributes);
    lastAttributes = input.attributes;
    if (frame.flag()) {
      input.array = frame.array();
      input.arrayOffset = frame.skip(frame.u32());
    }
    if (properties.length > 0) {
      input.values = new HashMap<>();
      for (String property : properties) {
        if (frame.flag()) {
          input.values.put(property, frame.text());
        }
      }
    }
    return input;
  }
}
