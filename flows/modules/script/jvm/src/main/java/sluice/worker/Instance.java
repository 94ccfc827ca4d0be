package sluice.worker;

import java.lang.annotation.Annotation;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import org.apache.nifi.annotation.lifecycle.OnAdded;
import org.apache.nifi.annotation.lifecycle.OnConfigurationRestored;
import org.apache.nifi.annotation.lifecycle.OnDisabled;
import org.apache.nifi.annotation.lifecycle.OnEnabled;
import org.apache.nifi.annotation.lifecycle.OnScheduled;
import org.apache.nifi.annotation.lifecycle.OnShutdown;
import org.apache.nifi.annotation.lifecycle.OnStopped;
import org.apache.nifi.annotation.lifecycle.OnUnscheduled;
import org.apache.nifi.components.ConfigurableComponent;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.ValidationResult;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.processor.Processor;
import sluice.worker.context.Initialization;
import sluice.worker.context.RunningContext;
import sluice.worker.context.Services;
import sluice.worker.context.Validation;
import sluice.worker.nar.ComponentClasses;
import sluice.worker.services.NativeServices;
import sluice.worker.wire.Channel;

/** A processor or service in this worker, and its life cycle in the order that NiFi has. Thread-safe. */
public final class Instance {
  final Component component;
  /** The channels that use it, oldest first. */
  final List<Conversation> users = new CopyOnWriteArrayList<>();

  private final Services services;
  private final RunningContext context;
  private volatile ConfigurableComponent code;
  private volatile ControllerService asService;
  private volatile ClassLoader loader = Instance.class.getClassLoader();
  private boolean isStarted;
  private boolean isScheduled;

  /** Runs none of its code. The services that it uses are among `earlier`. */
  Instance(Component component, List<Instance> earlier) {
    this.component = component;
    services = new Services(component, earlier);
    context = new RunningContext(this);
  }

  public Component component() {
    return component;
  }

  /** Null until it has been created. */
  public ConfigurableComponent code() {
    return code;
  }

  /** What other components call. */
  public ControllerService asService() {
    return asService;
  }

  public Services services() {
    return services;
  }

  /** The channel for what its code asks of the engine on this thread. Null once it has stopped. */
  public Conversation conversation() {
    Conversation current = Conversation.current();
    boolean isOwn = current != null && (current.thread == Thread.currentThread() || users.contains(current));
    return isOwn ? current : users.stream().findFirst().orElse(null);
  }

  RunningContext context() {
    return context;
  }

  ClassLoader loader() {
    return loader;
  }

  /** Loads and initializes it, and gives it its properties. */
  void create() throws Exception {
    if (component.nativeKind() != null) {
      asService = NativeServices.create(component);
      return;
    }
    Class<?> type = ComponentClasses.load(component);
    loader = type.getClassLoader();
    withLoader(() -> {
      code = (ConfigurableComponent) type.getConstructor().newInstance();
      if (code instanceof Processor processor) {
        processor.initialize(new Initialization(this));
      } else {
        ((ControllerService) code).initialize(new Initialization(this));
        asService = ServiceProxy.of((ControllerService) code);
      }
      Lifecycle.invoke(OnAdded.class, code);
      for (Component.Property property : component.properties()) {
        PropertyDescriptor descriptor = code.getPropertyDescriptor(property.name());
        if (descriptor != null && !Objects.equals(descriptor.getDefaultValue(), property.value())) {
          code.onPropertyModified(descriptor, descriptor.getDefaultValue(), property.value());
        }
      }
      Lifecycle.invoke(OnConfigurationRestored.class, code, context);
      return null;
    });
  }

  /** The results that are not valid. */
  List<ValidationResult> validate() throws Exception {
    Collection<ValidationResult> results = withLoader(() -> code.validate(new Validation(this)));
    return results == null ? List.of() : results.stream().filter(result -> !result.isValid()).toList();
  }

  /** Creates and validates it, and enables a service. A processor is then ready for schedule(). */
  synchronized void start() throws Exception {
    if (isStarted) {
      return;
    }
    create();
    if (code != null) {
      List<ValidationResult> problems = validate();
      if (!problems.isEmpty()) {
        throw new Failures.Explained(problems.stream().map(Check::message).collect(Collectors.joining("; ")), null);
      }
    }
    if (code instanceof ControllerService) {
      try {
        withLoader(() -> Lifecycle.invoke(OnEnabled.class, code, context));
      } catch (Exception | LinkageError e) {
        invokeQuietly(OnDisabled.class);
        throw e;
      }
    }
    isStarted = true;
  }

  /** Does nothing if another task has done it. After a failure it may be tried again. */
  synchronized Void schedule() throws Exception {
    if (!isScheduled) {
      try {
        Lifecycle.invoke(OnScheduled.class, code, context);
      } catch (Exception | LinkageError e) {
        unschedule();
        throw e;
      }
      isScheduled = true;
    }
    return null;
  }

  synchronized void stop() {
    if (!isStarted || code == null) {
      return;
    }
    if (isScheduled) {
      unschedule();
    }
    if (code instanceof ControllerService) {
      invokeQuietly(OnDisabled.class);
    }
    invokeQuietly(OnShutdown.class);
  }

  private void unschedule() {
    invokeQuietly(OnUnscheduled.class);
    invokeQuietly(OnStopped.class);
  }

  private void invokeQuietly(Class<? extends Annotation> event) {
    try {
      withLoader(() -> Lifecycle.invoke(event, code, context));
    } catch (Exception | LinkageError e) {
      Output.log(conversation(), Channel.ERROR,
          component.name() + " failed in @" + event.getSimpleName() + ": " + Failures.explain(e, code));
    }
  }

  private <T> T withLoader(Callable<T> work) throws Exception {
    return Lifecycle.withLoader(loader, work);
  }
}
