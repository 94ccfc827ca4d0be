package sluice.worker.session;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Objects;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameReader;
import sluice.worker.wire.FrameType;

/** Reads content of any size, of which it holds at most 1 MiB. Closing it does nothing, as in NiFi's callbacks. */
class ContentReader extends InputStream {
  private static final int FIRST_REQUEST_BYTES = 64 << 10;

  final Task task;
  private final Content content;
  private final Content[] pieces;
  private int pieceIndex;
  /** The position in the content at which the window ends. */
  private long windowEnd;
  private byte[] window;
  private int next;
  private int limit;
  private int requestBytes = FIRST_REQUEST_BYTES;
  private long mark;
  private boolean hasEnded;

  ContentReader(Task task, Content content) {
    this.task = task;
    this.content = content;
    pieces = content.pieces();
  }

  @Override
  public int read() throws IOException {
    return next < limit || fill() ? window[next++] & 0xff : -1;
  }

  /** Fills the array if the content has enough, since many scripts count on that. */
  @Override
  public int read(byte[] bytes, int offset, int length) throws IOException {
    Objects.checkFromIndexSize(offset, length, bytes.length);
    int done = 0;
    while (done < length && (next < limit || fill())) {
      int count = Math.min(length - done, limit - next);
      System.arraycopy(window, next, bytes, offset + done, count);
      next += count;
      done += count;
    }
    return done == 0 && length > 0 ? -1 : done;
  }

  @Override
  public byte[] readAllBytes() throws IOException {
    byte[] bytes = new byte[available()];
    read(bytes, 0, bytes.length);
    return bytes;
  }

  @Override
  public long transferTo(OutputStream out) throws IOException {
    long start = position();
    while (next < limit || fill()) {
      int from = next;
      next = limit;
      out.write(window, from, limit - from);
    }
    return position() - start;
  }

  @Override
  public long skip(long count) {
    long skipped = Math.clamp(count, 0, content.size - position());
    if (skipped <= limit - next) {
      next += (int) skipped;
    } else {
      seek(position() + skipped);
    }
    return skipped;
  }

  @Override
  public int available() {
    return (int) Math.min(content.size - position(), Integer.MAX_VALUE);
  }

  @Override
  public boolean markSupported() {
    return true;
  }

  @Override
  public void mark(int readLimit) {
    mark = position();
  }

  @Override
  public void reset() {
    seek(mark);
  }

  /** What has not been read yet. It then counts as read. */
  final Content takeRest() {
    Content rest = content.slice(position(), content.size - position());
    seek(content.size);
    return rest;
  }

  /** Further reads fail. */
  final void end() {
    hasEnded = true;
    seek(position());
  }

  private long position() {
    return windowEnd - (limit - next);
  }

  private void seek(long position) {
    if (position < windowEnd) {
      pieceIndex = 0;
    }
    windowEnd = position;
    window = null;
    next = 0;
    limit = 0;
    requestBytes = FIRST_REQUEST_BYTES;
  }

  private boolean fill() throws IOException {
    if (windowEnd == content.size) {
      return false;
    }
    if (hasEnded) {
      throw new IOException("the flowfile's stream is closed");
    }
    while (pieces[pieceIndex].size <= windowEnd) {
      pieceIndex++;
    }
    Content piece = pieces[pieceIndex];
    long left = piece.size - windowEnd;
    long offset = piece.offset + piece.length - left;
    byte[] array = piece.source.array;
    if (array != null) {
      show(array, piece.source.arrayOffset + (int) offset, (int) left);
    } else {
      request(piece.source.id, offset, (int) Math.min(left, requestBytes));
    }
    return true;
  }

  private void request(long id, long offset, int length) {
    Channel channel = task.channel;
    channel.lockInTurn();
    try {
      channel.begin(FrameType.READ).u64(id).u64(offset).u32(length);
      FrameReader answer = channel.call();
      int count = answer.u32();
      show(answer.array(), answer.skip(count), count);
    } finally {
      channel.unlock();
    }
    channel.noteProgress();
    requestBytes = Math.min(2 * requestBytes, Chunks.MAX_BYTES);
  }

  private void show(byte[] array, int offset, int length) {
    window = array;
    next = offset;
    limit = offset + length;
    windowEnd += length;
  }
}
