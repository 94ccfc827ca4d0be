package sluice.worker.services;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.math.BigDecimal;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.nifi.serialization.record.DataType;
import org.apache.nifi.serialization.record.Record;
import org.apache.nifi.serialization.record.RecordFieldType;
import org.apache.nifi.serialization.record.type.ArrayDataType;
import org.apache.nifi.serialization.record.type.ChoiceDataType;
import org.apache.nifi.serialization.record.type.MapDataType;
import org.apache.nifi.serialization.record.type.RecordDataType;
import sluice.worker.Message;

/** Makes NiFi's records of one block, one at a time, with the classes that NiFi's readers give for each type. */
final class BlockDecoder {
  private final byte[] block;
  private final boolean isVerbatim;
  private final boolean hasTags;
  private final JsonParser parser;
  private List<BooleanSupplier> parts;  // of the current record
  private Map<Number, String> spellings;  // likewise

  /** For an answer that has a block as its payload. */
  BlockDecoder(Message answer) throws IOException {
    block = answer.payload();
    isVerbatim = answer.json().containsKey("verbatim");
    hasTags = answer.json().containsKey("tags");
    parser = Blocks.JSON.createParser(block);
    parser.nextToken();
  }

  /** Null at the end. */
  Record next(EngineSchema schema) throws IOException {
    if (parser.nextToken() != JsonToken.START_OBJECT) {
      parser.close();
      return null;
    }
    int start = offset();
    begin();
    BlockRecord.Values values = members(parser.nextFieldName(), schema.typesAsSent(), null);
    return new BlockRecord(schema, values,
        new BlockRecord.Origin(block, start, offset() + 1 - start, isVerbatim, !hasTags, parts, spellings));
  }

  /** The members of the next record, which must exist. An object within it is a map. */
  Map<String, Object> nextWithoutSchema() throws IOException {
    try (parser) {
      parser.nextToken();
      begin();
      return members(parser.nextFieldName(), Map.of(), null);
    }
  }

  private void begin() {
    parts = List.of();
    spellings = Map.of();
  }

  private int offset() {
    return (int) parser.currentTokenLocation().getByteOffset();
  }

  private void watch(BooleanSupplier isUnchanged) {
    if (parts.isEmpty()) {
      parts = new ArrayList<>();
    }
    parts.add(isUnchanged);
  }

  private BlockRecord.Values members(String firstName, Map<String, DataType> types, DataType otherType)
      throws IOException {
    BlockRecord.Values values = new BlockRecord.Values(types.size());
    for (String name = firstName; name != null; name = parser.nextFieldName()) {
      values.load(name, value(parser.nextToken(), types.getOrDefault(name, otherType)));
    }
    return values;
  }

  /** `type` may be null. */
  private Object value(JsonToken token, DataType type) throws IOException {
    return switch (token) {
      case VALUE_STRING -> parser.getText();
      case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT -> number(token, type);
      case VALUE_TRUE -> Boolean.TRUE;
      case VALUE_FALSE -> Boolean.FALSE;
      case START_ARRAY -> array(type);
      case START_OBJECT -> object(type);
      default -> null;
    };
  }

  private static List<DataType> options(DataType type) {
    if (type instanceof ChoiceDataType choice) {
      return choice.getPossibleSubTypes();
    }
    return type == null ? List.of() : List.of(type);
  }

  private Object number(JsonToken token, DataType type) throws IOException {
    RecordFieldType kind = type == null ? RecordFieldType.CHOICE : type.getFieldType();
    if (kind == RecordFieldType.LONG && token == JsonToken.VALUE_NUMBER_INT
        && parser.getNumberType() == JsonParser.NumberType.INT) {
      return parser.getLongValue();
    }
    if (kind == RecordFieldType.FLOAT) {
      return spelled(parser.getFloatValue());
    }
    if (kind == RecordFieldType.DECIMAL && !parser.isNaN()) {
      return parser.getDecimalValue();
    }
    if (kind == RecordFieldType.DOUBLE || token == JsonToken.VALUE_NUMBER_FLOAT) {
      return spelled(parser.getDoubleValue());
    }
    return parser.getNumberValue();
  }

  /** Notes the current token if it is a spelling such as 12.50 or 5, which the number would not be printed with. */
  private Number spelled(Number real) throws IOException {
    char last = parser.getTextCharacters()[parser.getTextOffset() + parser.getTextLength() - 1];
    if (last == '0' || parser.currentToken() == JsonToken.VALUE_NUMBER_INT) {
      spellings = spellings.isEmpty() ? new IdentityHashMap<>(2) : spellings;
      spellings.put(real, parser.getText());
    }
    return real;
  }

