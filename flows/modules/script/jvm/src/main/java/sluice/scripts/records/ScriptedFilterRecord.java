package sluice.scripts.records;

import java.util.Set;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.serialization.record.Record;

/** Keeps the records for which the script gives true. */
public final class ScriptedFilterRecord extends ScriptedRecordRouter {
  private static final Set<Relationship> RELATIONSHIPS = Set.of(SUCCESS, ORIGINAL, FAILURE);

  @Override
  public Set<Relationship> getRelationships() {
    return RELATIONSHIPS;
  }

  @Override
  Object groupOf(Record record, RecordScript script) {
    return script.test(record) ? SUCCESS : NO_GROUP;
  }

  @Override
  void transfer(ProcessSession session, FlowFile output, Object group, int index, int count) {
    session.transfer(output, SUCCESS);
  }
}
