package sluice.worker.session;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.ProcessSessionFactory;
import org.apache.nifi.processor.Processor;
import sluice.worker.Failures;
import sluice.worker.Output;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameReader;
import sluice.worker.wire.FrameType;
import sluice.worker.wire.FrameWriter;

/** Triggers a processor for the inputs of each run, on the channel's thread. */
public final class Triggers implements ProcessSessionFactory {
  private static final long MAX_BUFFER_NANOS = 20_000_000;

  private final Task task;
  private final Channel channel;
  private final ProcessContext context;
  private final Callable<?> schedule;
  private final Thread thread = Thread.currentThread();
  /** Those that the trigger in progress has created. */
  private final List<Session> sessions = new ArrayList<>();
  private boolean isScheduled;

  /** `schedule` is called before the first trigger, and not sooner, because the state comes with a run. */
  public Triggers(Task task, Processor processor, ProcessContext context, Callable<?> schedule) {
    this.task = task;
    this.channel = task.channel;
    this.context = context;
    this.schedule = schedule;
    task.processor = processor;
  }

  @Override
  public ProcessSession createSession() {
    Session session = new Session(task);
    if (Thread.currentThread() == thread) {
      sessions.add(session);
    }
    return session;
  }

  public void run(FrameReader frame) {
    Run run;
    channel.lock();
    try {
      task.touched.clear();
      task.beginRun(frame);
      run = task.run;
    } finally {
      channel.unlock();
    }
    task.runCallbacks(run.synced);
    if (run.maxTriggers > 0 && schedule()) {
      boolean goesOn = mayTrigger(run);
      for (long count = 0; goesOn && count < run.maxTriggers; count++) {
        goesOn = trigger(run) && mayTrigger(run) && hasTimeAndRoom(run);
      }
    }
    Output.finishLines();
    channel.lockInTurn();
    try {
      channel.admitWaitingThreads();
      task.endRun(false);
    } finally {
      channel.unlock();
    }
  }

  private boolean schedule() {
    if (!isScheduled) {
      try {
        schedule.call();
        isScheduled = true;
      } catch (Throwable thrown) {
        fault("its code cannot start: " + Failures.explain(thrown, task.processor), true);
      }
    }
    return isScheduled;
  }

  private boolean mayTrigger(Run run) {
    channel.lockInTurn();
    try {
      sessions.clear();
      task.touched.clear();
      // A commit that has waited for the disk has ended the run.
      return task.run == run && (run.has(Run.WITHOUT_INPUT) || run.firstQueued() < run.inputCount);
    } finally {
      channel.unlock();
    }
  }

  private boolean hasTimeAndRoom(Run run) {
    return !task.hasYielded && task.mostSent < run.room && System.nanoTime() - run.deadlineNanos < 0;
  }

  /** Says whether another trigger may get further. */
  private boolean trigger(Run run) {
    long committedBefore = task.committed;
    channel.noteProgress();
    try {
      task.processor.onTrigger(context, this);
    } catch (Throwable thrown) {
      return fault(Failures.explain(thrown, task.processor), Failures.isOutage(thrown));
    }
    Thread.interrupted();
    channel.lockInTurn();
    try {
      task.commitLeftovers();
      if (System.nanoTime() - channel.lastSentNanos() > MAX_BUFFER_NANOS) {
        channel.flush();
      }
      for (int i = 0; i < task.touched.size(); i++) {
        if (task.touched.get(i).status != Input.Status.QUEUED) {
          return true;
        }
      }
      return run.has(Run.WITHOUT_INPUT) && task.committed != committedBefore;
    } finally {
      channel.unlock();
    }
  }

  /** Rolls back the trigger's sessions, and blames their inputs. An older session, such as a bin's, stays open. */
  private boolean fault(String message, boolean isOutage) {
    Thread.interrupted();
    for (Session session : sessions) {
      session.rollback();
    }
    channel.lockInTurn();
    try {
      List<Input> blamed = task.suspects().stream().filter(input -> input.status != Input.Status.TAKEN).toList();
      for (Input input : blamed) {
        input.status = Input.Status.GONE;
      }
      task.commitLeftovers();
      FrameWriter frame = channel.begin(FrameType.FAULT);
      Task.writeIds(frame, blamed);
      frame.message(message).flag(isOutage);
      channel.end();
      return !isOutage && !blamed.isEmpty();
    } finally {
      channel.unlock();
    }
  }
}
