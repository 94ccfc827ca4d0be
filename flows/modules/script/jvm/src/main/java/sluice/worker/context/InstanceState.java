package sluice.worker.context;

import java.io.IOException;
import java.util.Map;
import org.apache.nifi.components.state.Scope;
import org.apache.nifi.components.state.StateManager;
import org.apache.nifi.components.state.StateMap;
import org.apache.nifi.processor.Processor;
import sluice.worker.Conversation;
import sluice.worker.Instance;

/** A StateManager that code may keep. The state itself belongs to the channel that the processor runs on. */
public record InstanceState(Instance instance) implements StateManager {
  @Override
  public StateMap getState(Scope scope) throws IOException {
    return ofTask().getState(scope);
  }

  @Override
  public void setState(Map<String, String> values, Scope scope) throws IOException {
    ofTask().setState(values, scope);
  }

  @Override
  public boolean replace(StateMap expected, Map<String, String> values, Scope scope) throws IOException {
    return ofTask().replace(expected, values, scope);
  }

  @Override
  public void clear(Scope scope) throws IOException {
    ofTask().clear(scope);
  }

  private StateManager ofTask() throws IOException {
    if (!(instance.code() instanceof Processor)) {
      throw new IOException("a service has no state in Sluice: only a processor has");
    }
    Conversation conversation = instance.conversation();
    if (conversation == null) {
      throw new IOException("a processor that has stopped has no state");
    }
    return conversation.task().stateManager();
  }
}
