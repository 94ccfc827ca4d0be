package sluice.worker.session;

import java.util.Collection;
import java.util.List;
import org.apache.nifi.flowfile.FlowFile;
import org.apache.nifi.processor.Relationship;
import org.apache.nifi.provenance.ProvenanceReporter;

/**
 * The engine derives provenance events from what a session commits. So this keeps only what it cannot see there: the
 * session's last transit URI, and the parents of a flowfile that was created without any.
 */
public final class Provenance implements ProvenanceReporter {
  private static final int RECEIVED = 0;
  private static final int FETCHED = 1;
  private static final int SENT = 2;

  private final Session session;
  private final int[] counts = new int[3];
  private final long[] bytes = new long[3];

  Provenance(Session session) {
    this.session = session;
  }

  @Override
  public void receive(FlowFile flowFile, String uri) {
    note(RECEIVED, flowFile, uri);
  }

  @Override
  public void receive(FlowFile flowFile, String uri, String remoteId) {
    note(RECEIVED, flowFile, uri);
  }

  @Override
  public void receive(FlowFile flowFile, String uri, long millis) {
    note(RECEIVED, flowFile, uri);
  }

  @Override
  public void receive(FlowFile flowFile, String uri, String details, long millis) {
    note(RECEIVED, flowFile, uri);
  }

  @Override
  public void receive(FlowFile flowFile, String uri, String remoteId, String details, long millis) {
    note(RECEIVED, flowFile, uri);
  }

  @Override
  public void fetch(FlowFile flowFile, String uri) {
    note(FETCHED, flowFile, uri);
  }

  @Override
  public void fetch(FlowFile flowFile, String uri, long millis) {
    note(FETCHED, flowFile, uri);
  }

  @Override
  public void fetch(FlowFile flowFile, String uri, String details, long millis) {
    note(FETCHED, flowFile, uri);
  }

  @Override
  public void send(FlowFile flowFile, String uri) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void send(FlowFile flowFile, String uri, String details) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void send(FlowFile flowFile, String uri, long millis) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void send(FlowFile flowFile, String uri, String details, long millis) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void send(FlowFile flowFile, String uri, boolean isForced) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void send(FlowFile flowFile, String uri, String details, boolean isForced) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void send(FlowFile flowFile, String uri, long millis, boolean isForced) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void send(FlowFile flowFile, String uri, String details, long millis, boolean isForced) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void upload(FlowFile flowFile, long size, String uri) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void upload(FlowFile flowFile, long size, String uri, String details, long millis, boolean isForced) {
    note(SENT, flowFile, uri);
  }

  @Override
  public void invokeRemoteProcess(FlowFile flowFile, String uri) {
    setTransitUri(uri);
  }

  @Override
  public void invokeRemoteProcess(FlowFile flowFile, String uri, String details) {
    setTransitUri(uri);
  }

  @Override
  public void fork(FlowFile parent, Collection<FlowFile> children) {
    children.forEach(child -> link(List.of(parent), child));
  }

  @Override
  public void fork(FlowFile parent, Collection<FlowFile> children, String details) {
    children.forEach(child -> link(List.of(parent), child));
  }

  @Override
  public void fork(FlowFile parent, Collection<FlowFile> children, long millis) {
    children.forEach(child -> link(List.of(parent), child));
  }

  @Override
  public void fork(FlowFile parent, Collection<FlowFile> children, String details, long millis) {
    children.forEach(child -> link(List.of(parent), child));
  }

  @Override
  public void join(Collection<FlowFile> parents, FlowFile child) {
    link(parents, child);
  }

  @Override
  public void join(Collection<FlowFile> parents, FlowFile child, String details) {
    link(parents, child);
  }

  @Override
  public void join(Collection<FlowFile> parents, FlowFile child, long millis) {
    link(parents, child);
  }

  @Override
  public void join(Collection<FlowFile> parents, FlowFile child, String details, long millis) {
    link(parents, child);
  }

  @Override
  public void clone(FlowFile parent, FlowFile child) {
    link(List.of(parent), child);
  }

  @Override
  public void associate(FlowFile flowFile, String namespace, String identifier) {}

  @Override
  public void modifyContent(FlowFile flowFile) {}

  @Override
  public void modifyContent(FlowFile flowFile, String details) {}

  @Override
  public void modifyContent(FlowFile flowFile, long millis) {}

  @Override
  public void modifyContent(FlowFile flowFile, String details, long millis) {}

  @Override
  public void modifyAttributes(FlowFile flowFile) {}

  @Override
  public void modifyAttributes(FlowFile flowFile, String details) {}

  @Override
  public void route(FlowFile flowFile, Relationship relationship) {}

  @Override
  public void route(FlowFile flowFile, Relationship relationship, String details) {}

  @Override
  public void route(FlowFile flowFile, Relationship relationship, long millis) {}

  @Override
  public void route(FlowFile flowFile, Relationship relationship, String details, long millis) {}

  @Override
  public void create(FlowFile flowFile) {}

  @Override
  public void create(FlowFile flowFile, String details) {}

  @Override
  public int getFlowFilesReceived() {
    return counts[RECEIVED];
  }

  @Override
  public long getBytesReceived() {
    return bytes[RECEIVED];
  }

  @Override
  public int getFlowFilesFetched() {
    return counts[FETCHED];
  }

  @Override
  public long getBytesFetched() {
    return bytes[FETCHED];
  }

  @Override
  public int getFlowFilesSent() {
    return counts[SENT];
  }

  @Override
  public long getBytesSent() {
    return bytes[SENT];
  }

  private void note(int kind, FlowFile flowFile, String uri) {
    counts[kind]++;
    bytes[kind] += flowFile.getSize();
    setTransitUri(uri);
  }

  private void setTransitUri(String uri) {
    session.transitUri = uri == null ? "" : uri;
  }

  private void link(Collection<FlowFile> parents, FlowFile child) {
    FlowFileRecord record = session.find(child);
    if (record != null && record.session == session && record.parents.isEmpty()) {
      record.parents = session.inputsBehind(parents);
    }
  }
}
