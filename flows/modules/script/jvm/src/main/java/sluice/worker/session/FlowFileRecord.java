package sluice.worker.session;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import sluice.worker.wire.FrameWriter;

/** What a session knows of one flowfile. Users' code sees its versions, and any version stands for the latest. */
final class FlowFileRecord {
  static final int ROLLED_BACK = 3;

  private static final int RELATIONSHIP = 0;
  private static final int REMOVED = 1;
  private static final int REQUEUED = 2;
  private static final int FAILED = 4;
  private static final AtomicLong LAST_ID = new AtomicLong();

  final long id = LAST_ID.incrementAndGet();
  final Task task;
  /** Null for a flowfile that a session has created. */
  final Input input;
  /** Null for an input. */
  final NewUuid newUuid;
  final long entryMillis;
  final long lineageStartMillis;
  /** The inputs that it is, or descends from. */
  List<Input> parents;
  /** Null once it is committed or rolled back. */
  SessionRecords session;
  FlowFileVersion current;
  /** Null while an input has its own. */
  Content content;
  /** Continues `content`, if that was last appended to. */
  ContentWriter appender;
  int openReaders;
  boolean isBeingWritten;
  boolean isRemoved;
  /** Null until it is transferred. */
  Route route;
  /** Its place among the session's transfers. */
  long order;

  FlowFileRecord(Task task, Input input) {
    this(task, input, List.of(input), input.entryMillis, input.lineageStartMillis);
    current = new FlowFileVersion(this, input.attributes, Map.of(), input.size, false);
  }

  FlowFileRecord(Task task, Input input, List<Input> parents, long entryMillis, long lineageStartMillis) {
    this.task = task;
    this.input = input;
    newUuid = input == null ? new NewUuid(this) : null;
    this.parents = parents;
    this.entryMillis = entryMillis;
    this.lineageStartMillis = lineageStartMillis;
  }

  Content content() {
    return content != null ? content : Content.EMPTY.plus(input, 0, input.size);
  }

  FlowFileVersion setContent(Content next) {
    content = next;
    appender = null;
    current = new FlowFileVersion(this, current.base, current.changes, next.size, current.isPenalized());
    return current;
  }

  /** A copy of the current changes, to be edited and passed to setChanges(). */
  Map<String, String> copyOfChanges() {
    return current.changes.isEmpty() ? new HashMap<>(4) : new HashMap<>(current.changes);
  }

  FlowFileVersion setChanges(Map<String, String> changes) {
    current = new FlowFileVersion(this, current.base, changes, current.getSize(), current.isPenalized());
    return current;
  }

  FlowFileVersion penalize() {
    current = new FlowFileVersion(this, current.base, current.changes, current.getSize(), true);
    return current;
  }

  /** Ends its time in a session. Its versions may be kept for long, and must not keep its content alive. */
  void detach() {
    session = null;
    content = Content.EMPTY;
    appender = null;
  }

  /** The parents whose ids the engine still takes. Needs the channel's lock. */
  List<Input> knownParents() {
    for (int i = 0; i < parents.size(); i++) {
      if (parents.get(i).status == Input.Status.GONE) {
        return parents.stream().filter(parent -> parent.status != Input.Status.GONE).toList();
      }
    }
    return parents;
  }

  /** The fields of an `output`. */
  void writeTo(FrameWriter frame) {
    List<Input> known = knownParents();
    Task.writeIds(input == null ? newUuid.writeOrigin(frame) : frame.u8(0), known);
    if (isRemoved) {
      frame.u8(REMOVED).u32(0).flag(false).u32(0).u32(0).flag(false);
      return;
    }
    int destination = route.isFailure ? FAILED : RELATIONSHIP;
    frame.u8(route == Route.SELF ? REQUEUED : destination).bytes(route.name).flag(current.isPenalized());
    Map<String, String> changes = current.changesFrom(known.isEmpty() ? Map.of() : known.get(0).attributes);
    if (input == null) {
      changes = new HashMap<>(changes);
      changes.remove(FlowFileVersion.UUID);
      if (known.isEmpty() && !newUuid.isReserved()) {
        changes.remove(FlowFileVersion.FILENAME, newUuid.placeholder);  // The engine then sets it to the uuid.
      }
    }
    frame.changes(changes).flag(content != null);
    if (content != null) {
      content.writeTo(frame);
    }
  }
}
