package sluice.scripts.records;

import java.io.IOException;
import java.io.InputStream;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.Stream;
import org.apache.nifi.annotation.lifecycle.OnScheduled;
import org.apache.nifi.components.PropertyDescriptor;
import org.apache.nifi.components.ValidationContext;
import org.apache.nifi.components.ValidationResult;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.AbstractProcessor;
import org.apache.nifi.processor.ProcessContext;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.processor.exception.ProcessException;
import org.apache.nifi.schema.access.SchemaNotFoundException;
import org.apache.nifi.serialization.MalformedRecordException;
import org.apache.nifi.serialization.RecordReader;
import org.apache.nifi.serialization.RecordReaderFactory;
import org.apache.nifi.serialization.RecordSetWriterFactory;
import sluice.scripts.Interpreter;
import sluice.scripts.ScriptComponent;
import sluice.scripts.ScriptHolder;
import sluice.scripts.UserScript;
import sluice.worker.Failures;
import sluice.worker.session.Session;

/** A processor that runs its script for each record of a flowfile. If anything throws, the flowfile fails unchanged. */
public abstract class ScriptedRecordProcessor extends AbstractProcessor implements ScriptComponent {
  static final Relationship SUCCESS = relationship("success");
  static final Relationship ORIGINAL = relationship("original");
  static final Relationship FAILURE = relationship("failure");

  private static final PropertyDescriptor READER =
      ScriptHolder.property("Record Reader").identifiesControllerService(RecordReaderFactory.class).build();
  private static final PropertyDescriptor WRITER =
      ScriptHolder.property("Record Writer").identifiesControllerService(RecordSetWriterFactory.class).build();
  private static final List<PropertyDescriptor> PROPERTIES =
      Stream.concat(Stream.of(READER, WRITER), ScriptHolder.PROPERTIES.stream()).toList();

  private final ScriptHolder holder = new ScriptHolder();
  private final Deque<Interpreter> idle = new ConcurrentLinkedDeque<>();
  private volatile UserScript compiled;
  private volatile boolean isJython;
  private volatile RecordReaderFactory readers;
  private volatile RecordSetWriterFactory writers;

  static Relationship relationship(String name) {
    return new Relationship.Builder().name(name).build();
  }

  /** Transfers the input and what it makes of it. If it throws, it has left the input as it was, and no other. */
  abstract void process(ProcessSession session, FlowFile input, RecordScript script);

  /** For what a reader or a writer throws. The engine's messages need no name of a Java class before them. */
  static ProcessException failure(Exception thrown) {
    return thrown.getCause() == null && thrown.getMessage() != null
        ? new ProcessException(thrown.getMessage()) : new ProcessException(thrown);
  }

  final RecordReader openReader(FlowFile input, InputStream in)
      throws IOException, MalformedRecordException, SchemaNotFoundException {
    return readers.createRecordReader(input, in, getLogger());
  }

  final RecordSetWriterFactory writers() {
    return writers;
  }

  @Override
  public ScriptHolder holder() {
    return holder;
  }

  @Override
  protected List<PropertyDescriptor> getSupportedPropertyDescriptors() {
    return PROPERTIES;
  }

  @Override
  protected Collection<ValidationResult> customValidate(ValidationContext context) {
    return holder.validate(context);
  }

  @OnScheduled
  public void start(ProcessContext context) {
    readers = context.getProperty(READER).asControllerService(RecordReaderFactory.class);
    writers = context.getProperty(WRITER).asControllerService(RecordSetWriterFactory.class);
    compiled = holder.load(context);
    isJython = "python".equals(context.getProperty(ScriptHolder.ENGINE).getValue());
    // Its language starts now, which takes seconds that no flowfile is to blame for.
    idle.push(compiled.newInterpreter());
  }

  @Override
  public void onTrigger(ProcessContext context, ProcessSession session) {
    FlowFile input = session.get();
    if (input == null) {
      return;
    }
    Interpreter waiting = idle.poll();
    Interpreter interpreter = waiting != null ? waiting : compiled.newInterpreter();
    try (RecordScript script = new RecordScript(interpreter, isJython, input, getLogger())) {
      process(session, input, script);
    } catch (RuntimeException thrown) {
      if (Failures.isOutage(thrown)) {
        throw thrown;
      }
      String reason = Failures.explain(thrown, this);
      ((Session) session).fail(session.putAttribute(input, "record.error.message", reason), reason);
    } finally {
      idle.push(interpreter);
    }
  }
}
