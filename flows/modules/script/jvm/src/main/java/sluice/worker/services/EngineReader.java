package sluice.worker.services;

import java.io.IOException;
import java.io.InputStream;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.serialization.MalformedRecordException;
import org.apache.nifi.serialization.RecordReader;
import org.apache.nifi.serialization.record.Record;
import org.apache.nifi.serialization.record.RecordSchema;
import sluice.worker.Message;

/** The records of one content, which the engine reads and sends a block at a time. */
public final class EngineReader implements RecordReader {
  private final EngineService service;
  private final InputStream in;
  private final Object id;
  private final EngineSchema schema;
  private BlockDecoder block;  // null at the end
  private boolean isOpenInEngine;
  private boolean hasBegun;

  EngineReader(EngineService service, InputStream in, Message answer) throws IOException {
    this.service = service;
    this.in = in;
    this.id = answer.json().get("reader");
    this.schema = SchemaParser.parse((String) answer.json().get("schema"));
    accept(answer);
  }

  /** The first call decides for all records whether they are converted to the schema, and then lose other fields. */
  @Override
  public Record nextRecord(boolean coerceTypes, boolean dropUnknownFields)
      throws IOException, MalformedRecordException {
    if (!hasBegun && !coerceTypes) {
      fetch("read_raw");
    }
    hasBegun = true;
    while (block != null) {
      Record record = block.next(schema);
      if (record != null) {
        return record;
      }
      block = null;
      if (isOpenInEngine) {
        fetch("next");
      }
    }
    return null;
  }

  private void fetch(String method) throws IOException, MalformedRecordException {
    isOpenInEngine = false;
    try {
      accept(EngineService.send(service.request(method, "reader", id), null));
    } catch (ProcessException refusal) {
      throw new MalformedRecordException(EngineService.reason(refusal));
    }
  }

  private void accept(Message answer) throws IOException {
    block = new BlockDecoder(answer);
    isOpenInEngine = answer.json().containsKey("more");
  }

  @Override
  public RecordSchema getSchema() {
    return schema;
  }

  @Override
  public void close() throws IOException {
    block = null;
    if (isOpenInEngine) {
      isOpenInEngine = false;
      EngineService.send(service.request("close", "reader", id), null);
    }
    in.close();
  }
}
