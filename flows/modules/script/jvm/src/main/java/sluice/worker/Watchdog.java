package sluice.worker;

import java.lang.management.ManagementFactory;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameType;

/**
 * A thread that ends the worker when code makes no progress for its time limit. It also sends what a long trigger has
 * buffered, and tells the engine that the worker is alive.
 */
final class Watchdog {
  private static final long TICK_MILLIS = 100;
  private static final long MAX_SILENCE_MILLIS = 1000;
  /** A language takes seconds to start. So loading classes counts as progress, for this long beyond the time limit. */
  private static final long MAX_LOADING_MILLIS = 60_000;
  private static final Map<Conversation, Watchdog> WATCHED = new ConcurrentHashMap<>();

  private final Conversation conversation;
  /** These count ticks, so a pause of the whole process adds nothing. */
  private long stalledMillis;
  private long millisSinceLoading;
  private long loadedClasses;

  private Watchdog(Conversation conversation) {
    this.conversation = conversation;
  }

  static void start() {
    Exits.reserveMemory();
    new Thread(Watchdog::run, "watchdog").start();
  }

  static void watch(Conversation conversation) {
    WATCHED.put(conversation, new Watchdog(conversation));
  }

  static void forget(Conversation conversation) {
    WATCHED.remove(conversation);
  }

  static int channelCount() {
    return WATCHED.size();
  }

  private static void run() {
    while (true) {
      try {
        LockSupport.parkNanos(TICK_MILLIS * 1_000_000);
        for (Watchdog each : WATCHED.values()) {
          each.tick();
        }
      } catch (OutOfMemoryError e) {
        continue;  // The thread that fills the heap will find that out too.
      }
    }
  }

  private void tick() {
    Channel channel = conversation.channel;
    if (channel.takeProgress()) {
      stalledMillis = 0;
      millisSinceLoading = 0;
    }
    if (!channel.isWorking()) {
      return;
    }
    long limit = conversation.timeoutMillis;
    stalledMillis += TICK_MILLIS;
    millisSinceLoading += TICK_MILLIS;
    if (stalledMillis > limit / 2 && hasLoadedClasses()) {
      millisSinceLoading = 0;
    }
    if (stalledMillis > limit && millisSinceLoading > Math.min(limit / 2, 2000)
        || stalledMillis > limit + MAX_LOADING_MILLIS) {
      Exits.stalled(conversation);
    }
    if ((System.nanoTime() - channel.lastSentNanos()) / 1_000_000 > Math.min(limit / 4, MAX_SILENCE_MILLIS)) {
      channel.trySend(0, () -> {
        channel.begin(FrameType.LOG).u8(Channel.TRACE).text("the code is still at work");
        channel.end();
      });
    }
  }

  private boolean hasLoadedClasses() {
    long before = loadedClasses;
    loadedClasses = ManagementFactory.getClassLoadingMXBean().getTotalLoadedClassCount();
    return loadedClasses != before;
  }
}
