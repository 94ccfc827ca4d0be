package sluice.worker.services;

import com.fasterxml.jackson.core.JsonGenerator;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.sql.Time;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.temporal.Temporal;
import java.util.AbstractMap;
import java.util.Arrays;
import java.util.Calendar;
import java.util.Collection;
import java.util.Date;
import java.util.List;
import java.util.Map;
import org.apache.nifi.serialization.record.DataType;
import org.apache.nifi.serialization.record.Record;
import org.apache.nifi.serialization.record.RecordField;
import org.apache.nifi.serialization.record.RecordSchema;
import org.apache.nifi.serialization.record.type.ArrayDataType;
import org.apache.nifi.serialization.record.type.ChoiceDataType;
import org.apache.nifi.serialization.record.type.MapDataType;
import org.apache.nifi.serialization.record.type.RecordDataType;
import org.openjdk.nashorn.api.scripting.JSObject;

/** Prints records for a block. Each thread has one, since thousands of writers may be open. */
final class RecordEncoder {
  private static final ThreadLocal<RecordEncoder> IDLE = new ThreadLocal<>();
  /** An encoder whose buffer has grown beyond this is not kept. */
  private static final int MOST_KEPT_BYTES = 1 << 20;
  /** A decimal with a larger scale keeps its exponent. */
  private static final int MOST_PLAIN_SCALE = 500;
  private static final double LEAST_PLAIN_REAL = 1e-9;
  private static final double MOST_PLAIN_REAL = 1e21;

  private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
  private final JsonGenerator json = Blocks.JSON.createGenerator(buffer);
  private Map<Number, String> spellings = Map.of();

  private RecordEncoder() throws IOException {}

  /**
   * Appends the separator and the record, or nothing if it throws.
   *
   * @param schema the fields to take from it, or null for those of its own schema and those that have been added to it
   */
  static void encode(char separator, Record record, RecordSchema schema, ByteArrayOutputStream out)
      throws IOException {
    RecordEncoder encoder = IDLE.get() != null ? IDLE.get() : new RecordEncoder();
    IDLE.set(null);
    encoder.buffer.reset();
    encoder.buffer.write(separator);
    encoder.spellings = record instanceof BlockRecord own ? own.spellings() : Map.of();
    encoder.record(record, schema);
    encoder.json.flush();
    encoder.buffer.writeTo(out);
    IDLE.set(encoder.buffer.size() <= MOST_KEPT_BYTES ? encoder : null);
  }

  /** A whole block, whose records are maps. */
  static byte[] encodeBlock(List<? extends Map<String, ?>> records) throws IOException {
    RecordEncoder encoder = new RecordEncoder();
    encoder.array(records, null);
    encoder.json.close();
    return encoder.buffer.toByteArray();
  }

  private void record(Record record, RecordSchema schema) throws IOException {
    if (schema == null && !(record instanceof BlockRecord)) {
      record.incorporateInactiveFields();
    }
    RecordSchema fields = schema != null ? schema : record.getSchema();
    json.writeStartObject();
    for (RecordField field : fields.getFields()) {
      Object value = record.getValue(field);
      if (value != null || record.getRawFieldNames().contains(field.getFieldName())) {
        json.writeFieldName(field.getFieldName());
        value(value, schema != null || value instanceof Temporal ? field.getDataType() : null);
      }
    }
    // This spares the new schema that incorporateInactiveFields() would make for each record.
    if (schema == null && record instanceof BlockRecord own) {
      for (String name : own.addedNames()) {
        if (fields.getField(name).isEmpty() && own.getRawFieldNames().contains(name)) {
          json.writeFieldName(name);
          value(own.getValue(name), null);
        }
      }
    }
    json.writeEndObject();
  }

  /** `type` may be null. It tells which fields to take from nested records, and whether a time is text. */
  private void value(Object value, DataType type) throws IOException {
    if (value == null) {
      json.writeNull();
    } else if (value instanceof String text) {
      json.writeString(text);
    } else if (value instanceof Number number) {
      number(number);
    } else if (value instanceof Boolean truth) {
      json.writeBoolean(truth);
    } else if (value instanceof Record record) {
      record(record, type instanceof RecordDataType nested ? nested.getChildSchema() : null);
    } else if (value instanceof Object[] array) {
      objects(array, type);
    } else if (value instanceof Map<?, ?> map) {
      map(map, type);
    } else if (value instanceof Collection<?> elements) {
      array(elements, type);
    } else if (value instanceof Temporal && !isTemporal(type)) {
      // NiFi infers a string for the classes of java.time.
      json.writeString(value.toString());
    } else {
      other(value);
    }
  }

