package sluice.worker.context;

import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.state.StateManager;
import org.apache.nifi.controller.ConfigurationContext;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.Processor;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.scheduling.ExecutionNode;
import sluice.worker.Conversation;
import sluice.worker.Instance;

/**
 * The context of a processor, or of a service. The engine does all that depends on a flow's connections, such as back
 * pressure, termination and retries. So to the code, each relationship is connected and has room.
 */
public final class RunningContext extends Properties implements ProcessContext, ConfigurationContext {
  private final StateManager state;

  public RunningContext(Instance instance) {
    super(instance);
    state = new InstanceState(instance);
  }

  @Override
  public void yield() {
    Conversation conversation = instance.conversation();
    if (conversation != null) {
      conversation.task().requestYield();
    }
  }

  @Override
  public int getMaxConcurrentTasks() {
    return instance.component().tasks();
  }

  @Override
  public ExecutionNode getExecutionNode() {
    return ExecutionNode.ALL;
  }

  @Override
  public Set<Relationship> getAvailableRelationships() {
    return ((Processor) instance.code()).getRelationships();
  }

  @Override
  public boolean isAutoTerminated(Relationship relationship) {
    return false;
  }

  @Override
  public boolean hasIncomingConnection() {
    return instance.component().hasInput();
  }

  @Override
  public boolean hasNonLoopConnection() {
    return hasIncomingConnection();
  }

  @Override
  public boolean hasConnection(Relationship relationship) {
    return getAvailableRelationships().contains(relationship);
  }

  @Override
  public boolean isExpressionLanguagePresent(PropertyDescriptor property) {
    return property != null && property.isExpressionLanguageSupported()
        && getProperty(property).isExpressionLanguagePresent();
  }

  @Override
  public StateManager getStateManager() {
    return state;
  }

  @Override
  public String getName() {
    return instance.component().name();
  }

  @Override
  public boolean isRelationshipRetried(Relationship relationship) {
    return false;
  }

  @Override
  public int getRetryCount() {
    return 0;
  }

  @Override
  public boolean isConnectedToCluster() {
    return false;
  }

  /** Only a reporting task has one. */
  @Override
  public String getSchedulingPeriod() {
    return null;
  }

  @Override
  public Long getSchedulingPeriod(TimeUnit unit) {
    return null;
  }
}
