package sluice.worker.services;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.apache.nifi.serialization.record.Record;
import org.apache.nifi.serialization.record.RecordSchema;

/** Collects records for one block after another. */
final class BlockBuilder {
  private static final int FULL_BYTES = 64 << 10;
  private static final byte[] VERBATIM_START = "{\"\\u0000verbatim\":".getBytes(StandardCharsets.UTF_8);

  /** Lends its array, which saves a copy of each block. */
  private static final class Buffer extends ByteArrayOutputStream {
    byte[] array() {
      return buf;
    }
  }

  private final RecordSchema schema;
  private Buffer buffer = new Buffer();
  private boolean isEmpty = true;
  private long totalBytes;
  private RecordSchema lastSchema;
  private boolean isLastSchemaOurs;

  /** `schema` is that of the writer, or null. */
  BlockBuilder(RecordSchema schema) {
    this.schema = schema;
  }

  /**
   * Adds nothing if it throws.
   *
   * @param takesAllFields the record gives its own fields, and not those of the writer's schema
   */
  void add(Record record, boolean takesAllFields) throws IOException {
    if (isEmpty) {
      buffer.reset();
    }
    int sizeBefore = buffer.size();
    char separator = isEmpty ? '[' : ',';
    BlockRecord.Origin text = record instanceof BlockRecord own ? own.origin() : null;
    boolean hasOurSchema = text != null && isOurs(record.getSchema());
    if (hasOurSchema && text.isVerbatim()) {
      buffer.write(separator);
      buffer.write(VERBATIM_START);
      buffer.write(text.block(), text.offset(), text.length());
      buffer.write('}');
    } else if (hasOurSchema || text != null && takesAllFields) {
      buffer.write(separator);
      buffer.write(text.block(), text.offset(), text.length());
    } else {
      RecordEncoder.encode(separator, record, takesAllFields ? null : schema, buffer);
    }
    isEmpty = false;
    totalBytes += buffer.size() - sizeBefore;
  }

  private boolean isOurs(RecordSchema other) {
    if (other != lastSchema) {
      lastSchema = other;
      isLastSchemaOurs = other.equals(schema);
    }
    return isLastSchemaOurs;
  }

  boolean isEmpty() {
    return isEmpty;
  }

  boolean isFull() {
    return buffer.size() >= FULL_BYTES;
  }

  long totalBytes() {
    return totalBytes;
  }

  /** Ends the block, and returns its length in bytes(), or 0 if it has no record. The next add() starts another. */
  int end() {
    if (isEmpty) {
      return 0;
    }
    isEmpty = true;
    buffer.write(']');
    return buffer.size();
  }

  byte[] bytes() {
    return buffer.array();
  }

  /** Drops the block and its memory. */
  void release() {
    buffer = new Buffer();
    isEmpty = true;
  }
}
