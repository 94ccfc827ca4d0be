package sluice.worker;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Path;
import sluice.worker.wire.Channel;

/** The JVM worker, as docs/internals/worker-protocol.md describes it. Its one argument is the path of its socket. */
public final class Main {
  private static final int BACKLOG = 1024;
  /** Interpreters take several Java frames for each call of a script. */
  private static final long STACK_BYTES = 8 << 20;

  private static volatile Path directory;

  private Main() {}

  /** The socket's. The engine removes it with all that it holds, however the worker ends. */
  public static Path directory() {
    return directory;
  }

  public static void main(String[] arguments) throws IOException {
    Path socket = Path.of(arguments[0]).toAbsolutePath();
    InputStream lifeline = System.in;
    PrintStream engine = System.out;
    listen(socket);
    engine.println("ready");
    try {
      // The standard input ends when the engine does, even if that is killed.
      lifeline.transferTo(OutputStream.nullOutputStream());
    } finally {
      end(socket, 0);
    }
  }

  static void listen(Path socket) throws IOException {
    directory = socket.getParent();
    ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    listener.bind(UnixDomainSocketAddress.of(socket), BACKLOG);
    System.setIn(InputStream.nullInputStream());
    Output.capture();
    Watchdog.start();
    new Thread(() -> accept(listener), "listener").start();
  }

  /** Runs no shutdown hooks, since one of users' code might never return. */
  static void end(Path socket, int status) {
    try {
      socket.toFile().delete();
      socket.getParent().toFile().delete();
    } finally {
      Runtime.getRuntime().halt(status);
    }
  }

  private static void accept(ServerSocketChannel listener) {
    try {
      for (long count = 1;; count++) {
        new Thread(null, new Conversation(new Channel(listener.accept())), "channel-" + count, STACK_BYTES).start();
      }
    } catch (IOException | OutOfMemoryError e) {
      Exits.halt("the JVM worker cannot take a connection: " + e);
    }
  }
}
