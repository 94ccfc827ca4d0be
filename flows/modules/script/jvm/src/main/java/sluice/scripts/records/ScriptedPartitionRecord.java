package sluice.scripts.records;

import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.serialization.record.Record;

/** Groups records by the value that the script gives. */
public final class ScriptedPartitionRecord extends ScriptedRecordRouter {
  private static final Set<Relationship> RELATIONSHIPS = Set.of(SUCCESS, ORIGINAL, FAILURE);

  @Override
  public Set<Relationship> getRelationships() {
    return RELATIONSHIPS;
  }

  @Override
  Object groupOf(Record record, RecordScript script) {
    Object result = script.evaluate(record);
    return result instanceof Object[] array ? Arrays.asList(array) : result;
  }

  @Override
  void transfer(ProcessSession session, FlowFile output, Object group, int index, int count) {
    Map<String, String> attributes = Map.of("partition", group == null ? "<null partition>" : group.toString(),
        "fragment.index", String.valueOf(index), "fragment.count", String.valueOf(count));
    session.transfer(session.putAllAttributes(output, attributes), SUCCESS);
  }
}
