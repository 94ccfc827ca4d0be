package sluice.worker.services;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.nifi.serialization.record.DataType;
import org.apache.nifi.serialization.record.RecordField;
import org.apache.nifi.serialization.record.RecordFieldType;
import org.apache.nifi.serialization.record.type.RecordDataType;
import org.apache.nifi.serialization.record.util.DataTypeUtils;
import sluice.worker.Json;

/** Makes NiFi's schema of Avro's JSON. */
final class SchemaParser {
  private static final DataType BYTES = RecordFieldType.ARRAY.getArrayDataType(RecordFieldType.BYTE.getDataType());

  private final String text;
  private final String registeredName;
  private final Map<String, DataType> named = new HashMap<>();

  private SchemaParser(String text, String registeredName) {
    this.text = text;
    this.registeredName = registeredName;
  }

  /** Throws a RuntimeException if the text is not a record's schema. */
  static EngineSchema parse(String text) {
    return parse(text, null);
  }

  /** `registeredName` is the one that a registry has it under, or null. */
  static EngineSchema parse(String text, String registeredName) {
    DataType type = new SchemaParser(text, registeredName).type(Json.parse(text), "");
    return (EngineSchema) ((RecordDataType) type).getChildSchema();
  }

  private DataType type(Object json, String namespace) {
    if (json instanceof String name) {
      return byName(name, namespace);
    }
    if (json instanceof List<?> options) {
      List<DataType> types = new ArrayList<>();
      for (Object option : options) {
        if (!isNullable(option)) {
          types.add(type(option, namespace));
        }
      }
      if (types.size() > 1) {
        return RecordFieldType.CHOICE.getChoiceDataType(types);
      }
      return types.isEmpty() ? RecordFieldType.STRING.getDataType() : types.getFirst();
    }
    Map<String, Object> object = Json.object(json);
    Object base = object.get("type");
    return switch (base instanceof String name ? name : "") {
      case "record", "error" -> record(object, namespace);
      case "enum" -> declare(object, namespace, RecordFieldType.ENUM.getEnumDataType(texts(object.get("symbols"))));
      case "fixed" -> declare(object, namespace, logical(object, BYTES));
      case "array" -> RecordFieldType.ARRAY.getArrayDataType(type(object.get("items"), namespace),
          isNullable(object.get("items")));
      case "map" -> RecordFieldType.MAP.getMapDataType(type(object.get("values"), namespace),
          isNullable(object.get("values")));
      default -> logical(object, type(base, namespace));
    };
  }

  private static boolean isNullable(Object json) {
    if (json instanceof List<?> options) {
      return options.stream().anyMatch(SchemaParser::isNullable);
    }
    return json instanceof Map<?, ?> object ? isNullable(object.get("type")) : "null".equals(json);
  }

  private static List<String> texts(Object json) {
    return Json.array(json).stream().map(String::valueOf).toList();
  }

  private DataType byName(String name, String namespace) {
    return switch (name) {
      case "boolean" -> RecordFieldType.BOOLEAN.getDataType();
      case "int" -> RecordFieldType.INT.getDataType();
      case "long" -> RecordFieldType.LONG.getDataType();
      case "float" -> RecordFieldType.FLOAT.getDataType();
      case "double" -> RecordFieldType.DOUBLE.getDataType();
      case "string", "null" -> RecordFieldType.STRING.getDataType();
      case "bytes" -> BYTES;
      default -> {
        DataType type = named.getOrDefault(namespace + "." + name, named.get(name));
        if (type == null) {
          throw new IllegalArgumentException("the schema has no type " + name);
        }
        yield type;
      }
    };
  }

  private static DataType logical(Map<String, Object> object, DataType base) {
    String name = String.valueOf(object.get("logicalType"));
    return switch (name + " " + (base == BYTES ? "BYTES" : base.getFieldType())) {
      case "decimal BYTES" -> object.get("precision") instanceof Number precision
          ? RecordFieldType.DECIMAL.getDecimalDataType(precision.intValue(),
              object.get("scale") instanceof Number scale ? scale.intValue() : 0)
          : base;
      case "uuid STRING" -> RecordFieldType.UUID.getDataType();
      case "date INT" -> RecordFieldType.DATE.getDataType();
      case "time-millis INT", "time-micros LONG" -> new TemporalType(RecordFieldType.TIME, name);
      case "timestamp-millis LONG", "timestamp-micros LONG", "timestamp-nanos LONG" ->
          new TemporalType(RecordFieldType.TIMESTAMP, name);
      default -> base;
    };
  }

  private static String fullName(Map<String, Object> object, String outerNamespace) {
    String name = (String) object.get("name");
    String namespace = object.get("namespace") instanceof String own ? own : outerNamespace;
    return name.contains(".") || namespace.isEmpty() ? name : namespace + "." + name;
  }

  private DataType declare(Map<String, Object> object, String namespace, DataType type) {
    named.put(fullName(object, namespace), type);
    return type;
  }

  private DataType record(Map<String, Object> object, String outerNamespace) {
    String name = fullName(object, outerNamespace);
    int dot = name.lastIndexOf('.');
    String namespace = name.substring(0, Math.max(dot, 0));
    String ownName = name.substring(dot + 1);
    boolean isRoot = named.isEmpty();
    String identifier = isRoot && registeredName != null ? registeredName : ownName;
    EngineSchema schema = new EngineSchema(isRoot ? text : null, identifier, ownName, namespace);
    DataType type = declare(object, outerNamespace, RecordFieldType.RECORD.getRecordDataType(schema));
    List<RecordField> fields = new ArrayList<>();
    for (Object field : Json.array(object.get("fields"))) {
      fields.add(field(Json.object(field), namespace));
    }
    schema.define(fields);
    return type;
  }

  private RecordField field(Map<String, Object> object, String namespace) {
    String name = (String) object.get("name");
    DataType type = type(object.get("type"), namespace);
    Set<String> aliases = new LinkedHashSet<>(texts(object.get("aliases")));
    Object preset = object.get("default");
    boolean hasDefault = preset != null && SchemaPrinter.hasPlainDefault(type)
        && DataTypeUtils.isCompatibleDataType(preset, type);
    return new RecordField(name, type, hasDefault ? DataTypeUtils.convertType(preset, type, name) : null,
        aliases.isEmpty() ? Collections.emptySet() : aliases, isNullable(object.get("type")));
  }
}
