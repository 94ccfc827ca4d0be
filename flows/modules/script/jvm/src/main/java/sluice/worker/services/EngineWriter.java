package sluice.worker.services;

import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.Map;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.serialization.RecordSetWriter;
import org.apache.nifi.serialization.WriteResult;
import org.apache.nifi.serialization.record.RawRecordWriter;
import org.apache.nifi.serialization.record.Record;
import org.apache.nifi.serialization.record.RecordSchema;
import org.apache.nifi.serialization.record.RecordSet;
import sluice.worker.Json;
import sluice.worker.Message;
import sluice.worker.session.ServiceCall;

/**
 * Sends records to one of the engine's writers a block at a time, and writes the bytes that come back to a stream. So
 * the error about a record may come from a later call. Records outside a record set get no enclosing array.
 */
public final class EngineWriter implements RecordSetWriter, RawRecordWriter {
  private final EngineService service;
  private final RecordSchema schema;
  private final boolean widens;
  private final OutputStream out;
  private final Map<String, String> flowFileAttributes;
  private final Map<String, Object> opening;
  private final BlockBuilder block;

  private Object id;  // null while no writer is open in the engine
  private String mimeType;
  private Map<String, String> attributes = Map.of();
  private ProcessException failure;  // it has lost records, so no later block may seem to succeed
  private boolean isInSet;
  private int count;

  EngineWriter(EngineService service, RecordSchema schema, boolean widens, OutputStream out,
      Map<String, String> flowFileAttributes) {
    this.service = service;
    this.schema = schema;
    this.widens = widens;
    this.out = out;
    this.flowFileAttributes = flowFileAttributes;
    this.opening = service.request("open_writer", widens ? "widens" : "given", true, "coerces", true);
    this.block = new BlockBuilder(schema);
  }

  @Override
  public void beginRecordSet() throws IOException {
    if (isInSet) {
      throw new IllegalStateException("a record set has already begun");
    }
    if (id != null) {
      finish();
    }
    isInSet = true;
  }

  @Override
  public WriteResult write(Record record) throws IOException {
    return add(record, widens);
  }

  /** Only if the first record comes this way do any keep the fields that the schema lacks. */
  @Override
  public WriteResult writeRawRecord(Record record) throws IOException {
    if (count == 0) {
      opening.put("raw", true);
      opening.remove("coerces");
    }
    return add(record, true);
  }

  private WriteResult add(Record record, boolean takesAllFields) throws IOException {
    if (id == null && !isInSet) {
      open();
    }
    block.add(record, takesAllFields);
    if (block.isFull()) {
      sendBlock("write");
    }
    return WriteResult.of(++count, attributes);
  }

  @Override
  public WriteResult write(RecordSet records) throws IOException {
    beginRecordSet();
    for (Record record = records.next(); record != null; record = records.next()) {
      write(record);
    }
    return finishRecordSet();
  }

  @Override
  public WriteResult finishRecordSet() throws IOException {
    if (!isInSet) {
      throw new IllegalStateException("no record set has begun");
    }
    finish();
    return WriteResult.of(count, attributes);
  }

  @Override
  public String getMimeType() {
    if (mimeType == null) {
      try {
        open();
      } catch (IOException refusal) {
        throw new ProcessException(refusal.getMessage());
      }
      closeInEngine();
    }
    return mimeType;
  }

  /** How many bytes the records so far have taken in blocks. */
  public long encodedBytes() {
    return block.totalBytes();
  }

  /** Afterwards it holds no memory for records. */
  @Override
  public void flush() throws IOException {
    if (!block.isEmpty()) {
      sendBlock("write");
    }
    block.release();
    out.flush();
  }

  /** Drops what it has not written yet, so that close() only closes the stream. */
  public void discard() {
    block.release();
    isInSet = false;
    closeInEngine();
  }

  private void closeInEngine() {
    if (id != null) {
      Object open = id;
      id = null;
      EngineService.send(service.request("close", "writer", open), null);
    }
  }

  @Override
  public void close() throws IOException {
    try (out) {
      if (isInSet || id != null) {
        finish();
      }
    }
  }

  private void open() throws IOException {
    if (schema != null) {
      opening.computeIfAbsent("schema", key -> SchemaPrinter.print(schema));
    }
    opening.put("single", !isInSet);
    try {
      Map<String, Object> answer = EngineService.send(opening, flowFileAttributes).json();
      id = answer.get("writer");
      mimeType = (String) answer.get("mime_type");
      readAttributes(answer);
    } catch (ProcessException refusal) {
      throw new IOException(EngineService.reason(refusal));
    }
  }

  private void finish() throws IOException {
    Map<String, Object> answer;
    do {
      answer = sendBlock("finish");
    } while (answer.containsKey("more"));
    id = null;
    isInSet = false;
    block.release();
    readAttributes(answer);
  }

  /** NiFi's writers leave these two to their callers. */
  private void readAttributes(Map<String, Object> answer) {
    attributes = new HashMap<>();
    Json.object(answer.get("attributes")).forEach((name, value) -> attributes.put(name, (String) value));
    attributes.remove("record.count");
    attributes.remove("mime.type");
  }

  private Map<String, Object> sendBlock(String method) throws IOException {
    if (id == null) {
      open();
    }
    Message answer;
    try {
      int length = block.end();
      if (failure != null) {
        throw failure;
      }
      answer = ServiceCall.send(service.request(method, "writer", id), null, block.bytes(), length);
    } catch (ProcessException refusal) {
      failure = refusal;
      throw new IOException(EngineService.reason(refusal));
    }
    out.write(answer.payload());
    return answer.json();
  }
}
