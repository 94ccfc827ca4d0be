package sluice.scripts.records;

import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.logging.ComponentLog;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.serialization.record.Record;
import sluice.scripts.Interpreter;
import sluice.scripts.ScriptFailure;
import sluice.worker.Failures;

/** A script as it runs for the records of one flowfile. */
final class RecordScript implements AutoCloseable {
  private static final int MOST_QUOTED_CHARACTERS = 100;

  private final Interpreter interpreter;
  private final boolean isJython;
  private long count;

  RecordScript(Interpreter interpreter, boolean isJython, FlowFile flowFile, ComponentLog log) {
    this.interpreter = interpreter;
    this.isJython = isJython;
    interpreter.put("attributes", flowFile.getAttributes());
    interpreter.put("log", log);
  }

  Object evaluate(Record record) {
    interpreter.put("record", record);
    interpreter.put("recordIndex", count++);
    if (isJython) {
      // A run that sets no result would otherwise repeat that of the record before.
      interpreter.put("_", null);
    }
    try {
      return interpreter.run();
    } catch (ScriptFailure failure) {
      String message = "the script failed on record " + count + ": " + failure.getMessage();
      throw Failures.isOutage(failure) ? failure : new ScriptFailure(failure.line(), message, null);
    }
  }

  boolean test(Record record) {
    Object result = evaluate(record);
    if (result instanceof Boolean truth) {
      return truth;
    }
    throw wrongResult(result, "true or false");
  }

  /** To throw if the script has given something else than `wanted` for the last record. */
  ProcessException wrongResult(Object result, String wanted) {
    String text = String.valueOf(result);
    text = text.length() > MOST_QUOTED_CHARACTERS ? text.substring(0, MOST_QUOTED_CHARACTERS) + "..." : text;
    String given = result == null ? text : "the " + result.getClass().getSimpleName() + " " + text;
    return new ProcessException("the script must give " + wanted + ", but gave " + given + " for record " + count);
  }

  /** How many records it has been run for. */
  long count() {
    return count;
  }

  /** The interpreter lasts, and must not keep the last block of records alive. */
  @Override
  public void close() {
    interpreter.put("record", null);
  }
}
