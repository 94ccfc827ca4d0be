package sluice.worker.wire;

import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.nifi.processor.exception.ProcessException;
import sluice.worker.OutageException;

/**
 * One connection to the engine. The engine listens only during the worker's turn, which lasts from a request or a run
 * to its reply or end. A thread that users' code has started may use the channel too, and waits for the next turn.
 *
 * <p>Hold the lock from begin() to the end of the frame or call. Once the engine has closed the channel, whatever needs
 * the engine throws OutageException.
 */
public final class Channel {
  public static final int TRACE = 0;
  public static final int DEBUG = 1;
  public static final int INFO = 2;
  public static final int WARNING = 3;
  public static final int ERROR = 4;

  private static final int BUFFER_BYTES = 64 << 10;

  private final FrameSocket socket;
  private final FrameWriter out = new FrameWriter();
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition changed = lock.newCondition();
  private int threadsAwaitingTurn;
  private volatile boolean hasTurn;
  private volatile boolean isClosed;
  private volatile boolean hasProgressed;
  private volatile long lastSentNanos;
  private volatile int refusals;

  public Channel(SocketChannel connection) throws IOException {
    socket = new FrameSocket(connection);
  }

  public void lock() {
    lock.lock();
  }

  /** Locks the channel at a time when the engine listens. */
  public void lockInTurn() {
    lock.lock();
    if (hasTurn) {
      return;
    }
    threadsAwaitingTurn++;
    while (!hasTurn && !isClosed) {
      changed.awaitUninterruptibly();
    }
    threadsAwaitingTurn--;
    changed.signalAll();
    if (isClosed) {
      lock.unlock();
      throw closed();
    }
  }

  public void unlock() {
    lock.unlock();
  }

  /** The engine's next frame. Call it between turns, or with the lock. */
  public FrameReader receive() {
    try {
      return socket.read();
    } catch (IOException e) {
      throw markClosed();
    }
  }

  /** Needs the lock. */
  public void beginTurn() {
    hasTurn = true;
    hasProgressed = true;
    lastSentNanos = System.nanoTime();
    changed.signalAll();
  }

  /** Gives the lock to each thread that has waited for this turn, before the caller writes the turn's last frame. */
  public void admitWaitingThreads() {
    while (threadsAwaitingTurn > 0) {
      changed.awaitUninterruptibly();
    }
  }

  /** Ends and sends the turn's last frame. */
  public void endTurn() {
    out.end();
    flush();
    hasTurn = false;
  }

  public FrameWriter begin(int type) {
    return out.begin(type);
  }

  /** Ends the frame, which may then stay in the buffer. */
  public void end() {
    out.end();
    if (out.pendingBytes() >= BUFFER_BYTES) {
      flush();
    }
  }

  /** Ends the frame of a call, and returns the answer. Throws a refusal as a ProcessException. */
  public FrameReader call() {
    out.end();
    flush();
    FrameReader answer = receive();
    if (answer.type() == FrameType.REFUSAL) {
      refusals++;
      throw answer.flag() ? new OutageException(answer.text()) : new ProcessException(answer.text());
    }
    return answer;
  }

  /** How many calls the engine has refused. */
  public int refusals() {
    return refusals;
  }

  public void flush() {
    try {
      socket.write(out.take());
      lastSentNanos = System.nanoTime();
    } catch (IOException e) {
      throw markClosed();
    }
  }

  /** Takes the lock itself. Between turns a message waits in the buffer. Returns false if it cannot be passed on. */
  public boolean log(int level, String message) {
    lock.lock();
    try {
      if (isClosed || !hasTurn && out.pendingBytes() >= BUFFER_BYTES) {
        return false;
      }
      out.begin(FrameType.LOG).u8(level).message(message).end();
      if (hasTurn && out.pendingBytes() >= BUFFER_BYTES) {
        flush();
      }
      return true;
    } catch (OutageException e) {
      return false;
    } finally {
      lock.unlock();
    }
  }

  /** Whether the engine waits for the worker, and the worker not for the engine. */
  public boolean isWorking() {
    return hasTurn && !socket.isWaiting();
  }

  /** Restarts the time limit. */
  public void noteProgress() {
    if (!hasProgressed) {
      hasProgressed = true;
    }
  }

  /** Whether there was progress since the last call. */
  public boolean takeProgress() {
    if (!hasProgressed) {
      return false;
    }
    hasProgressed = false;
    return true;
  }

  public long lastSentNanos() {
    return lastSentNanos;
  }

  /** Writes and sends a frame at once, unless another thread keeps the lock or the engine does not listen. */
  public void trySend(long patienceMillis, Runnable frame) {
    try {
      Thread.interrupted();
      if (lock.tryLock(patienceMillis, TimeUnit.MILLISECONDS)) {
        try {
          if (hasTurn) {
            frame.run();
            flush();
          }
        } finally {
          lock.unlock();
        }
      }
    } catch (InterruptedException | OutageException e) {
      return;  // The engine has a time limit of its own.
    }
  }

  public boolean isClosed() {
    return isClosed;
  }

  public void close() throws IOException {
    markClosed();
    socket.close();
  }

  private OutageException markClosed() {
    lock.lock();
    isClosed = true;
    hasTurn = false;
    changed.signalAll();
    lock.unlock();
    return closed();
  }

  private static OutageException closed() {
    return new OutageException("the engine has stopped this component");
  }
}
