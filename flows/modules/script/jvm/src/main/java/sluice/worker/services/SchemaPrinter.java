package sluice.worker.services;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.nifi.serialization.record.DataType;
import org.apache.nifi.serialization.record.RecordField;
import org.apache.nifi.serialization.record.RecordFieldType;
import org.apache.nifi.serialization.record.RecordSchema;
import org.apache.nifi.serialization.record.type.ArrayDataType;
import org.apache.nifi.serialization.record.type.ChoiceDataType;
import org.apache.nifi.serialization.record.type.DecimalDataType;
import org.apache.nifi.serialization.record.type.EnumDataType;
import org.apache.nifi.serialization.record.type.MapDataType;
import org.apache.nifi.serialization.record.type.RecordDataType;
import org.apache.nifi.serialization.record.util.DataTypeUtils;
import sluice.worker.Json;

/** Prints NiFi's schema as Avro's JSON. */
final class SchemaPrinter {
  private static final String NAMESPACE = "org.apache.nifi";
  /** For a type that does not say how many digits it has. */
  private static final int USUAL_PRECISION = 38;
  /** For a type that does not say what it holds. */
  private static final List<Object> ANY_SCALAR = List.of("boolean", "long", "double", "string", "null");

  private final Map<RecordSchema, String> recordNames = new IdentityHashMap<>();
  private final Set<String> names = new HashSet<>();

  private SchemaPrinter() {}

  /** The text that the schema came from, if that still describes it, since the engine may know more about that one. */
  static String print(RecordSchema schema) {
    String text = schema.getSchemaFormat().orElse("").equals("avro") ? schema.getSchemaText().orElse(null) : null;
    if (text != null && describes(text, schema)) {
      return text;
    }
    return Json.write(new SchemaPrinter().record(schema, NAMESPACE + ".nifiRecord"));
  }

  /** Whether Avro spells a default of this type as Java does. */
  static boolean hasPlainDefault(DataType type) {
    return switch (type.getFieldType()) {
      case BOOLEAN, INT, LONG, FLOAT, DOUBLE, STRING, ENUM -> true;
      default -> false;
    };
  }

  private static boolean describes(String text, RecordSchema schema) {
    try {
      return SchemaParser.parse(text).equals(schema);
    } catch (RuntimeException notAvro) {
      return false;
    }
  }

  private static Map<String, Object> object(Object... namesAndValues) {
    Map<String, Object> object = new LinkedHashMap<>();
    for (int i = 0; i < namesAndValues.length; i += 2) {
      object.put((String) namesAndValues[i], namesAndValues[i + 1]);
    }
    return object;
  }

  /** Avro lets a name be defined only once. */
  private String unusedName(String wanted) {
    String name = wanted;
    for (int suffix = 2; !names.add(name); suffix++) {
      name = wanted + suffix;
    }
    return name;
  }

  private static String typeName(String fieldName) {
    return NAMESPACE + "." + fieldName.replaceAll("^(?=\\d)|\\W", "_") + "Type";
  }

  private Object record(RecordSchema schema, String otherwiseName) {
    if (recordNames.containsKey(schema)) {
      return recordNames.get(schema);
    }
    String name = unusedName(schema.getSchemaName()
        .map(own -> schema.getSchemaNamespace().orElse(NAMESPACE) + "." + own)
        .orElse(otherwiseName));
    recordNames.put(schema, name);
    List<Object> fields = new ArrayList<>();
    for (RecordField field : schema.getFields()) {
      String fieldName = field.getFieldName();
      DataType type = field.getDataType();
      Map<String, Object> json = object("name", fieldName, "type", union(type, field.isNullable(), fieldName));
      if (field.getDefaultValue() != null && hasPlainDefault(type)) {
        json.put("default", DataTypeUtils.convertType(field.getDefaultValue(), type, fieldName));
      }
      if (!field.getAliases().isEmpty()) {
        json.put("aliases", field.getAliases());
      }
      fields.add(json);
    }
    int dot = name.lastIndexOf('.');
    return object("type", "record", "name", name.substring(dot + 1), "namespace", name.substring(0, dot), "fields",
        fields);
  }

  private Object union(DataType type, boolean isNullable, String fieldName) {
    List<Object> options = new ArrayList<>();
    addOptions(type, fieldName, options);
    if (isNullable && !options.contains("null")) {
      options.add("null");
    }
    return options.size() == 1 ? options.getFirst() : options;
  }

  private void addOptions(DataType type, String fieldName, List<Object> options) {
    if (type instanceof ChoiceDataType choice) {
      choice.getPossibleSubTypes().forEach(option -> addOptions(option, fieldName, options));
      return;
    }
    boolean isUnknown = type == null || type.getFieldType() == RecordFieldType.CHOICE;
    for (Object option : isUnknown ? ANY_SCALAR : List.of(option(type, fieldName))) {
      if (!options.contains(option)) {
        options.add(option);
      }
    }
  }

  private Object option(DataType type, String fieldName) {
    return switch (type.getFieldType()) {
      case BOOLEAN -> "boolean";
      case BYTE, SHORT, INT -> "int";
      case LONG -> "long";
      case FLOAT -> "float";
      case DOUBLE -> "double";
      case BIGINT, DECIMAL -> type instanceof DecimalDataType decimal
          ? decimal(decimal.getPrecision(), decimal.getScale()) : decimal(USUAL_PRECISION, 0);
      case UUID -> logical("uuid");
      case DATE -> logical("date");
      case TIME -> logical(type instanceof TemporalType own ? own.logicalType() : "time-millis");
      case TIMESTAMP -> logical(type instanceof TemporalType own ? own.logicalType() : "timestamp-millis");
      case ENUM -> type instanceof EnumDataType own && own.getEnums() != null
          ? object("type", "enum", "name", unusedName(typeName(fieldName)), "symbols", own.getEnums()) : "string";
      case ARRAY -> array(type instanceof ArrayDataType own ? own : new ArrayDataType(null), fieldName);
      case MAP -> map(type instanceof MapDataType own ? own : new MapDataType(null), fieldName);
      case RECORD -> type instanceof RecordDataType own && own.getChildSchema() != null
          ? record(own.getChildSchema(), typeName(fieldName)) : map(new MapDataType(null), fieldName);
      default -> "string";
    };
  }

  private Object array(ArrayDataType type, String fieldName) {
    DataType element = type.getElementType();
    if (element != null && element.getFieldType() == RecordFieldType.BYTE) {
      return "bytes";
    }
    return object("type", "array", "items", union(element, type.isElementsNullable(), fieldName));
  }

  private Object map(MapDataType type, String fieldName) {
    return object("type", "map", "values", union(type.getValueType(), type.isValuesNullable(), fieldName));
  }

  private static Object logical(String name) {
    String base = switch (name) {
      case "uuid" -> "string";
      case "date", "time-millis" -> "int";
      default -> "long";
    };
    return object("type", base, "logicalType", name);
  }

  /** A BigDecimal's scale may be negative or above its precision, and Avro's may not. */
  private static Object decimal(int precision, int scale) {
    int fraction = Math.max(scale, 0);
    int digits = Math.max(Math.max(precision - scale, 0) + fraction, 1);
    return object("type", "bytes", "logicalType", "decimal", "precision", digits, "scale", fraction);
  }
}
