package sluice.worker;

import org.apache.nifi.processor.exception.ProcessException;

/** A failure for which no input is to blame. If it is among the causes of what a trigger throws, its inputs wait. */
public final class OutageException extends ProcessException {
  private static final long serialVersionUID = 1;

  public OutageException(String message) {
    super(message);
  }

  public OutageException(String message, Throwable cause) {
    super(message, cause);
  }
}