  private static boolean isTemporal(DataType type) {
    if (type instanceof ChoiceDataType choice) {
      return choice.getPossibleSubTypes().stream().anyMatch(RecordEncoder::isTemporal);
    }
    return type != null && switch (type.getFieldType()) {
      case DATE, TIME, TIMESTAMP -> true;
      default -> false;
    };
  }

  private void number(Number number) throws IOException {
    if (number instanceof Integer || number instanceof Long || number instanceof Short || number instanceof Byte) {
      json.writeNumber(number.longValue());
    } else if (number instanceof BigDecimal decimal) {
      json.writeNumber(Math.abs(decimal.scale()) <= MOST_PLAIN_SCALE ? decimal.toPlainString() : decimal.toString());
    } else if (number instanceof Double || number instanceof Float) {
      String spelling = spellings.get(number);
      json.writeNumber(spelling != null ? spelling : withoutSmallExponent(number));
    } else if (number instanceof BigInteger) {
      json.writeNumber(number.toString());
    } else if (number.doubleValue() == number.longValue()) {
      json.writeNumber(number.longValue());
    } else {
      json.writeNumber(number.doubleValue());
    }
  }

  /** Java spells 12345678.5 with an exponent, which the content is unlikely to have had. */
  private static String withoutSmallExponent(Number real) {
    String text = real.toString();
    double size = Math.abs(real.doubleValue());
    if (text.indexOf('E') < 0 || size < LEAST_PLAIN_REAL || size >= MOST_PLAIN_REAL) {
      return text;
    }
    BigDecimal digits = new BigDecimal(text).stripTrailingZeros();
    return digits.setScale(Math.max(digits.scale(), 1)).toPlainString();
  }

  private void objects(Object[] array, DataType type) throws IOException {
    if (array.length == 0 && array != Blocks.NO_BYTES || !Arrays.stream(array).allMatch(Byte.class::isInstance)) {
      array(Arrays.asList(array), type);
      return;
    }
    byte[] bytes = new byte[array.length];
    for (int index = 0; index < bytes.length; index++) {
      bytes[index] = (Byte) array[index];
    }
    bytes(bytes);
  }

  private void array(Iterable<?> elements, DataType type) throws IOException {
    json.writeStartArray();
    for (Object element : elements) {
      value(element, type instanceof ArrayDataType array ? array.getElementType() : null);
    }
    json.writeEndArray();
  }

  private void map(Map<?, ?> map, DataType type) throws IOException {
    // Any object of JavaScript is a Map, an array too.
    if (!(map instanceof AbstractMap) && map instanceof JSObject object && object.isArray()) {
      array(object.values(), type);
      return;
    }
    json.writeStartObject();
    for (Map.Entry<?, ?> entry : map.entrySet()) {
      json.writeFieldName(String.valueOf(entry.getKey()));
      value(entry.getValue(), type instanceof MapDataType own ? own.getValueType() : null);
    }
    json.writeEndObject();
  }

  private void other(Object value) throws IOException {
    switch (value) {
      case java.sql.Date date -> other(date.toLocalDate());
      case LocalDate date -> tagged(Blocks.DATE, date.toEpochDay());
      case Time time -> tagged(Blocks.TIME, PreciseTime.nanosOfDay(time));
      case LocalTime time -> tagged(Blocks.TIME, time.toNanoOfDay());
      case Timestamp timestamp -> timestamp(timestamp.toInstant());
      case Date date -> timestamp(date.toInstant());
      case Calendar calendar -> timestamp(calendar.toInstant());
      case Instant instant -> timestamp(instant);
      case LocalDateTime local -> timestamp(local.atZone(ZoneId.systemDefault()).toInstant());
      case OffsetDateTime moment -> timestamp(moment.toInstant());
      case ZonedDateTime moment -> timestamp(moment.toInstant());
      case byte[] bytes -> bytes(bytes);
      case ByteBuffer shared -> {
        byte[] bytes = new byte[shared.remaining()];
        shared.duplicate().get(bytes);
        bytes(bytes);
      }
      default -> {
        if (value.getClass().isArray()) {
          Object[] boxed = new Object[Array.getLength(value)];
          Arrays.setAll(boxed, index -> Array.get(value, index));
          array(Arrays.asList(boxed), null);
        } else {
          json.writeString(value.toString());
        }
      }
    }
  }

  private void tagged(String tag, long number) throws IOException {
    json.writeStartObject();
    json.writeNumberField(tag, number);
    json.writeEndObject();
  }

  private void timestamp(Instant instant) throws IOException {
    json.writeStartObject();
    json.writeFieldName(Blocks.TIMESTAMP);
    json.writeArray(new long[] {instant.getEpochSecond(), instant.getNano()}, 0, 2);
    json.writeEndObject();
  }

  private void bytes(byte[] bytes) throws IOException {
    json.writeStartObject();
    json.writeBinaryField(Blocks.BYTES, bytes);
    json.writeEndObject();
  }
}
