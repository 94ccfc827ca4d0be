package sluice.worker.session;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.nifi.controller.queue.QueueSize;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.FlowFileFilter;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.processor.exception.FlowFileHandlingException;
import sluice.worker.wire.Channel;

/** The part of a session that takes, creates, labels and routes flowfiles. */
public abstract class SessionRecords implements ProcessSession {
  /** A session ignores attempts to remove these. */
  private static final Set<String> PERMANENT = Set.of(FlowFileVersion.UUID, FlowFileVersion.FILENAME, "path");
  /** A child does not get these from its parents. */
  private static final List<String> NOT_INHERITED = List.of("alternate.identifier", "discard.reason");

  final Task task;
  final Channel channel;
  final List<FlowFileRecord> records = new ArrayList<>(2);
  long lastOrder;

  SessionRecords(Task task) {
    this.task = task;
    channel = task.channel;
  }

  @Override
  public FlowFile get() {
    channel.lock();
    try {
      FlowFile flowFile = takeNext();
      if (flowFile != null) {
        task.reportTaken(records);
      }
      return flowFile;
    } finally {
      channel.unlock();
    }
  }

  @Override
  public List<FlowFile> get(int maxResults) {
    if (maxResults < 0) {
      throw new IllegalArgumentException("a session cannot get " + maxResults + " flowfiles");
    }
    List<FlowFile> taken = new ArrayList<>();
    channel.lock();
    try {
      while (taken.size() < maxResults) {
        FlowFile flowFile = takeNext();
        if (flowFile == null) {
          break;
        }
        taken.add(flowFile);
      }
      if (!taken.isEmpty()) {
        task.reportTaken(records);
      }
      return taken;
    } finally {
      channel.unlock();
    }
  }

  @Override
  public List<FlowFile> get(FlowFileFilter filter) {
    List<FlowFile> taken = new ArrayList<>();
    Run run = task.run;
    for (Input input = nextQueued(run, null); input != null; input = nextQueued(run, input)) {
      FlowFileRecord record = new FlowFileRecord(task, input);
      FlowFileFilter.FlowFileFilterResult result;
      try {
        result = filter.filter(record.current);
      } catch (Throwable thrown) {
        takeIfQueued(run, record);  // It is this flowfile that the filter cannot handle.
        throw thrown;
      }
      if (result.isAccept() && takeIfQueued(run, record)) {
        taken.add(record.current);
      }
      if (!result.isContinue()) {
        break;
      }
    }
    return taken;
  }

  /** Rolls back, and takes again, as they came, all inputs that this trigger has had and not committed. */
  public List<FlowFile> startOver() {
    rollback();
    List<FlowFile> taken = new ArrayList<>();
    channel.lock();
    try {
      for (Input input : task.suspects()) {
        if (input.status != Input.Status.TAKEN) {
          FlowFileRecord record = new FlowFileRecord(task, input);
          take(record);
          taken.add(record.current);
        }
      }
      return taken;
    } finally {
      channel.unlock();
    }
  }

  /** Counts the flowfiles that this run was offered and that no session has taken. */
  @Override
  public QueueSize getQueueSize() {
    int count = 0;
    long bytes = 0;
    Run run = task.run;
    for (Input input = nextQueued(run, null); input != null; input = nextQueued(run, input)) {
      count++;
      bytes += input.size;
    }
    return new QueueSize(count, bytes);
  }

  @Override
  public FlowFile create() {
    return create(List.of());
  }

  @Override
  public FlowFile create(FlowFile parent) {
    FlowFileRecord child = createLike(latest(parent));
    for (String name : NOT_INHERITED) {
      if (child.current.getAttribute(name) != null) {
        removeAttribute(child.current, name);
      }
    }
    return child.current;
  }

  @Override
  public FlowFile create(Collection<FlowFile> parents) {
    long now = System.currentTimeMillis();
    long lineageStart = now;
    Map<String, String> common = null;
    for (FlowFile given : parents) {
      FlowFileVersion parent = latest(given);
      lineageStart = Math.min(lineageStart, parent.getLineageStartDate());
      common = common == null ? new HashMap<>(parent.attributesSoFar()) : common;
      common.keySet().removeAll(PERMANENT);
      common.entrySet().removeIf(entry -> !entry.getValue().equals(parent.getAttribute(entry.getKey())));
    }
    Map<String, String> attributes = common == null ? new HashMap<>() : common;
    attributes.keySet().removeAll(NOT_INHERITED);
    FlowFileRecord record = new FlowFileRecord(task, null, inputsBehind(parents), now, lineageStart);
    attributes.put(FlowFileVersion.UUID, record.newUuid.placeholder);
    attributes.put(FlowFileVersion.FILENAME, record.newUuid.placeholder);
    attributes.put("path", "./");
    return add(record, Map.of(), attributes).current;
  }

