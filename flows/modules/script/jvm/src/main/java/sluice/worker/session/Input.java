package sluice.worker.session;

import java.util.Map;

/** A flowfile as the engine has offered it. Its changing fields are guarded by the channel's lock. */
final class Input extends Source {
  enum Status {
    /** It is in its queue, and no session has it. */
    QUEUED,
    TAKEN,
    /** It was rolled back with a penalty, which the engine has not been told yet. */
    PENALIZED,
    /** It is committed or blamed, or its run has ended without it. The engine no longer takes its id. */
    GONE
  }

  /** Its place in its run. */
  final int index;
  final long size;
  final long entryMillis;
  final long lineageStartMillis;
  final Map<String, String> attributes;
  /** The values of properties that came with it, by name. Each serves for one evaluation. Null if there are none. */
  Map<String, String> values;
  Status status = Status.QUEUED;

  Input(int index, long id, long size, long entryMillis, long lineageStartMillis, Map<String, String> attributes) {
    super(id, null);
    this.index = index;
    this.size = size;
    this.entryMillis = entryMillis;
    this.lineageStartMillis = lineageStartMillis;
    this.attributes = attributes;
  }
}
