package sluice.worker.services;

import org.apache.nifi.serialization.record.DataType;
import org.apache.nifi.serialization.record.RecordFieldType;

/** A time or a timestamp with its unit, which NiFi's own types lack. It equals NiFi's type of the same kind. */
final class TemporalType extends DataType {
  private final String logicalType;

  /** `logicalType` is Avro's, such as "timestamp-micros". */
  TemporalType(RecordFieldType kind, String logicalType) {
    super(kind, kind.getDefaultFormat());
    this.logicalType = logicalType;
  }

  String logicalType() {
    return logicalType;
  }
}
