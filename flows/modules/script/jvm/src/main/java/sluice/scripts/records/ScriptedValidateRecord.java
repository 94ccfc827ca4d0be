package sluice.scripts.records;

import java.util.Set;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.serialization.record.Record;

/** Separates the records for which the script gives true from the others. */
public final class ScriptedValidateRecord extends ScriptedRecordRouter {
  private static final Relationship VALID = relationship("valid");
  private static final Relationship INVALID = relationship("invalid");
  private static final Set<Relationship> RELATIONSHIPS = Set.of(VALID, INVALID, ORIGINAL, FAILURE);

  @Override
  public Set<Relationship> getRelationships() {
    return RELATIONSHIPS;
  }

  @Override
  Object groupOf(Record record, RecordScript script) {
    return script.test(record) ? VALID : INVALID;
  }

  @Override
  void transfer(ProcessSession session, FlowFile output, Object group, int index, int count) {
    session.transfer(output, (Relationship) group);
  }
}