  private Object[] array(DataType type) throws IOException {
    DataType elementType = null;
    for (DataType option : options(type)) {
      if (option instanceof ArrayDataType array && array.getElementType().getFieldType() != RecordFieldType.BYTE) {
        elementType = array.getElementType();
      }
    }
    List<Object> elements = new ArrayList<>();
    for (JsonToken token = parser.nextToken(); token != JsonToken.END_ARRAY; token = parser.nextToken()) {
      elements.add(value(token, elementType));
    }
    Object[] array = elements.toArray();
    watch(() -> elements.equals(Arrays.asList(array)));
    return array;
  }

  private Object object(DataType type) throws IOException {
    int start = type instanceof ChoiceDataType ? offset() : 0;
    String firstName = parser.nextFieldName();
    Object tagged = hasTags && firstName != null && firstName.startsWith("\0") ? tagged(firstName) : null;
    if (tagged != null) {
      parser.nextToken();
      return tagged;
    }
    DataType option = type instanceof ChoiceDataType choice ? objectOption(choice, start) : type;
    if (option instanceof RecordDataType nested) {
      EngineSchema schema = (EngineSchema) nested.getChildSchema();
      BlockRecord record = new BlockRecord(schema, members(firstName, schema.typesAsSent(), null), null);
      watch(record::isUnchanged);
      return record;
    }
    // Code changes a map in more ways than a record's values, so this one is compared with a copy.
    DataType valueType = option instanceof MapDataType own ? own.getValueType() : null;
    Map<String, Object> map = members(firstName, Map.of(), valueType);
    Map<String, Object> copy = new HashMap<>(map);
    watch(() -> copy.equals(map));
    return map;
  }

  /** Of the records that have all of the object's names the smallest, or else a map. Null if there is neither. */
  private DataType objectOption(ChoiceDataType choice, int start) throws IOException {
    List<String> names = new ArrayList<>();
    try (JsonParser ahead = Blocks.JSON.createParser(block, start, block.length - start)) {
      ahead.nextToken();
      for (String name = ahead.nextFieldName(); name != null; name = ahead.nextFieldName()) {
        names.add(name);
        ahead.nextToken();
        ahead.skipChildren();
      }
    }
    DataType best = null;
    int fewestFields = Integer.MAX_VALUE;
    for (DataType option : choice.getPossibleSubTypes()) {
      if (option instanceof RecordDataType nested) {
        Map<String, DataType> types = ((EngineSchema) nested.getChildSchema()).typesAsSent();
        if (types.size() < fewestFields && types.keySet().containsAll(names)) {
          best = option;
          fewestFields = types.size();
        }
      } else if (option instanceof MapDataType && best == null) {
        best = option;
      }
    }
    return best;
  }

  /** Null if the name is no tag. */
  private Object tagged(String name) throws IOException {
    return switch (name) {
      case Blocks.DECIMAL -> new BigDecimal(parser.nextTextValue());
      case Blocks.BYTES -> bytes();
      case Blocks.DATE -> watched(java.sql.Date.valueOf(LocalDate.ofEpochDay(parser.nextLongValue(0))));
      case Blocks.TIME -> watched(PreciseTime.of(parser.nextLongValue(0)));
      case Blocks.TIMESTAMP -> {
        parser.nextToken();
        Instant instant = Instant.ofEpochSecond(parser.nextLongValue(0), parser.nextLongValue(0));
        parser.nextToken();
        yield watched(Timestamp.from(instant));
      }
      default -> null;
    };
  }

  private Date watched(Date date) {
    Object copy = date.clone();
    watch(() -> copy.equals(date));
    return date;
  }

  /** NiFi's records have bytes as an array of objects. */
  private Object[] bytes() throws IOException {
    parser.nextToken();
    byte[] bytes = parser.getBinaryValue();
    Object[] boxed = bytes.length == 0 ? Blocks.NO_BYTES : new Object[bytes.length];
    Arrays.setAll(boxed, index -> bytes[index]);
    watch(() -> {
      for (int index = 0; index < bytes.length; index++) {
        if (!(boxed[index] instanceof Byte one) || one != bytes[index]) {
          return false;
        }
      }
      return true;
    });
    return boxed;
  }
}
