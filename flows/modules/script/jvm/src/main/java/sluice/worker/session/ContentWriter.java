package sluice.worker.session;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Objects;

/** Writes content of any size, of which it holds at most one chunk. Closing it does nothing, as in NiFi's callbacks. */
class ContentWriter extends OutputStream {
  private static final byte[] NO_BYTES = {};
  private static final int MIN_BUFFER_BYTES = 64;

  private final Chunks chunks;
  private Content before;
  private byte[] buffer = NO_BYTES;
  private int count;
  /** Whether a snapshot refers to the buffer, whose bytes must then stay as they are. */
  private boolean isShared;
  private boolean isPaused;

  /** Appends to `start`. */
  ContentWriter(Chunks chunks, Content start) {
    this.chunks = chunks;
    before = start;
  }

  @Override
  public void write(int value) throws IOException {
    if (isPaused || count == buffer.length) {
      makeRoom(1);
    }
    buffer[count++] = (byte) value;
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    for (int done = 0; done < length;) {
      if (isPaused || count == buffer.length) {
        makeRoom(length - done);
      }
      int part = Math.min(length - done, buffer.length - count);
      System.arraycopy(bytes, offset + done, buffer, count, part);
      count += part;
      done += part;
    }
  }

  /** All that has been written. Writes fail from now until resume(). */
  final Content pause() {
    isPaused = true;
    isShared = true;
    return before.plus(new Source(0, buffer), 0, count);
  }

  final void resume() {
    isPaused = false;
  }

  /** The size at which the buffer is stored. */
  int chunkBytes() {
    return Chunks.MAX_BYTES;
  }

  private void makeRoom(int wanted) throws IOException {
    if (isPaused) {
      throw new IOException("the flowfile's stream is closed");
    }
    int limit = chunkBytes();
    if (count < limit) {
      long size = Math.max((long) count + wanted, Math.max(2 * count, MIN_BUFFER_BYTES));
      buffer = Arrays.copyOf(buffer, (int) Math.min(size, limit));
    } else {
      before = before.plus(chunks.store(buffer, 0, count), 0, count);
      count = 0;
      if (isShared || buffer.length > limit) {
        buffer = new byte[limit];
      }
    }
    isShared = false;
  }
}
