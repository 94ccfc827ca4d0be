package sluice.worker.services;

import java.io.OutputStream;
import java.util.Map;
import org.apache.nifi.logging.ComponentLog;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.schema.access.SchemaNotFoundException;
import org.apache.nifi.serialization.RecordSetWriterFactory;
import org.apache.nifi.serialization.record.RecordSchema;
import sluice.worker.Component;

/** One of the engine's record writers. */
public final class EngineWriterFactory extends EngineService implements RecordSetWriterFactory {
  EngineWriterFactory(Component service) {
    super(service);
  }

  @Override
  public RecordSchema getSchema(Map<String, String> attributes, RecordSchema readSchema)
      throws SchemaNotFoundException {
    Object own;
    try {
      own = send(request("writer_schema"), attributes).json().get("schema");
    } catch (ProcessException refusal) {
      throw new SchemaNotFoundException(reason(refusal));
    }
    if (own == null && readSchema == null) {
      throw new SchemaNotFoundException(this + " takes the schema of its records, and was given none");
    }
    return own == null ? readSchema : SchemaParser.parse((String) own);
  }

  /** With a null schema, the records give it. */
  @Override
  public EngineWriter createWriter(ComponentLog log, RecordSchema schema, OutputStream out,
      Map<String, String> attributes) {
    return new EngineWriter(this, schema, schema == null, out, attributes);
  }

  /**
   * A writer whose schema starts as the given one and grows to hold every record, unless the service has a schema of
   * its own. It may write nothing before its record set is finished.
   */
  public EngineWriter createWideningWriter(RecordSchema schema, OutputStream out, Map<String, String> attributes) {
    return new EngineWriter(this, schema, true, out, attributes);
  }
}
