package sluice.worker.session;

import java.util.List;
import java.util.Map;
import org.apache.nifi.flowfile.FlowFile;
import sluice.worker.wire.Channel;
import sluice.worker.wire.FrameType;
import sluice.worker.wire.FrameWriter;

/** Has the engine evaluate expressions against a flowfile, further variables and state. Each of those may be null. */
public record EvaluateCall(Task task, FlowFile flowFile, Map<String, String> variables, Map<String, String> state) {
  /** The value of a property of the channel's own component. It may have come with the input, which saves the call. */
  public String property(String name) {
    if (isEmpty(variables) && isEmpty(state) && flowFile instanceof FlowFileVersion version && isAsOffered(version)) {
      task.channel.lock();
      try {
        task.evaluated.add(name);
        Map<String, String> values = version.record.input.values;
        String value = values == null ? null : values.remove(name);
        if (value != null) {
          return value;
        }
      } finally {
        task.channel.unlock();
      }
    }
    return call(false, name);
  }

  public String text(String expression) {
    return call(true, expression);
  }

  private boolean isAsOffered(FlowFileVersion version) {
    Input input = version.record.input;
    return version.record.task == task && input != null && version.changes.isEmpty() && version.getSize() == input.size;
  }

  private String call(boolean isText, String subject) {
    if (flowFile != null) {
      flowFile.getAttribute(FlowFileVersion.UUID);  // Reserves that of a new flowfile, before this call's frame begins.
    }
    Channel channel = task.channel;
    channel.lockInTurn();
    try {
      FrameWriter frame = channel.begin(FrameType.EVALUATE).flag(isText).text(subject).flag(flowFile != null);
      if (flowFile != null) {
        writeFlowFile(frame);
      }
      frame.map(variables == null ? Map.of() : variables).map(state == null ? Map.of() : state);
      return channel.call().text();
    } finally {
      channel.unlock();
    }
  }

  private void writeFlowFile(FrameWriter frame) {
    List<Input> parents =
        flowFile instanceof FlowFileVersion own && own.record.task == task ? own.record.knownParents() : List.of();
    if (parents.isEmpty()) {
      frame.u64(0).u32(0).map(flowFile.getAttributes());
    } else {
      frame.u64(parents.get(0).id).changes(((FlowFileVersion) flowFile).changesFrom(parents.get(0).attributes));
    }
    frame.u64(flowFile.getSize());
  }

  private static boolean isEmpty(Map<String, String> map) {
    return map == null || map.isEmpty();
  }
}
