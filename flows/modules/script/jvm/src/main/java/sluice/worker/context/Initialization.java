package sluice.worker.context;

import java.io.File;
import org.apache.nifi.components.state.StateManager;
import org.apache.nifi.controller.ControllerServiceInitializationContext;
import org.apache.nifi.controller.ControllerServiceLookup;
import org.apache.nifi.controller.NodeTypeProvider;
import org.apache.nifi.logging.ComponentLog;
import org.apache.nifi.processor.ProcessorInitializationContext;
import sluice.worker.Instance;

/** What a processor or service is initialized with. Its node looks like a NiFi that is not clustered. */
public record Initialization(Instance instance)
    implements ProcessorInitializationContext, ControllerServiceInitializationContext, NodeTypeProvider {
  @Override
  public String getIdentifier() {
    return instance.component().id();
  }

  @Override
  public ComponentLog getLogger() {
    return new InstanceLog(instance);
  }

  @Override
  public ControllerServiceLookup getControllerServiceLookup() {
    return instance.services();
  }

  @Override
  public StateManager getStateManager() {
    return new InstanceState(instance);
  }

  @Override
  public NodeTypeProvider getNodeTypeProvider() {
    return this;
  }

  @Override
  public boolean isClustered() {
    return false;
  }

  @Override
  public boolean isPrimary() {
    return false;
  }

  @Override
  public String getKerberosServicePrincipal() {
    return null;
  }

  @Override
  public File getKerberosServiceKeytab() {
    return null;
  }

  @Override
  public File getKerberosConfigurationFile() {
    return null;
  }
}