  @Override
  public FlowFile clone(FlowFile example) {
    return clone(example, 0, editable(example).current.getSize());
  }

  @Override
  public FlowFile clone(FlowFile example, long offset, long size) {
    FlowFileRecord original = editable(example);
    if (offset < 0 || size < 0 || size > original.current.getSize() - offset) {
      throw new FlowFileHandlingException(original.current + " has no " + size + " bytes at offset " + offset);
    }
    FlowFileRecord copy = createLike(original.current);
    copy.setContent(original.content().slice(offset, size));
    return original.current.isPenalized() ? copy.penalize() : copy.current;
  }

  @Override
  public FlowFile penalize(FlowFile flowFile) {
    return editable(flowFile).penalize();
  }

  @Override
  public FlowFile putAttribute(FlowFile flowFile, String name, String value) {
    FlowFileRecord record = editable(flowFile);
    Map<String, String> changes = record.copyOfChanges();
    if (name != null) {
      put(changes, name, value);
    }
    return record.setChanges(changes);
  }

  /** A script's map may hold any objects, such as Groovy's GString, whatever its type says. */
  @Override
  public FlowFile putAllAttributes(FlowFile flowFile, Map<String, String> attributes) {
    if (attributes.isEmpty()) {
      return flowFile;
    }
    FlowFileRecord record = editable(flowFile);
    Map<String, String> changes = record.copyOfChanges();
    for (Map.Entry<?, ?> entry : attributes.entrySet()) {
      put(changes, Objects.toString(entry.getKey(), null), Objects.toString(entry.getValue(), null));
    }
    return record.setChanges(changes);
  }

  /** As in NiFi, this one refuses to remove `filename` and `path`, and removeAllAttributes() does not. */
  @Override
  public FlowFile removeAttribute(FlowFile flowFile, String name) {
    return removeAllAttributes(flowFile, name == null || PERMANENT.contains(name) ? Set.of() : Set.of(name));
  }

  @Override
  public FlowFile removeAllAttributes(FlowFile flowFile, Set<String> names) {
    FlowFileRecord record = editable(flowFile);
    Map<String, String> changes = record.copyOfChanges();
    for (Object name : names == null ? Set.of() : names) {
      if (name != null && !name.toString().equals(FlowFileVersion.UUID)) {
        changes.put(name.toString(), null);
      }
    }
    return record.setChanges(changes);
  }

  @Override
  public FlowFile removeAllAttributes(FlowFile flowFile, Pattern pattern) {
    Set<String> names = new LinkedHashSet<>(editable(flowFile).current.attributesSoFar().keySet());
    names.removeIf(name -> pattern == null || !pattern.matcher(name).matches());
    return removeAllAttributes(flowFile, names);
  }

  @Override
  public void transfer(FlowFile flowFile) {
    transfer(flowFile, Relationship.SELF);
  }

  @Override
  public void transfer(Collection<FlowFile> flowFiles) {
    transfer(flowFiles, Relationship.SELF);
  }

  @Override
  public void transfer(FlowFile flowFile, Relationship relationship) {
    send(editable(flowFile), relationship);
  }

  @Override
  public void transfer(Collection<FlowFile> flowFiles, Relationship relationship) {
    for (FlowFileRecord record : editable(flowFiles)) {
      send(record, relationship);
    }
  }

  /** Transfers it to `failure` with a reason, which the engine logs, and stores if it becomes a dead letter. */
  public void fail(FlowFile flowFile, String reason) {
    FlowFileRecord record = editable(flowFile);
    record.route = new Route(reason, true);
    record.order = ++lastOrder;
    channel.noteProgress();
  }

  @Override
  public void remove(FlowFile flowFile) {
    drop(editable(flowFile));
  }

  @Override
  public void remove(Collection<FlowFile> flowFiles) {
    editable(flowFiles).forEach(this::drop);
  }

  /** The inputs of this task that these flowfiles are, or descend from. */
  final List<Input> inputsBehind(Collection<FlowFile> flowFiles) {
    Set<Input> inputs = new LinkedHashSet<>();
    for (FlowFile flowFile : flowFiles) {
      FlowFileRecord record = find(flowFile);
      if (record != null && record.task == task) {
        inputs.addAll(record.parents);
      }
    }
    return List.copyOf(inputs);
  }

