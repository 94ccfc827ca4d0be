package sluice.worker.session;

import java.util.Collection;
import java.util.HashSet;
import java.util.Set;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameType;

/** The chunks of new content that one session has stored. The engine keeps them from run to run until release(). */
final class Chunks {
  static final int MAX_BYTES = 1 << 20;

  private final Task task;
  /** Null while there are none. Guarded by the channel's lock. */
  private Set<Source> kept;

  Chunks(Task task) {
    this.task = task;
  }

  Source store(byte[] bytes, int offset, int length) {
    Channel channel = task.channel;
    channel.lockInTurn();
    try {
      Source chunk = new Source(task.nextChunkId(), null);
      channel.begin(FrameType.STORE).u64(chunk.id).bytes(bytes, offset, length);
      channel.end();
      channel.noteProgress();
      keep(chunk);
      return chunk;
    } finally {
      channel.unlock();
    }
  }

  void keep(Source chunk) {
    task.channel.lock();
    try {
      if (kept == null) {
        kept = new HashSet<>();
        task.keptChunks.add(this);
      }
      kept.add(chunk);
    } finally {
      task.channel.unlock();
    }
  }

  /** They stay valid until the run ends. Needs the channel's lock. */
  void release() {
    if (kept != null) {
      kept = null;
      task.keptChunks.remove(this);
    }
  }

  void addTo(Collection<Source> all) {
    all.addAll(kept);
  }
}
