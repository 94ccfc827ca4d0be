package sluice.scripts.records;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.Map;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.schema.access.SchemaNotFoundException;
import org.apache.nifi.serialization.MalformedRecordException;
import org.apache.nifi.serialization.RecordReader;
import org.apache.nifi.serialization.RecordSetWriter;
import org.apache.nifi.serialization.WriteResult;
import org.apache.nifi.serialization.record.Record;
import org.apache.nifi.serialization.record.RecordSchema;
import sluice.worker.services.EngineWriter;

/** Makes a flowfile for each group of records, and sends the input to `original`. */
public abstract class ScriptedRecordRouter extends ScriptedRecordProcessor {
  /** What groupOf() returns for a record that is not written. */
  static final Object NO_GROUP = new Object();

  private static final int MOST_GROUPS = 10_000;
  /** How much of the records may wait in the writers of all groups together. */
  private static final long MOST_WAITING_BYTES = 8 << 20;

  /** Records with equal results are a group. Null is one too. */
  abstract Object groupOf(Record record, RecordScript script);

  /** Sends on the flowfile of a group, which is number `index` of `count`. */
  abstract void transfer(ProcessSession session, FlowFile output, Object group, int index, int count);

  @Override
  final void process(ProcessSession session, FlowFile input, RecordScript script) {
    // Its order is that of NiFi's fragment.index.
    Map<Object, Output> outputs = new HashMap<>();
    boolean isWritten = false;
    try {
      write(session, input, script, outputs);
      for (Output output : outputs.values()) {
        output.finish(session);
      }
      isWritten = true;
    } catch (IOException | MalformedRecordException | SchemaNotFoundException thrown) {
      throw failure(thrown);
    } finally {
      if (!isWritten) {
        for (Output output : outputs.values()) {
          output.discard(session);
        }
      }
    }
    int index = 0;
    for (Map.Entry<Object, Output> entry : outputs.entrySet()) {
      transfer(session, entry.getValue().flowFile, entry.getKey(), index++, outputs.size());
    }
    session.transfer(input, ORIGINAL);
    session.adjustCounter("Records Processed", script.count(), false);
  }

  private void write(ProcessSession session, FlowFile input, RecordScript script, Map<Object, Output> outputs)
      throws IOException, MalformedRecordException, SchemaNotFoundException {
    try (InputStream in = session.read(input); RecordReader reader = openReader(input, in)) {
      RecordSchema schema = writers().getSchema(input.getAttributes(), reader.getSchema());
      long waitingBytes = 0;
      for (Record record = reader.nextRecord(); record != null; record = reader.nextRecord()) {
        Object group = groupOf(record, script);
        if (group == NO_GROUP) {
          continue;
        }
        Output output = outputs.get(group);
        if (output == null) {
          if (outputs.size() == MOST_GROUPS) {
            throw new ProcessException("the script gives more than " + MOST_GROUPS + " different values");
          }
          output = new Output(session, input);
          outputs.put(group, output);
          output.writer = writers().createWriter(getLogger(), schema, output.stream, output.flowFile);
          output.writer.beginRecordSet();
        }
        waitingBytes += output.write(record);
        if (waitingBytes > MOST_WAITING_BYTES) {
          for (Output each : outputs.values()) {
            each.writer.flush();
          }
          waitingBytes = 0;
        }
      }
    }
  }

  /** The flowfile of one group. */
  private static final class Output {
    private FlowFile flowFile;
    private final OutputStream stream;
    private RecordSetWriter writer;

    Output(ProcessSession session, FlowFile input) {
      flowFile = session.create(input);
      stream = session.write(flowFile);
    }

    /** Returns the record's size, if the writer tells it. */
    long write(Record record) throws IOException {
      long before = encodedBytes();
      writer.write(record);
      return encodedBytes() - before;
    }

    private long encodedBytes() {
      return writer instanceof EngineWriter own ? own.encodedBytes() : 0;
    }

    void finish(ProcessSession session) throws IOException {
      WriteResult result = writer.finishRecordSet();
      Map<String, String> attributes = new HashMap<>(result.getAttributes());
      attributes.put("mime.type", writer.getMimeType());
      attributes.put("record.count", String.valueOf(result.getRecordCount()));
      writer.close();
      stream.close();
      flowFile = session.putAllAttributes(flowFile, attributes);
    }

    void discard(ProcessSession session) {
      if (writer instanceof EngineWriter own) {
        own.discard();
      }
      try {
        stream.close();
      } catch (IOException thrown) {
        throw failure(thrown);
      }
      session.remove(flowFile);
    }
  }
}
