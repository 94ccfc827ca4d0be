package sluice.worker.session;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.apache.nifi.flowfile.FlowFile;

/** A flowfile at one moment. Its attributes are an input's map and the changes to it, so a change copies little. */
public final class FlowFileVersion implements FlowFile {
  static final String UUID = "uuid";
  static final String FILENAME = "filename";

  final FlowFileRecord record;
  final Map<String, String> base;
  /** A null value stands for a removed attribute. */
  final Map<String, String> changes;
  private final long size;
  private final boolean isPenalized;
  private Map<String, String> attributes;

  FlowFileVersion(FlowFileRecord record, Map<String, String> base, Map<String, String> changes, long size,
      boolean isPenalized) {
    this.record = record;
    this.base = base;
    this.changes = changes;
    this.size = size;
    this.isPenalized = isPenalized;
  }

  @Override
  public long getId() {
    return record.id;
  }

  @Override
  public long getEntryDate() {
    return record.entryMillis;
  }

  @Override
  public long getLineageStartDate() {
    return record.lineageStartMillis;
  }

  @Override
  public long getLineageStartIndex() {
    return record.id;
  }

  /** The engine does not say when a flowfile was queued. */
  @Override
  public Long getLastQueueDate() {
    return record.entryMillis;
  }

  @Override
  public long getQueueDateIndex() {
    return record.id;
  }

  @Override
  public boolean isPenalized() {
    return isPenalized;
  }

  @Override
  public String getAttribute(String name) {
    if (name == null) {
      return null;
    }
    String value = stored(name);
    return isPlaceholder(value) ? record.newUuid.reserve() : value;
  }

  @Override
  public long getSize() {
    return size;
  }

  @Override
  public Map<String, String> getAttributes() {
    if (attributes == null) {
      if (record.newUuid != null) {
        record.newUuid.reserve();
      }
      attributes = Collections.unmodifiableMap(attributesSoFar());
    }
    return attributes;
  }

  /** Makes no call, and so may have the placeholder of a uuid. Must not be changed. */
  Map<String, String> attributesSoFar() {
    Map<String, String> all = changes.isEmpty() ? base : new HashMap<>(base);
    changes.forEach((name, value) -> all.compute(name, (key, old) -> soFar(value)));
    return all;
  }

  /** What turns `other` into its attributes. */
  Map<String, String> changesFrom(Map<String, String> other) {
    if (other == base) {
      if (record.newUuid == null || !record.newUuid.isReserved()) {
        return changes;
      }
      Map<String, String> resolved = new HashMap<>(changes);
      resolved.replaceAll((name, value) -> soFar(value));
      return resolved;
    }
    Map<String, String> difference = new HashMap<>(attributesSoFar());
    other.forEach((name, value) -> {
      if (!difference.remove(name, value)) {
        difference.putIfAbsent(name, null);
      }
    });
    return difference;
  }

  @Override
  public int compareTo(FlowFile other) {
    int order = Long.compare(getEntryDate(), other.getEntryDate());
    return order != 0 ? order : Long.compare(getId(), other.getId());
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof FlowFileVersion version && version.record == record;
  }

  @Override
  public int hashCode() {
    return Long.hashCode(record.id);
  }

  @Override
  public String toString() {
    return "FlowFile[uuid=" + shown(UUID) + ",name=" + shown(FILENAME) + ",size=" + size + "]";
  }

  private String stored(String name) {
    String changed = changes.get(name);
    return changed != null || changes.containsKey(name) ? changed : base.get(name);
  }

  private boolean isPlaceholder(String value) {
    return record.newUuid != null && record.newUuid.placeholder.equals(value);
  }

  private String soFar(String value) {
    return isPlaceholder(value) ? record.newUuid.orPlaceholder() : value;
  }

  /** A message makes no call to the engine. */
  private String shown(String name) {
    String value = soFar(stored(name));
    return isPlaceholder(value) ? "(new)" : value;
  }
}
