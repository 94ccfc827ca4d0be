package sluice.worker.services;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.nifi.serialization.SimpleRecordSchema;
import org.apache.nifi.serialization.record.DataType;
import org.apache.nifi.serialization.record.RecordField;
import org.apache.nifi.serialization.record.SchemaIdentifier;

/**
 * A schema that came from the engine. Code may remove or rename its fields between two records, so it remembers those
 * that the engine's records have.
 */
final class EngineSchema extends SimpleRecordSchema {
  private final Map<String, DataType> typesAsSent = new HashMap<>();
  private List<RecordField> fieldsAsSent;

  /** `text` is null for a nested record. */
  EngineSchema(String text, String identifier, String name, String namespace) {
    super(text, text == null ? null : "avro", SchemaIdentifier.builder().name(identifier).build());
    setSchemaName(name);
    setSchemaNamespace(namespace.isEmpty() ? null : namespace);
  }

  void define(List<RecordField> fields) {
    setFields(fields);
    fieldsAsSent = getFields();
    for (RecordField field : fields) {
      typesAsSent.put(field.getFieldName(), field.getDataType());
    }
  }

  Map<String, DataType> typesAsSent() {
    return typesAsSent;
  }

  boolean isAsSent() {
    return getFields() == fieldsAsSent;
  }
}
