package sluice.worker;

import java.io.IOException;
import java.util.Map;
import org.apache.nifi.processor.Processor;
import sluice.worker.nar.Descriptions;
import sluice.worker.services.ServiceRequests;
import sluice.worker.session.Task;
import sluice.worker.session.Triggers;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameReader;
import sluice.worker.wire.FrameType;

/** Serves the requests and runs of one channel, on a thread of its own. */
public final class Conversation implements Runnable {
  /** A check holds up the start or the reload of a flow. */
  private static final long MAX_CHECK_MILLIS = 60_000;
  private static final InheritableThreadLocal<Conversation> CURRENT = new InheritableThreadLocal<>();

  final Channel channel;
  volatile Thread thread;
  volatile long timeoutMillis = MAX_CHECK_MILLIS;
  /** The component whose code it runs, or null. */
  volatile Instance subject;

  private final Task task;
  private final Instances instances = new Instances(this);
  private Triggers triggers;

  Conversation(Channel channel) {
    this.channel = channel;
    task = new Task(channel);
  }

  /** The one that this thread serves, or whose code has started this thread. Null if there is none. */
  public static Conversation current() {
    return CURRENT.get();
  }

  public Task task() {
    return task;
  }

  /** Whether the engine knows this instance's properties by their names on this channel. */
  public boolean isFor(Instance instance) {
    return subject == instance;
  }

  @Override
  public void run() {
    thread = Thread.currentThread();
    CURRENT.set(this);
    Watchdog.watch(this);
    try {
      while (true) {
        serve(channel.receive());
      }
    } catch (Throwable thrown) {
      if (!channel.isClosed()) {
        Exits.halt("the JVM worker failed: " + explain(thrown));
      }
    } finally {
      close();
    }
  }

  String explain(Throwable thrown) {
    return Failures.explain(thrown, subject == null ? null : subject.code());
  }

  private void serve(FrameReader frame) {
    if (frame.type() == FrameType.RUN && triggers != null) {
      triggers.run(frame);
      return;
    }
    if (frame.type() != FrameType.REQUEST) {
      throw new IllegalStateException("it did not expect a frame of type " + frame.type());
    }
    channel.lock();
    channel.beginTurn();
    channel.unlock();
    Message reply;
    try {
      reply = answer(frame.message());
    } catch (Throwable thrown) {
      reply = new Message(Map.of("error", explain(thrown), "outage", Failures.isOutage(thrown)));
    }
    String json = Json.write(reply.json());
    Output.finishLines();
    channel.lockInTurn();
    try {
      channel.admitWaitingThreads();
      channel.begin(FrameType.REPLY).text(json).bytes(reply.payload());
      channel.endTurn();
    } finally {
      channel.unlock();
    }
  }

  private Message answer(Message request) throws Exception {
    Map<String, Object> json = request.json();
    if (json.get("timeout_ms") instanceof Long millis) {
      timeoutMillis = millis;
    }
    return switch (String.valueOf(json.get("op"))) {
      case "describe" -> new Message(Descriptions.describeAll(Component.paths(json)));
      case "check" -> {
        timeoutMillis = Math.min(timeoutMillis, MAX_CHECK_MILLIS);
        yield new Message(Check.of(Component.parse(Json.object(json.get("component"))), this));
      }
      case "open" -> open(Component.parse(Json.object(json.get("component"))));
      case "call" -> ServiceRequests.answer(subject.code(), request);
      default -> throw new IllegalArgumentException("the JVM worker does not know the request " + json.get("op"));
    };
  }

  private Message open(Component component) throws Exception {
    Instance instance = instances.open(component);
    thread.setContextClassLoader(instance.loader());
    if (instance.code() instanceof Processor processor) {
      triggers = new Triggers(task, processor, instance.context(), instance::schedule);
    }
    return new Message(Map.of());
  }

  private void close() {
    try {
      task.close();
      instances.close();
      Output.finishLines();
    } finally {
      Watchdog.forget(this);
      try {
        channel.close();
      } catch (IOException e) {
        Output.printDirectly("a channel cannot be closed: " + e);
      }
    }
  }
}
