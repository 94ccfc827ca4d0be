package sluice.worker.session;

import java.util.UUID;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameReader;
import sluice.worker.wire.FrameType;
import sluice.worker.wire.FrameWriter;

/**
 * The uuid of a flowfile that a session has created. Only the engine can give one out, so it is reserved when the code
 * first reads it. Until then a placeholder stands in the attributes, and most flowfiles never need the call.
 */
final class NewUuid {
  private static final int NEW = 1;
  private static final int NEW_AND_RESERVED = 2;

  final String placeholder = UUID.randomUUID().toString();
  private final FlowFileRecord record;
  /** Null until it is reserved. */
  private volatile String text;
  private long[] reservation;

  NewUuid(FlowFileRecord record) {
    this.record = record;
  }

  /** The uuid. One that is first read after its flowfile's session has ended can only be the placeholder. */
  String reserve() {
    if (text == null && record.session != null) {
      Channel channel = record.task.channel;
      channel.lockInTurn();
      try {
        if (text == null) {
          Task.writeIds(channel.begin(FrameType.RESERVE), record.knownParents());
          FrameReader answer = channel.call();
          text = answer.text();
          reservation = new long[] {answer.u64(), answer.u64(), answer.u64()};
        }
      } finally {
        channel.unlock();
      }
    }
    return orPlaceholder();
  }

  boolean isReserved() {
    return text != null;
  }

  String orPlaceholder() {
    return text != null ? text : placeholder;
  }

  /** The `origin` of an `output`. Needs the channel's lock. */
  FrameWriter writeOrigin(FrameWriter frame) {
    return text == null ? frame.u8(NEW)
        : frame.u8(NEW_AND_RESERVED).u64(reservation[0]).u64(reservation[1]).u64(reservation[2]);
  }
}
