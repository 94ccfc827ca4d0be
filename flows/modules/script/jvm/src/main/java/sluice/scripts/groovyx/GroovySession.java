package sluice.scripts.groovyx;

import groovy.lang.Closure;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.apache.nifi.components.state.Scope;
import org.apache.nifi.components.state.StateMap;
import org.apache.nifi.controller.queue.QueueSize;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.FlowFileFilter;
import org.apache.nifi.processor.FlowFileFilter.FlowFileFilterResult;
import org.apache.nifi.processor.ProcessSession;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.processor.io.InputStreamCallback;
import org.apache.nifi.processor.io.OutputStreamCallback;
import org.apache.nifi.processor.io.StreamCallback;
import org.apache.nifi.provenance.ProvenanceReporter;
import org.codehaus.groovy.runtime.typehandling.DefaultTypeTransformation;

/** The session of ExecuteGroovyScript, whose flowfiles are SessionFiles. */
public final class GroovySession implements ProcessSession {
  private final ProcessSession session;

  GroovySession(ProcessSession session) {
    this.session = session;
  }

  static FlowFile plain(FlowFile flowFile) {
    return flowFile instanceof SessionFile file ? file.latest() : flowFile;
  }

  private static List<FlowFile> plain(Collection<FlowFile> flowFiles) {
    return flowFiles.stream().map(GroovySession::plain).toList();
  }

  public SessionFile wrap(FlowFile flowFile) {
    return flowFile == null || flowFile instanceof SessionFile ? (SessionFile) flowFile
        : new SessionFile(this, flowFile);
  }

  private List<FlowFile> wrapAll(List<FlowFile> flowFiles) {
    List<FlowFile> wrapped = new ArrayList<>(flowFiles);
    wrapped.replaceAll(this::wrap);
    return wrapped;
  }

  /** The closure gives a FlowFileFilterResult, or whether to take the flowfile, or null to look no further. */
  public List<FlowFile> get(Closure<?> filter) {
    return get((FlowFileFilter) flowFile -> {
      Object answer = filter.call(wrap(flowFile));
      if (answer == null) {
        return FlowFileFilterResult.REJECT_AND_TERMINATE;
      }
      if (answer instanceof FlowFileFilterResult result) {
        return result;
      }
      return DefaultTypeTransformation.castToBoolean(answer) ? FlowFileFilterResult.ACCEPT_AND_CONTINUE
          : FlowFileFilterResult.REJECT_AND_CONTINUE;
    });
  }

  @Override
  public SessionFile get() {
    return wrap(session.get());
  }

  @Override
  public List<FlowFile> get(int most) {
    return wrapAll(session.get(most));
  }

  @Override
  public List<FlowFile> get(FlowFileFilter filter) {
    return wrapAll(session.get(filter));
  }

  @Override
  public SessionFile create() {
    return wrap(session.create());
  }

  @Override
  public SessionFile create(FlowFile parent) {
    return wrap(session.create(plain(parent)));
  }

  @Override
  public SessionFile create(Collection<FlowFile> parents) {
    return wrap(session.create(plain(parents)));
  }

  @Override
  public SessionFile clone(FlowFile flowFile) {
    return wrap(session.clone(plain(flowFile)));
  }

  @Override
  public SessionFile clone(FlowFile flowFile, long offset, long size) {
    return wrap(session.clone(plain(flowFile), offset, size));
  }

  @Override
  public SessionFile penalize(FlowFile flowFile) {
    return wrap(flowFile).become(session.penalize(plain(flowFile)));
  }

  @Override
  public SessionFile putAttribute(FlowFile flowFile, String name, String value) {
    return wrap(flowFile).become(session.putAttribute(plain(flowFile), name, value));
  }

  @Override
  public SessionFile putAllAttributes(FlowFile flowFile, Map<String, String> attributes) {
    return wrap(flowFile).become(session.putAllAttributes(plain(flowFile), attributes));
  }

  @Override
  public SessionFile removeAttribute(FlowFile flowFile, String name) {
    return wrap(flowFile).become(session.removeAttribute(plain(flowFile), name));
  }

  @Override
  public SessionFile removeAllAttributes(FlowFile flowFile, Set<String> names) {
    return wrap(flowFile).become(session.removeAllAttributes(plain(flowFile), names));
  }

