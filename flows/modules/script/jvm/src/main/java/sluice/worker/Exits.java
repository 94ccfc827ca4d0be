package sluice.worker;

import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameType;
import sluice.worker.wire.FrameWriter;

/** The ends that the worker sees coming. It tells the engine which inputs are at fault, and halts. */
public final class Exits {
  private static final long PATIENCE_MILLIS = 2000;
  private static final int STATUS = 70;

  /** Given up when memory runs out, so that the message can be made. */
  private static volatile byte[] reserve;

  private Exits() {}

  static void reserveMemory() {
    reserve = new byte[1 << 20];
  }

  /** Call it on the thread that wants to exit. `call` is such as "Runtime.exit(3)". */
  public static void exitRequested(String call) {
    Conversation conversation = Conversation.current();
    String message = "the code called " + call.replace("Runtime.", "System.") + ", which would end the worker";
    if (conversation == null) {
      halt(message);
    } else {
      die(conversation, Failures.withPlace(Thread.currentThread(), codeOf(conversation), message));
    }
  }

  static void outOfMemory(Throwable thrown, Object component) {
    reserve = null;
    Conversation conversation = Conversation.current();
    String message = "the code ran out of memory. Use less, or raise settings.workers.memory";
    try {
      message = Failures.withPlace(thrown, component, message);
    } finally {
      // Any thread may find the heap full. The engine learns whose fault it is by trying each channel alone.
      if (conversation == null || Watchdog.channelCount() > 1) {
        halt(message);
      } else {
        die(conversation, message);
      }
    }
  }

  static void stalled(Conversation conversation) {
    long millis = conversation.timeoutMillis;
    String message = "the code made no progress for " + (millis % 1000 == 0 ? millis / 1000 + " s" : millis + " ms")
        + ". If it needs longer, raise settings.workers.timeout";
    die(conversation, Failures.withPlace(conversation.thread, codeOf(conversation), message));
  }

  /** Blames no input. */
  static void halt(String message) {
    try {
      Output.printDirectly(message);
    } finally {
      Runtime.getRuntime().halt(STATUS);
    }
  }

  private static Object codeOf(Conversation conversation) {
    Instance subject = conversation.subject;
    return subject == null ? null : subject.code();
  }

  private static void die(Conversation conversation, String message) {
    Channel channel = conversation.channel;
    try {
      Output.finishLines();
      channel.trySend(PATIENCE_MILLIS, () -> {
        FrameWriter frame = channel.begin(FrameType.DYING);
        conversation.task().writeSuspects(frame);
        frame.message(message);
        channel.endTurn();
        Runtime.getRuntime().halt(STATUS);
      });
    } finally {
      halt(message);
    }
  }
}
