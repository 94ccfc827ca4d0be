package sluice.scripts.records;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.schema.access.SchemaNotFoundException;
import org.apache.nifi.serialization.MalformedRecordException;
import org.apache.nifi.serialization.RecordReader;
import org.apache.nifi.serialization.RecordSetWriter;
import org.apache.nifi.serialization.WriteResult;
import org.apache.nifi.serialization.record.Record;
import org.apache.nifi.serialization.record.RecordSchema;
import org.openjdk.nashorn.api.scripting.JSObject;
import sluice.worker.services.EngineWriter;
import sluice.worker.services.EngineWriterFactory;

/** Replaces each record by the record, the collection of records or the null that the script gives. */
public final class ScriptedTransformRecord extends ScriptedRecordProcessor {
  private static final Set<Relationship> RELATIONSHIPS = Set.of(SUCCESS, FAILURE);
  /** As in NiFi, a flowfile of these types that has no record left is empty, without `[]` or a header. */
  private static final Set<String> EMPTY_WITHOUT_RECORDS = Set.of("application/json", "text/csv");

  @Override
  public Set<Relationship> getRelationships() {
    return RELATIONSHIPS;
  }

  @Override
  void process(ProcessSession session, FlowFile input, RecordScript script) {
    Transformation work = new Transformation(input, script);
    FlowFile output = session.write(input, work::run);
    session.transfer(session.putAllAttributes(output, work.attributes), SUCCESS);
    session.adjustCounter("Records Transformed", script.count() - work.dropped, false);
    session.adjustCounter("Records Dropped", work.dropped, false);
  }

  private static Collection<?> resultsIn(Object result) {
    if (result instanceof Collection<?> collection) {
      return collection;
    }
    return result instanceof JSObject object && object.isArray() ? object.values() : List.of(result);
  }

  /** That of one flowfile. */
  private final class Transformation {
    private final FlowFile input;
    private final RecordScript script;
    private final Map<String, String> attributes = new HashMap<>();
    private OutputStream out;
    private RecordSetWriter writer;  // null before the first result, which gives the schema
    private long dropped;

    Transformation(FlowFile input, RecordScript script) {
      this.input = input;
      this.script = script;
    }

    void run(InputStream in, OutputStream content) {
      out = content;
      try (RecordReader reader = openReader(input, in)) {
        for (Record record = reader.nextRecord(); record != null; record = reader.nextRecord()) {
          accept(script.evaluate(record));
        }
        ByteArrayOutputStream emptySet = new ByteArrayOutputStream();
        if (writer == null) {
          out = emptySet;
          open(reader.getSchema());
        }
        WriteResult result = writer.finishRecordSet();
        writer.close();
        if (!EMPTY_WITHOUT_RECORDS.contains(String.valueOf(writer.getMimeType()))) {
          emptySet.writeTo(content);
        }
        attributes.putAll(result.getAttributes());
        attributes.put("mime.type", writer.getMimeType());
        attributes.put("record.count", String.valueOf(result.getRecordCount()));
      } catch (IOException | MalformedRecordException | SchemaNotFoundException thrown) {
        throw failure(thrown);
      } finally {
        if (writer instanceof EngineWriter own) {
          own.discard();
        }
      }
    }

    private void accept(Object result) throws IOException, SchemaNotFoundException {
      if (result instanceof Record record) {
        write(record);
      } else if (result == null) {
        dropped++;
      } else {
        for (Object element : resultsIn(result)) {
          if (!(element instanceof Record record)) {
            throw script.wrongResult(result, "a record, a collection of records or null");
          }
          write(record);
        }
      }
    }

    private void write(Record record) throws IOException, SchemaNotFoundException {
      // The engine's writers find the fields that later records gain.
      if (!(writer instanceof EngineWriter)) {
        record.incorporateInactiveFields();
      }
      if (writer == null) {
        open(record.getSchema());
      }
      writer.write(record);
    }

    private void open(RecordSchema schema) throws IOException, SchemaNotFoundException {
      Map<String, String> variables = input.getAttributes();
      writer = writers() instanceof EngineWriterFactory engine ? engine.createWideningWriter(schema, out, variables)
          : writers().createWriter(getLogger(), writers().getSchema(variables, schema), out, variables);
      writer.beginRecordSet();
    }
  }
}