  @Override
  public SessionFile removeAllAttributes(FlowFile flowFile, Pattern names) {
    return wrap(flowFile).become(session.removeAllAttributes(plain(flowFile), names));
  }

  @Override
  public void read(FlowFile flowFile, InputStreamCallback reader) {
    session.read(plain(flowFile), reader);
  }

  @Override
  public InputStream read(FlowFile flowFile) {
    return session.read(plain(flowFile));
  }

  @Override
  public OutputStream write(FlowFile flowFile) {
    return session.write(plain(flowFile));
  }

  @Override
  public SessionFile write(FlowFile flowFile, OutputStreamCallback writer) {
    return wrap(flowFile).become(session.write(plain(flowFile), writer));
  }

  @Override
  public SessionFile write(FlowFile flowFile, StreamCallback writer) {
    return wrap(flowFile).become(session.write(plain(flowFile), writer));
  }

  @Override
  public SessionFile append(FlowFile flowFile, OutputStreamCallback writer) {
    return wrap(flowFile).become(session.append(plain(flowFile), writer));
  }

  @Override
  public SessionFile merge(Collection<FlowFile> sources, FlowFile flowFile) {
    return wrap(flowFile).become(session.merge(plain(sources), plain(flowFile)));
  }

  @Override
  public SessionFile merge(Collection<FlowFile> sources, FlowFile flowFile, byte[] header, byte[] footer,
      byte[] between) {
    return wrap(flowFile).become(session.merge(plain(sources), plain(flowFile), header, footer, between));
  }

  @Override
  public SessionFile importFrom(Path source, boolean keepSource, FlowFile flowFile) {
    return wrap(flowFile).become(session.importFrom(source, keepSource, plain(flowFile)));
  }

  @Override
  public SessionFile importFrom(InputStream source, FlowFile flowFile) {
    return wrap(flowFile).become(session.importFrom(source, plain(flowFile)));
  }

  @Override
  public void exportTo(FlowFile flowFile, Path target, boolean append) {
    session.exportTo(plain(flowFile), target, append);
  }

  @Override
  public void exportTo(FlowFile flowFile, OutputStream target) {
    session.exportTo(plain(flowFile), target);
  }

  @Override
  public void transfer(FlowFile flowFile) {
    session.transfer(plain(flowFile));
  }

  @Override
  public void transfer(FlowFile flowFile, Relationship relationship) {
    session.transfer(plain(flowFile), relationship);
  }

  @Override
  public void remove(FlowFile flowFile) {
    session.remove(plain(flowFile));
  }

  @Override
  public void transfer(Collection<FlowFile> flowFiles) {
    session.transfer(plain(flowFiles));
  }

  @Override
  public void transfer(Collection<FlowFile> flowFiles, Relationship relationship) {
    session.transfer(plain(flowFiles), relationship);
  }

  @Override
  public void remove(Collection<FlowFile> flowFiles) {
    session.remove(plain(flowFiles));
  }

  @Override
  public void commit() {
    session.commit();
  }

  @Override
  public void commitAsync() {
    session.commitAsync();
  }

  @Override
  public void commitAsync(Runnable onSuccess, Consumer<Throwable> onFailure) {
    session.commitAsync(onSuccess, onFailure);
  }

  @Override
  public void rollback() {
    session.rollback();
  }

  @Override
  public void rollback(boolean penalize) {
    session.rollback(penalize);
  }

  @Override
  public void migrate(ProcessSession owner) {
    session.migrate(owner);
  }

  @Override
  public void migrate(ProcessSession owner, Collection<FlowFile> flowFiles) {
    session.migrate(owner, plain(flowFiles));
  }

  @Override
  public void adjustCounter(String name, long amount, boolean immediate) {
    session.adjustCounter(name, amount, immediate);
  }

  @Override
  public QueueSize getQueueSize() {
    return session.getQueueSize();
  }

  @Override
  public ProvenanceReporter getProvenanceReporter() {
    return session.getProvenanceReporter();
  }

  @Override
  public StateMap getState(Scope scope) throws IOException {
    return session.getState(scope);
  }

  @Override
  public void setState(Map<String, String> state, Scope scope) throws IOException {
    session.setState(state, scope);
  }

  @Override
  public boolean replaceState(StateMap expected, Map<String, String> state, Scope scope) throws IOException {
    return session.replaceState(expected, state, scope);
  }

  @Override
  public void clearState(Scope scope) throws IOException {
    session.clearState(scope);
  }
}
