package sluice.scripts;

import org.apache.nifi.processor.exception.ProcessException;

/** A script does not compile, or has thrown. The message does not name the line. */
public final class ScriptFailure extends ProcessException {
  private static final long serialVersionUID = 1;

  private final int line;

  public ScriptFailure(int line, String message, Throwable cause) {
    super(message, cause);
    this.line = Math.max(line, 0);
  }

  /** From 1, or 0 if it is not known. */
  public int line() {
    return line;
  }

  /** Such as "line 3: KeyError: 'id'". */
  public String messageWithLine() {
    return line == 0 ? getMessage() : "line " + line + ": " + getMessage();
  }

  @Override
  public String toString() {
    return getMessage();
  }
}
