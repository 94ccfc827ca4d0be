package sluice.worker.session;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.nifi.components.state.StateManager;
import org.apache.nifi.processor.Processor;
import org.apache.nifi.processor.Relationship;
import sluice.worker.Failures;
import sluice.worker.OutageException;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameReader;
import sluice.worker.wire.FrameType;
import sluice.worker.wire.FrameWriter;

/**
 * What the sessions of one channel share: the run in progress, the inputs and chunks that they hold, the state, and the
 * callbacks that wait for the disk. The channel's lock guards it all, and is never held while users' code runs.
 */
public final class Task {
  private static final int WANTS_SYNC = 1;
  private static final int YIELDED = 2;

  /** What is to follow a commit in the run `number`. */
  private record Callback(long number, Runnable onSuccess, Consumer<Throwable> onFailure) {}

  final Channel channel;
  final TaskState state;
  final Set<Chunks> keptChunks = new HashSet<>();
  /** The properties whose values should come with each input. */
  final Set<String> evaluated = new LinkedHashSet<>();
  /** Null between runs. */
  volatile Run run;
  /** The inputs that this trigger has taken or rolled back. */
  final List<Input> touched = new ArrayList<>();
  /** Flowfiles committed so far. */
  long committed;
  /** The most flowfiles that this run has sent to one relationship. */
  long mostSent;
  volatile boolean hasYielded;
  Processor processor;

  private final Map<String, Route> routes = new HashMap<>();
  private final List<Input> held = new ArrayList<>();
  private final List<Input> penalized = new ArrayList<>();
  private final Deque<Callback> callbacks = new ArrayDeque<>();
  private Map<String, Long> immediateCounters = new HashMap<>();
  private long lastChunkId;
  private volatile boolean logsDebug;

  public Task(Channel channel) {
    this.channel = channel;
    state = new TaskState(channel);
  }

  public Channel channel() {
    return channel;
  }

  public StateManager stateManager() {
    return state;
  }

  /** Ends the run after this trigger, and has the processor rest for a while. */
  public void requestYield() {
    hasYielded = true;
  }

  public boolean logsDebug() {
    return logsDebug;
  }

  /** The ids of the inputs that the trigger in progress has to do with. Needs the channel's lock. */
  public void writeSuspects(FrameWriter frame) {
    writeIds(frame, suspects());
  }

  /** Tells the callbacks that still wait that their commits may be lost. */
  public void close() {
    for (Callback callback = nextCallback(Long.MAX_VALUE); callback != null; callback = nextCallback(Long.MAX_VALUE)) {
      Consumer<Throwable> onFailure = callback.onFailure;
      if (onFailure != null) {
        runCallback(() -> onFailure.accept(new OutageException("the engine stopped before it confirmed the commit")));
      }
    }
  }

  static void writeIds(FrameWriter frame, Collection<? extends Source> sources) {
    frame.u32(sources.size());
    for (Source source : sources) {
      frame.u64(source.id);
    }
  }

  List<Input> suspects() {
    return touched.stream().filter(input -> input.status != Input.Status.GONE).distinct().toList();
  }

  long nextChunkId() {
    lastChunkId += 2;
    return lastChunkId;
  }

  /** Takes the lock itself. */
  Route route(Relationship relationship) {
    channel.lock();
    Route route = routes.get(relationship.getName());
    channel.unlock();
    if (route != null) {
      return route;
    }
    if (!processor.getRelationships().contains(relationship)) {
      throw new IllegalArgumentException("the processor has no relationship '" + relationship.getName() + "'");
    }
    channel.lock();
    try {
      return routes.computeIfAbsent(relationship.getName(), Route::new);
    } finally {
      channel.unlock();
    }
  }

  void take(Input input) {
    input.status = Input.Status.TAKEN;
    touched.add(input);
    channel.noteProgress();
  }

  /** Call it after take(), with all inputs of the session. */
  void reportTaken(List<FlowFileRecord> records) {
    if (run.has(Run.REPORTS_TAKEN)) {
      writeIds(channel.begin(FrameType.TAKEN), records.stream().filter(each -> each.input != null)
          .map(each -> each.input).toList());
      channel.end();
      channel.flush();
    }
  }

