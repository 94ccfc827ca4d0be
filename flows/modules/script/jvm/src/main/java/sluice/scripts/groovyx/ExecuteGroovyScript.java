package sluice.scripts.groovyx;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.nifi.annotation.lifecycle.OnScheduled;
import org.apache.nifi.annotation.lifecycle.OnStopped;
import org.apache.nifi.annotation.lifecycle.OnUnscheduled;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.controller.ControllerService;
import org.apache.nifi.dbcp.DBCPService;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.serialization.RecordReaderFactory;
import org.apache.nifi.serialization.RecordSetWriterFactory;
import sluice.scripts.Interpreter;
import sluice.scripts.ScriptFailure;
import sluice.scripts.ScriptHolder;
import sluice.scripts.ScriptProcessor;
import sluice.scripts.ScriptVariables;
import sluice.scripts.groovy.GroovyScript;
import sluice.worker.Failures;
import sluice.worker.session.Session;

/** Runs a Groovy script with a GroovySession, and with new variables in each trigger. */
public final class ExecuteGroovyScript extends ScriptProcessor {
  private static final PropertyDescriptor FAILURE_STRATEGY =
      ScriptHolder.property("Failure strategy").defaultValue("rollback").build();
  private static final int MAX_ERROR_CHARS = 16_000;

  /** All that a trigger needs of the properties. */
  private record Settings(GroovyScript script, ScriptVariables variables, boolean transfersToFailure,
      Map<String, ControllerService> services, Map<String, DBCPService> pools,
      Map<String, RecordReaderFactory> readers, Map<String, RecordSetWriterFactory> writers) {}

  private volatile Settings settings;

  @Override
  protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
    List<PropertyDescriptor> properties = new ArrayList<>(ScriptHolder.PROPERTIES);
    properties.add(FAILURE_STRATEGY);
    return properties;
  }

  @OnScheduled
  public void start(ProcessContext context) {
    ScriptVariables variables = new ScriptVariables(context, getLogger());
    settings = new Settings((GroovyScript) holder().load(context), variables,
        !context.getProperty(FAILURE_STRATEGY).getValue().equals("rollback"),
        NamedServices.take(variables, "CTL", ControllerService.class),
        NamedServices.take(variables, "SQL", DBCPService.class),
        NamedServices.take(variables, "RecordReader", RecordReaderFactory.class),
        NamedServices.take(variables, "RecordWriter", RecordSetWriterFactory.class));
    settings.script().callStaticIfPresent("onStart", context);
  }

  @OnUnscheduled
  public void unschedule(ProcessContext context) {
    if (settings != null) {
      settings.script().callStaticIfPresent("onUnscheduled", context);
    }
  }

  @OnStopped
  public void stop(ProcessContext context) {
    if (settings != null) {
      settings.script().callStaticIfPresent("onStop", context);
    }
  }

  @Override
  public void onTrigger(ProcessContext context, ProcessSession plain) {
    Settings now = settings;
    GroovySession session = new GroovySession(plain);
    try (SqlConnections sql = new SqlConnections(getLogger())) {
      now.pools().forEach((name, pool) -> sql.connect(name, pool, evaluated(now.variables())));
      Interpreter interpreter = now.script().newInterpreter();
      now.variables().bind(interpreter, session);
      interpreter.put("CTL", now.services());
      interpreter.put("SQL", sql.byName());
      interpreter.put("RecordReader", now.readers());
      interpreter.put("RecordWriter", now.writers());
      interpreter.run();
      sql.commit();
      session.commitAsync();
    } catch (RuntimeException thrown) {
      List<FlowFile> inputs =
          now.transfersToFailure() && !Failures.isOutage(thrown) ? ((Session) plain).startOver() : List.of();
      if (inputs.isEmpty()) {
        throw thrown;
      }
      String message = shortened(Failures.explain(thrown, this));
      Map<String, String> attributes = errorAttributes(message, thrown);
      inputs.forEach(input -> ((Session) plain).fail(plain.putAllAttributes(input, attributes), message));
    }
  }

  /** By these, a pool that looks up other pools picks one. */
  private static Map<String, String> evaluated(ScriptVariables variables) {
    Map<String, String> values = new HashMap<>();
    variables.properties().forEach((name, value) -> values.put(name, value.evaluateAttributeExpressions().getValue()));
    return values;
  }

  private static Map<String, String> errorAttributes(String message, RuntimeException thrown) {
    StringWriter trace = new StringWriter();
    (thrown instanceof ScriptFailure && thrown.getCause() != null ? thrown.getCause() : thrown)
        .printStackTrace(new PrintWriter(trace));
    return Map.of("ERROR_MESSAGE", message, "ERROR_STACKTRACE", shortened(trace.toString()));
  }

  private static String shortened(String text) {
    return text.substring(0, Math.min(text.length(), MAX_ERROR_CHARS));
  }
}
