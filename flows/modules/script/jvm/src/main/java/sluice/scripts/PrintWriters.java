package sluice.scripts;

import java.io.PrintStream;
import java.io.Writer;
import java.util.function.Supplier;

/** What a script prints to. Nothing is buffered, since the worker logs a line for the thread that prints it. */
public final class PrintWriters {
  public static final Writer OUT = to(() -> System.out);
  public static final Writer ERR = to(() -> System.err);

  private PrintWriters() {}

  private static Writer to(Supplier<PrintStream> stream) {
    return new Writer() {
      @Override
      public void write(char[] text, int offset, int length) {
        stream.get().print(new String(text, offset, length));
      }

      @Override
      public void flush() {}

      @Override
      public void close() {}
    };
  }
}
