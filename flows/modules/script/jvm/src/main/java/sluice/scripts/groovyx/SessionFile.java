package sluice.scripts.groovyx;

import static sluice.scripts.groovy.ClosureCallback.call;

import groovy.lang.Closure;
import groovy.lang.GroovyObject;
import groovy.lang.MetaClass;
import groovy.lang.Writable;
import java.io.BufferedReader;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Reader;
import java.io.Writer;
import java.util.Collection;
import java.util.HashSet;
import java.util.Map;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.processor.io.InputStreamCallback;
import org.apache.nifi.processor.io.OutputStreamCallback;
import org.apache.nifi.processor.io.StreamCallback;
import org.codehaus.groovy.runtime.InvokerHelper;

/**
 * A flowfile of ExecuteGroovyScript. It follows its own changes, so a script need not assign their results. All its
 * Groovy properties but `size` and `attributes` are attributes.
 */
// Groovy picks among these overloads by the closure's class, which no lambda has.
@SuppressWarnings("overloads")
public final class SessionFile implements FlowFile, GroovyObject {
  private final GroovySession session;
  private FlowFile latest;
  private MetaClass metaClass;

  SessionFile(GroovySession session, FlowFile flowFile) {
    this.session = session;
    this.latest = flowFile;
  }

  FlowFile latest() {
    return latest;
  }

  SessionFile become(FlowFile changed) {
    latest = changed;
    return this;
  }

  public GroovySession session() {
    return session;
  }

  public SessionFile clone(boolean withContent) {
    return withContent ? session.clone(this) : session.create(this);
  }

  /** Null sends it back to its queue. */
  public void transfer(Relationship relationship) {
    if (relationship == null) {
      session.transfer(this);
    } else {
      session.transfer(this, relationship);
    }
  }

  public void remove() {
    session.remove(this);
  }

  // Attributes.

  @Override
  public Object getProperty(String name) {
    return switch (name) {
      case "size" -> getSize();
      case "attributes" -> getAttributes();
      default -> getAttribute(name);
    };
  }

  @Override
  public void setProperty(String name, Object value) {
    if (value == null) {
      removeAttribute(name);
    } else {
      putAttribute(name, value.toString());
    }
  }

  public SessionFile putAttribute(String name, String value) {
    return session.putAttribute(this, name, value);
  }

  public SessionFile putAllAttributes(Map<String, String> attributes) {
    return session.putAllAttributes(this, attributes);
  }

  public SessionFile removeAttribute(String name) {
    return session.removeAttribute(this, name);
  }

  public SessionFile removeAllAttributes(Collection<String> names) {
    return session.removeAllAttributes(this, new HashSet<>(names));
  }

  // Reading.

  public InputStream read() {
    return session.read(this);
  }

  public void read(InputStreamCallback callback) {
    session.read(this, callback);
  }

  public void read(Closure<?> closure) {
    session.read(this, in -> call(closure, in));
  }

  public void read(String charset, Closure<?> closure) {
    session.read(this, in -> call(closure, new InputStreamReader(in, charset)));
  }

  public Object withInputStream(Closure<?> closure) throws IOException {
    try (InputStream in = read()) {
      return call(closure, in);
    }
  }

  public Object withReader(String charset, Closure<?> closure) throws IOException {
    try (InputStream in = read(); Reader reader = new BufferedReader(new InputStreamReader(in, charset))) {
      return call(closure, reader);
    }
  }

  // Writing.

  public SessionFile write(StreamCallback callback) {
    return session.write(this, callback);
  }

  public SessionFile write(OutputStreamCallback callback) {
    return session.write(this, callback);
  }

  /** The closure takes the output, or the input and the output. */
  public SessionFile write(Closure<?> closure) {
    if (closure.getMaximumNumberOfParameters() == 1) {
      return write((OutputStreamCallback) out -> call(closure, out));
    }
    return write((in, out) -> call(closure, in, out));
  }

  public SessionFile write(String charset, Closure<?> closure) {
    return write(encoded(charset, writer -> call(closure, writer)));
  }

  public SessionFile write(String charset, CharSequence text) {
    return write(out -> out.write(text.toString().getBytes(charset)));
  }

  public SessionFile write(String charset, Writable writable) {
    return write(encoded(charset, writable::writeTo));
  }

  public SessionFile append(OutputStreamCallback callback) {
    return session.append(this, callback);
  }

  public SessionFile append(Closure<?> closure) {
    return append((OutputStreamCallback) out -> call(closure, out));
  }

  public SessionFile append(String charset, Closure<?> closure) {
    return append(encoded(charset, writer -> call(closure, writer)));
  }

  public SessionFile append(String charset, CharSequence text) {
    return append(out -> out.write(text.toString().getBytes(charset)));
  }

  public SessionFile append(String charset, Writable writable) {
    return append(encoded(charset, writable::writeTo));
  }

  public Object withOutputStream(Closure<?> closure) throws IOException {
    try (OutputStream out = session.write(this)) {
      return call(closure, out);
    }
  }

  public Object withWriter(String charset, Closure<?> closure) throws IOException {
    try (OutputStream out = session.write(this);
        Writer writer = new BufferedWriter(new OutputStreamWriter(out, charset))) {
      return call(closure, writer);
    }
  }

  private interface TextCallback {
    void write(Writer writer) throws IOException;
  }

  private static OutputStreamCallback encoded(String charset, TextCallback callback) {
    return out -> {
      try (Writer writer = new OutputStreamWriter(out, charset)) {
        callback.write(writer);
      }
    };
  }

  // What it has as a FlowFile and as a GroovyObject.

  @Override
  public long getId() {
    return latest.getId();
  }

  @Override
  public long getEntryDate() {
    return latest.getEntryDate();
  }

  @Override
  public long getLineageStartDate() {
    return latest.getLineageStartDate();
  }

  @Override
  public long getLineageStartIndex() {
    return latest.getLineageStartIndex();
  }

  @Override
  public Long getLastQueueDate() {
    return latest.getLastQueueDate();
  }

  @Override
  public long getQueueDateIndex() {
    return latest.getQueueDateIndex();
  }

  @Override
  public boolean isPenalized() {
    return latest.isPenalized();
  }

  @Override
  public long getSize() {
    return latest.getSize();
  }

  @Override
  public Map<String, String> getAttributes() {
    return latest.getAttributes();
  }

  @Override
  public String toString() {
    return latest.toString();
  }

  @Override
  public String getAttribute(String name) {
    return latest.getAttribute(name);
  }

  @Override
  public int compareTo(FlowFile other) {
    return latest.compareTo(GroovySession.plain(other));
  }

  @Override
  public MetaClass getMetaClass() {
    return metaClass != null ? metaClass : InvokerHelper.getMetaClass(SessionFile.class);
  }

  @Override
  public void setMetaClass(MetaClass metaClass) {
    this.metaClass = metaClass;
  }
}
