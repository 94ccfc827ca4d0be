package sluice.worker;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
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
    directory = socket.getParent();
    ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    listener.bind(UnixDomainSocketAddress.of(socket), BACKLOG);
    InputStream lifeline = System.in;
    System.setIn(InputStream.nullInputStream());
    new Thread(() -> endWith(lifeline, socket), "lifetime").start();
    System.out.println("ready");
    Output.capture();
    Watchdog.start();
    for (long count = 1;; count++) {
      new Thread(null, new Conversation(new Channel(listener.accept())), "channel-" + count, STACK_BYTES).start();
    }
  }

  /** The standard input ends when the engine does, even if that is killed. */
  private static void endWith(InputStream lifeline, Path socket) {
    try {
      lifeline.transferTo(OutputStream.nullOutputStream());
    } catch (IOException e) {
      Output.printDirectly("the standard input cannot be read: " + e);
    } finally {
      socket.toFile().delete();
      socket.getParent().toFile().delete();
      Runtime.getRuntime().halt(0);
    }
  }
}
