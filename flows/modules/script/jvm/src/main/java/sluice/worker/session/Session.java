package sluice.worker.session;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.nifi.components.state.Scope;
import org.apache.nifi.components.state.StateMap;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.exception.FlowFileAccessException;
import org.apache.nifi.processor.exception.FlowFileHandlingException;
import org.apache.nifi.provenance.ProvenanceReporter;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameType;
import sluice.worker.wire.FrameWriter;

/**
 * NiFi's ProcessSession. The engine learns of its flowfiles only when it commits. It may outlive its trigger and be
 * used again after a commit, and one thread may use it at a time.
 */
public final class Session extends SessionStreams {
  /** Keeps an `output` below the largest frame, at 3 bytes for each character. */
  private static final int MAX_ATTRIBUTE_CHARS = FrameWriter.MAX_FRAME_BYTES / 4;

  String transitUri = "";
  private Map<String, Long> counters = Map.of();
  /** Null unless this session has set it. */
  private StateSnapshot state;
  private Provenance provenance;

  Session(Task task) {
    super(task);
  }

  /** Returns once the commit is on the disk. That ends the run, so it is far slower than commitAsync(). */
  @Override
  public void commit() {
    validate();
    if (isEmpty() && !task.state.isUnsent()) {
      return;
    }
    long synced;
    channel.lockInTurn();
    try {
      send();
      task.awaitSync();
      synced = task.run.synced;
    } finally {
      channel.unlock();
    }
    task.runCallbacks(synced);
  }

  @Override
  public void commitAsync() {
    commitAsync(null, null);
  }

  @Override
  public void commitAsync(Runnable onSuccess, Consumer<Throwable> onFailure) {
    try {
      validate();
      if (isEmpty() && onSuccess == null) {
        return;
      }
      channel.lockInTurn();
      try {
        send();
        if (onSuccess != null || onFailure != null) {
          task.afterSync(onSuccess, onFailure);
        }
      } finally {
        channel.unlock();
      }
    } catch (RuntimeException e) {
      if (onFailure != null) {
        onFailure.accept(e);
      }
      throw e;
    }
  }

  @Override
  public void rollback() {
    rollback(false);
  }

  @Override
  public void rollback(boolean penalizes) {
    channel.lock();
    try {
      for (FlowFileRecord record : records) {
        if (record.input != null) {
          task.putBack(record.input, penalizes);
        }
      }
      clear();
    } finally {
      channel.unlock();
    }
  }

  @Override
  public void migrate(ProcessSession newOwner) {
    List<FlowFile> all = new ArrayList<>();
    for (FlowFileRecord record : records) {
      all.add(record.current);
    }
    if (!all.isEmpty()) {
      migrate(newOwner, all);
    }
  }

  @Override
  public void migrate(ProcessSession newOwner, Collection<FlowFile> flowFiles) {
    if (Objects.requireNonNull(newOwner) == this || !(newOwner instanceof Session owner)) {
      throw new IllegalArgumentException("flowfiles can migrate only to another session from the session factory");
    }
    if (owner.task != task) {
      throw new IllegalArgumentException("flowfiles cannot migrate between tasks: give the processor one task");
    }
    if (flowFiles == null || flowFiles.isEmpty()) {
      throw new IllegalArgumentException("there are no flowfiles to migrate");
    }
    Set<FlowFileRecord> moving = new LinkedHashSet<>();
    Set<Source> movingInputs = new LinkedHashSet<>();
    for (FlowFile flowFile : flowFiles) {
      FlowFileRecord record = find(flowFile);
      if (record == null || record.session != this) {
        throw new FlowFileHandlingException(flowFile + " cannot migrate, because it is not in this session");
      }
      requireClosedStreams(record);
      moving.add(record);
      movingInputs.add(record.input);
    }
    // Content must not rest on an input that another session may commit first.
    for (FlowFileRecord record : records) {
      boolean moves = moving.contains(record);
      if (record.content != null && restsOnOtherSide(record.content, movingInputs, moves)) {
        record.setContent(copyOf(record));
      }
    }
    records.removeIf(moving::contains);
    moving.forEach(owner::adopt);
  }

  @Override
  public void adjustCounter(String name, long delta, boolean isImmediate) {
    Objects.requireNonNull(name, "a counter needs a name");
    if (!isImmediate) {
      counters = counters.isEmpty() ? new HashMap<>() : counters;
      counters.merge(name, delta, Long::sum);
      return;
    }
    task.count(name, delta);
  }

