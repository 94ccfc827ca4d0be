package sluice.worker;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import sluice.worker.wire.Channel;

/** Sends what code prints, and what libraries log through SLF4J or java.util.logging, to the log of its processor. */
public final class Output {
  private static final PrintStream DIRECT = System.err;
  private static final Lines OUT = new Lines(Channel.INFO);
  private static final Lines ERR = new Lines(Channel.WARNING);
  /** Runtime.exit() logs to this first, on the thread that calls it. A logger that nothing refers to is forgotten. */
  private static final Logger EXITS = Logger.getLogger("java.lang.Runtime");

  private Output() {}

  /** Without a channel that can take it, the message goes to the worker's standard error. */
  public static void log(Conversation conversation, int level, String message) {
    if ((conversation == null || !conversation.channel.log(level, message)) && level >= Channel.INFO) {
      printDirectly(message);
    }
  }

  /** Logs what this thread has printed after its last line break. */
  public static void finishLines() {
    OUT.finishLine();
    ERR.finishLine();
  }

  static void printDirectly(String message) {
    DIRECT.println(message);
  }

  static void capture() {
    System.setOut(new PrintStream(OUT, false, StandardCharsets.UTF_8));
    System.setErr(new PrintStream(ERR, false, StandardCharsets.UTF_8));
    Logger root = Logger.getLogger("");
    for (Handler handler : root.getHandlers()) {
      root.removeHandler(handler);
    }
    root.addHandler(new Forwarder());
    EXITS.setLevel(Level.FINE);
  }

  private static final class Forwarder extends Handler {
    @Override
    public void publish(LogRecord record) {
      Throwable thrown = record.getThrown();
      if (EXITS.getName().equals(record.getLoggerName()) && thrown != null) {
        Exits.exitRequested(thrown.getMessage());
      }
      int value = record.getLevel().intValue();
      int level = value >= Level.SEVERE.intValue() ? Channel.ERROR : value >= Level.WARNING.intValue() ? Channel.WARNING
          : value >= Level.INFO.intValue() ? Channel.INFO : Channel.DEBUG;
      log(Conversation.current(), level,
          new SimpleFormatter().formatMessage(record) + (thrown == null ? "" : ": " + Failures.describe(thrown)));
    }

    @Override
    public void flush() {}

    @Override
    public void close() {}
  }

  /** Gathers each thread's bytes into lines. */
  private static final class Lines extends OutputStream {
    private static final int MAX_LINE_BYTES = 1 << 16;

    private final ThreadLocal<ByteArrayOutputStream> unfinished = ThreadLocal.withInitial(ByteArrayOutputStream::new);
    private final int level;

    Lines(int level) {
      this.level = level;
    }

    @Override
    public void write(int value) {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
      ByteArrayOutputStream line = unfinished.get();
      for (int i = offset; i < offset + length; i++) {
        if (bytes[i] != '\n') {
          line.write(bytes[i]);
        }
        if (bytes[i] == '\n' || line.size() > MAX_LINE_BYTES) {
          finishLine();
        }
      }
    }

    void finishLine() {
      ByteArrayOutputStream line = unfinished.get();
      if (line.size() > 0) {
        String text = line.toString(StandardCharsets.UTF_8).stripTrailing();
        line.reset();
        log(Conversation.current(), level, text);
      }
    }
  }
}