  void putBack(Input input, boolean penalizes) {
    input.status = penalizes ? Input.Status.PENALIZED : Input.Status.QUEUED;
    touched.add(input);
    if (penalizes) {
      penalized.add(input);
    } else if (run != null) {
      run.rewind();
    }
  }

  /** Counts even if the session is rolled back. Takes the lock itself. */
  void count(String counter, long amount) {
    channel.lock();
    try {
      immediateCounters.merge(counter, amount, Long::sum);
    } finally {
      channel.unlock();
    }
  }

  /** Ends a session whose outputs have been written. */
  void writeCommit(Map<String, Long> sessionCounters, String transitUri) {
    Map<String, Long> counters = sessionCounters;
    if (!immediateCounters.isEmpty()) {
      sessionCounters.forEach(this::count);
      counters = immediateCounters;
      immediateCounters = new HashMap<>();
    }
    FrameWriter frame = channel.begin(FrameType.COMMIT);
    state.writeTo(frame);
    frame.u32(counters.size());
    if (!counters.isEmpty()) {
      for (Map.Entry<String, Long> counter : counters.entrySet()) {
        frame.text(counter.getKey()).u64(counter.getValue());
      }
    }
    frame.text(transitUri);
    channel.end();
  }

  /** Commits the penalties, counts and change of state that no session has carried to the engine. */
  void commitLeftovers() {
    if (penalized.isEmpty() && immediateCounters.isEmpty() && !state.isUnsent()) {
      return;
    }
    for (Input input : penalized) {
      if (input.status == Input.Status.PENALIZED) {
        input.status = Input.Status.GONE;
        channel.begin(FrameType.OUTPUT).u8(0).u32(1).u64(input.id).u8(FlowFileRecord.ROLLED_BACK).u32(0).flag(true)
            .u32(0).u32(0).flag(false);
        channel.end();
      }
    }
    penalized.clear();
    writeCommit(Map.of(), "");
  }

  /** Either may be null. */
  void afterSync(Runnable onSuccess, Consumer<Throwable> onFailure) {
    callbacks.add(new Callback(run.number, onSuccess, onFailure));
  }

  void beginRun(FrameReader frame) {
    Run next = new Run(frame);
    state.begin(next);
    logsDebug = next.has(Run.LOGS_DEBUG);
    mostSent = 0;
    for (Route route : routes.values()) {
      route.sentInRun = 0;
    }
    run = next;
    channel.beginTurn();
  }

  void endRun(boolean awaitsSync) {
    commitLeftovers();
    for (Input input : run.decoded) {
      if (input != null) {
        input.array = null;  // A held input would keep the whole frame in memory.
        held.add(input);
      }
    }
    held.removeIf(input -> {
      input.status = input.status == Input.Status.TAKEN ? input.status : Input.Status.GONE;
      return input.status == Input.Status.GONE;
    });
    touched.removeIf(input -> input.status == Input.Status.GONE);
    Set<Source> chunks = new HashSet<>();
    for (Chunks each : keptChunks) {
      each.addTo(chunks);
    }
    FrameWriter frame = channel.begin(FrameType.END);
    frame.u8((awaitsSync || !callbacks.isEmpty() ? WANTS_SYNC : 0) | (hasYielded ? YIELDED : 0));
    hasYielded = false;
    writeIds(frame, held);
    writeIds(frame, chunks);
    frame.texts(evaluated);
    run = null;
    channel.endTurn();
  }

  /** Ends the run, and returns in a later one, when all commits so far are on the disk. */
  void awaitSync() {
    long number = run.number;
    do {
      endRun(true);
      beginRun(channel.receive());
    } while (run.synced < number);
  }

  /** Runs the callbacks whose commits are on the disk. Call it without the lock. */
  void runCallbacks(long synced) {
    for (Callback callback = nextCallback(synced); callback != null; callback = nextCallback(synced)) {
      channel.noteProgress();
      if (callback.onSuccess != null) {
        runCallback(callback.onSuccess);
      }
    }
  }

  private Callback nextCallback(long synced) {
    channel.lock();
    try {
      return callbacks.isEmpty() || callbacks.peek().number > synced ? null : callbacks.poll();
    } finally {
      channel.unlock();
    }
  }

  private void runCallback(Runnable code) {
    try {
      code.run();
    } catch (Throwable thrown) {
      channel.log(Channel.ERROR, "the callback of a commit failed: " + Failures.explain(thrown, processor));
    }
  }
}