  @Override
  public ProvenanceReporter getProvenanceReporter() {
    if (provenance == null) {
      provenance = new Provenance(this);
    }
    return provenance;
  }

  @Override
  public StateSnapshot getState(Scope scope) throws IOException {
    return state != null ? state : task.state.get();
  }

  @Override
  public void setState(Map<String, String> values, Scope scope) throws IOException {
    state = getState(scope).next(values);
  }

  @Override
  public boolean replaceState(StateMap expected, Map<String, String> values, Scope scope) throws IOException {
    if (!getState(scope).matches(expected)) {
      return false;
    }
    setState(values, scope);
    return true;
  }

  @Override
  public void clearState(Scope scope) throws IOException {
    setState(Map.of(), scope);
  }

  private boolean isEmpty() {
    return records.isEmpty() && state == null && counters.isEmpty() && filesToDelete == null;
  }

  /** A session that cannot be committed is rolled back. */
  private void validate() {
    try {
      for (int i = 0; i < records.size(); i++) {
        validate(records.get(i));
      }
    } catch (RuntimeException e) {
      rollback();
      throw e;
    }
  }

  private static void validate(FlowFileRecord record) {
    requireClosedStreams(record);
    if (record.route == null && !record.isRemoved) {
      throw new FlowFileHandlingException(record.current + ", which the session "
          + (record.input == null ? "created" : "took") + ", was neither transferred to a relationship nor removed");
    }
    long chars = 0;
    for (Map.Entry<String, String> change : record.current.changes.entrySet()) {
      chars += change.getKey().length() + (change.getValue() == null ? 0 : change.getValue().length());
    }
    if (chars > MAX_ATTRIBUTE_CHARS) {
      throw new FlowFileHandlingException("a flowfile's attributes are too large, at " + chars + " characters");
    }
  }

  private static void requireClosedStreams(FlowFileRecord record) {
    if (record.openReaders > 0 || record.isBeingWritten) {
      throw new IllegalStateException("an " + (record.isBeingWritten ? "OutputStream" : "InputStream") + " of "
          + record.current + " is still open: close it first");
    }
  }

  /** Needs the channel's lock. */
  private void send() {
    if (records.size() > 1) {
      records.sort(Comparator.comparingLong(record -> record.order));
    }
    for (int i = 0; i < records.size(); i++) {
      FlowFileRecord record = records.get(i);
      if (record.input != null || !record.isRemoved) {
        record.writeTo(channel.begin(FrameType.OUTPUT));
        channel.end();
        task.committed++;
      }
      if (record.route != null && record.route != Route.SELF) {
        task.mostSent = Math.max(task.mostSent, ++record.route.sentInRun);
      }
    }
    if (state != null) {
      task.state.set(state.toMap());
    }
    task.writeCommit(counters, transitUri);
    for (int i = 0; i < records.size(); i++) {
      if (records.get(i).input != null) {
        records.get(i).input.status = Input.Status.GONE;
      }
    }
    if (filesToDelete != null) {
      List<Path> files = filesToDelete;
      task.afterSync(() -> files.forEach(this::delete), null);
    }
    clear();
  }

  private void clear() {
    for (int i = 0; i < records.size(); i++) {
      records.get(i).detach();
    }
    records.clear();
    chunks.release();
    unstoredBytes = 0;
    filesToDelete = null;
    counters = Map.of();
    state = null;
    transitUri = "";
  }

  private void delete(Path file) {
    try {
      Files.deleteIfExists(file);
    } catch (IOException e) {
      channel.log(Channel.WARNING, file + " was imported, but cannot be deleted: " + e);
    }
  }

  private static boolean restsOnOtherSide(Content content, Set<Source> movingInputs, boolean moves) {
    for (Content piece : content.pieces()) {
      if (piece.source instanceof Input && movingInputs.contains(piece.source) != moves) {
        return true;
      }
    }
    return false;
  }

  private Content copyOf(FlowFileRecord record) {
    try {
      return copyOf(new ContentReader(task, record.content));
    } catch (IOException e) {
      throw new FlowFileAccessException(record.current + " cannot be copied: " + e, e);
    }
  }

  private void adopt(FlowFileRecord record) {
    record.session = this;
    record.appender = null;
    record.order = ++lastOrder;
    records.add(record);
    if (record.content != null) {
      for (Content piece : record.content.pieces()) {
        if (piece.source.isChunk()) {
          chunks.keep(piece.source);
        }
      }
      noteUnstored(record.content.unstoredBytes);
    }
  }
}
