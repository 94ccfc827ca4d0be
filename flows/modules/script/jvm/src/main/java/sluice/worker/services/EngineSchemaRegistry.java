package sluice.worker.services;

import java.util.Map;
import java.util.Set;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.schema.access.SchemaField;
import org.apache.nifi.schema.access.SchemaNotFoundException;
import org.apache.nifi.schemaregistry.services.SchemaRegistry;
import org.apache.nifi.serialization.record.RecordSchema;
import org.apache.nifi.serialization.record.SchemaIdentifier;
import sluice.worker.Component;

/** One of the engine's schema registries. It finds the latest schema of a name. */
public final class EngineSchemaRegistry extends EngineService implements SchemaRegistry {
  EngineSchemaRegistry(Component service) {
    super(service);
  }

  @Override
  public RecordSchema retrieveSchema(SchemaIdentifier identifier) throws SchemaNotFoundException {
    if (identifier.getName().isEmpty() || identifier.getVersion().isPresent()) {
      throw new SchemaNotFoundException("Java code can ask " + this + " only by name, and for no version");
    }
    try {
      Map<String, Object> answer = send(request("find_schema", "name", identifier.getName().get()), null).json();
      return SchemaParser.parse((String) answer.get("schema"), identifier.getName().get());
    } catch (ProcessException refusal) {
      throw new SchemaNotFoundException(reason(refusal));
    }
  }

  @Override
  public Set<SchemaField> getSuppliedSchemaFields() {
    return Set.of(SchemaField.SCHEMA_NAME, SchemaField.SCHEMA_TEXT, SchemaField.SCHEMA_TEXT_FORMAT);
  }
}