  /** The record in any session, or null. An object that only wraps one of this session's flowfiles has its id. */
  final FlowFileRecord find(FlowFile flowFile) {
    if (flowFile instanceof FlowFileVersion version) {
      return version.record;
    }
    long id = Objects.requireNonNull(flowFile, "the flowfile is null").getId();
    return records.stream().filter(record -> record.id == id).findAny().orElse(null);
  }

  /** The record of a flowfile that may still be read. A misuse rolls the session back, as in NiFi. */
  final FlowFileRecord readable(FlowFile flowFile) {
    FlowFileRecord record = find(flowFile);
    String problem;
    if (record == null || record.session != this) {
      problem = " is not in this session: it was committed, rolled back or migrated, or another session has it";
    } else if (record.isBeingWritten) {
      throw new IllegalStateException(flowFile + " is being written: close its OutputStream, or leave the callback");
    } else if (record.route != null) {
      problem = " has already been transferred";
    } else if (record.isRemoved) {
      problem = " has already been removed";
    } else {
      return record;
    }
    rollback();
    throw new FlowFileHandlingException(flowFile + problem);
  }

  final FlowFileRecord editable(FlowFile flowFile) {
    FlowFileRecord record = readable(flowFile);
    if (record.openReaders > 0) {
      throw new IllegalStateException(flowFile + " is being read: close its InputStream, or leave the callback");
    }
    return record;
  }

  final List<FlowFileRecord> editable(Collection<FlowFile> flowFiles) {
    List<FlowFileRecord> found = new ArrayList<>(flowFiles.size());
    for (FlowFile flowFile : flowFiles) {
      found.add(editable(flowFile));
    }
    return found;
  }

  private FlowFile takeNext() {
    Run run = task.run;
    if (run == null || run.firstQueued() == run.inputCount) {
      return null;
    }
    FlowFileRecord record = new FlowFileRecord(task, run.queued(run.firstQueued()));
    take(record);
    return record.current;
  }

  private boolean takeIfQueued(Run run, FlowFileRecord record) {
    channel.lock();
    try {
      if (task.run != run || record.input.status != Input.Status.QUEUED) {
        return false;
      }
      take(record);
      task.reportTaken(records);
      return true;
    } finally {
      channel.unlock();
    }
  }

  private void take(FlowFileRecord record) {
    task.take(record.input);
    record.session = this;
    records.add(record);
  }

  /** The first queued input after `last`. Either may be null. */
  private Input nextQueued(Run run, Input last) {
    channel.lock();
    try {
      if (run != null && run == task.run) {
        for (int index = last == null ? run.firstQueued() : last.index + 1; index < run.inputCount; index++) {
          if (run.queued(index) != null) {
            return run.queued(index);
          }
        }
      }
      return null;
    } finally {
      channel.unlock();
    }
  }

  /** A parent need not be in this session. */
  private FlowFileVersion latest(FlowFile flowFile) {
    FlowFileRecord record = find(flowFile);
    return record != null ? record.current : readable(flowFile).current;
  }

  private FlowFileRecord createLike(FlowFileVersion parent) {
    Map<String, String> changes = parent.record.copyOfChanges();
    // It may be the placeholder of the parent's uuid.
    changes.computeIfPresent(FlowFileVersion.FILENAME, (name, value) -> parent.getAttribute(name));
    List<Input> parents = parent.record.task == task ? parent.record.parents : List.of();
    FlowFileRecord child =
        new FlowFileRecord(task, null, parents, System.currentTimeMillis(), parent.getLineageStartDate());
    changes.put(FlowFileVersion.UUID, child.newUuid.placeholder);
    return add(child, parent.base, changes);
  }

  private FlowFileRecord add(FlowFileRecord record, Map<String, String> base, Map<String, String> changes) {
    record.current = new FlowFileVersion(record, base, changes, 0, false);
    record.content = Content.EMPTY;
    record.session = this;
    records.add(record);
    return record;
  }

  private static void put(Map<String, String> changes, String name, String value) {
    if (name == null || name.isBlank()) {
      throw new IllegalArgumentException("an attribute needs a name");
    }
    if (value != null && !name.equals(FlowFileVersion.UUID)) {
      changes.put(name, value);
    }
  }

  private void send(FlowFileRecord record, Relationship relationship) {
    boolean isSelf = Objects.requireNonNull(relationship, "the relationship is null").equals(Relationship.SELF);
    if (isSelf && record.input == null) {
      throw new IllegalArgumentException(record.current + " is new, and so has no queue to go back to");
    }
    record.route = isSelf ? Route.SELF : task.route(relationship);
    record.order = ++lastOrder;
    channel.noteProgress();
  }

  private void drop(FlowFileRecord record) {
    record.isRemoved = true;
    record.order = ++lastOrder;
    record.setContent(Content.EMPTY);
  }
}
