package sluice.worker.wire;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;

/**
 * A connection that carries frames. It waits in a selector, because a blocking SocketChannel would be closed if users'
 * code interrupted the thread. Not thread-safe, except for isWaiting().
 */
final class FrameSocket implements Closeable {
  /** The JDK copies through a direct buffer of the size that it is given. */
  private static final int MAX_TRANSFER_BYTES = 256 << 10;

  private final SocketChannel socket;
  private final Selector selector;
  private final SelectionKey key;
  private final ByteBuffer received = ByteBuffer.allocate(8192).order(ByteOrder.LITTLE_ENDIAN).flip();
  private volatile boolean isWaiting;

  FrameSocket(SocketChannel socket) throws IOException {
    this.socket = socket;
    selector = Selector.open();
    key = socket.configureBlocking(false).register(selector, 0);
  }

  boolean isWaiting() {
    return isWaiting;
  }

  FrameReader read() throws IOException {
    while (received.remaining() < Integer.BYTES) {
      await(SelectionKey.OP_READ);
      readSome(received.compact());
      received.flip();
    }
    byte[] frame = new byte[received.getInt()];
    int filled = Math.min(frame.length, received.remaining());
    received.get(frame, 0, filled);
    while (filled < frame.length) {
      int count = readSome(ByteBuffer.wrap(frame, filled, Math.min(frame.length - filled, MAX_TRANSFER_BYTES)));
      if (count == 0) {
        await(SelectionKey.OP_READ);
      }
      filled += count;
    }
    return new FrameReader(frame);
  }

  void write(ByteBuffer frames) throws IOException {
    int end = frames.limit();
    while (frames.position() < end) {
      if (socket.write(frames.limit(Math.min(end, frames.position() + MAX_TRANSFER_BYTES))) == 0) {
        await(SelectionKey.OP_WRITE);
      }
    }
  }

  @Override
  public void close() throws IOException {
    selector.close();
    socket.close();
  }

  private int readSome(ByteBuffer buffer) throws IOException {
    int count = socket.read(buffer);
    if (count < 0) {
      throw new EOFException();
    }
    return count;
  }

  private void await(int operation) throws IOException {
    boolean wasInterrupted = Thread.interrupted();
    isWaiting = true;
    try {
      key.interestOps(operation);
      selector.select();
      selector.selectedKeys().clear();
    } finally {
      isWaiting = false;
      if (wasInterrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
