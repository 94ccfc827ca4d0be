package sluice.worker.services;

import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.nifi.serialization.record.MapRecord;
import org.apache.nifi.serialization.record.RecordField;
import org.apache.nifi.serialization.record.SerializedForm;

/**
 * A record that came from the engine. As long as it is unchanged, a writer gets its original text, which is faster and
 * keeps the spelling of its numbers.
 */
final class BlockRecord extends MapRecord {
  /** The values of a record, which note their changes. */
  static final class Values extends LinkedHashMap<String, Object> {
    private static final long serialVersionUID = 1;

    private transient List<String> addedNames = List.of();
    private int loadedSize;
    private boolean isChanged;

    Values(int expectedSize) {
      super(expectedSize + expectedSize / 3 + 2);
    }

    void load(String name, Object value) {
      super.put(name, value);
      loadedSize = size();
    }

    @Override
    public Object put(String name, Object value) {
      int sizeBefore = size();
      Object before = super.put(name, value);
      if (size() > sizeBefore) {
        isChanged = true;
        if (addedNames.isEmpty()) {
          addedNames = new ArrayList<>();
        }
        if (!addedNames.contains(name)) {
          addedNames.add(name);
        }
      }
      isChanged |= !Objects.equals(before, value);
      return before;
    }

    boolean isUnchanged() {
      return !isChanged && size() == loadedSize;
    }
  }

  /**
   * Where a record lies in its block.
   *
   * @param isVerbatim the record is as JSON content has it
   * @param isStandardJson it has no tags
   * @param parts for each value in it that can be changed in place, whether it is unchanged
   * @param spellings the text of some of its floating-point numbers, by their identity
   */
  record Origin(byte[] block, int offset, int length, boolean isVerbatim, boolean isStandardJson,
      List<BooleanSupplier> parts, Map<Number, String> spellings) {
    String text() {
      return new String(block, offset, length, StandardCharsets.UTF_8);
    }
  }

  /** Bounds the list of a record that a script keeps and sets again and again. */
  private static final int MOST_UNTYPED_NAMES = 1000;

  private final EngineSchema schemaAsSent;
  private final Values tracked;
  private final Origin origin;
  /** Fields that have been set by name, and whose types have not been worked out. */
  private List<String> untypedNames = List.of();

  /** `origin` is null for a nested record. */
  BlockRecord(EngineSchema schema, Values values, Origin origin) {
    super(schema, values);
    this.schemaAsSent = schema;
    this.tracked = values;
    this.origin = origin;
  }

  boolean isUnchanged() {
    return tracked.isUnchanged() && getSchema() == schemaAsSent && schemaAsSent.isAsSent();
  }

  /** Null if anything in it has changed. */
  Origin origin() {
    if (origin == null || !isUnchanged()) {
      return null;
    }
    for (BooleanSupplier part : origin.parts()) {
      if (!part.getAsBoolean()) {
        return null;
      }
    }
    return origin;
  }

  Map<Number, String> spellings() {
    return origin == null ? Map.of() : origin.spellings();
  }

  /** The fields that have been given a value and had none. */
  List<String> addedNames() {
    return tracked.addedNames;
  }

  @Override
  public Optional<SerializedForm> getSerializedForm() {
    Origin text = origin();
    return text != null && text.isVerbatim() && text.isStandardJson() && !tracked.containsValue(null)
        ? Optional.of(SerializedForm.of(text.text(), "application/json")) : Optional.empty();
  }

  /** Puts off finding the value's type, which takes longer than most scripts and which a writer seldom needs. */
  @Override
  public void setValue(String name, Object value) {
    RecordField field = getSchema().getField(name).orElse(null);
    tracked.put(field != null ? field.getFieldName() : name, value);
    untypedNames = untypedNames.isEmpty() ? new ArrayList<>() : untypedNames;
    untypedNames.add(name);
    if (untypedNames.size() > MOST_UNTYPED_NAMES) {
      findTypes();
    }
  }

  @Override
  public void setValue(RecordField field, Object value) {
    findTypes();
    super.setValue(field, value);
  }

  @Override
  public void incorporateInactiveFields() {
    findTypes();
    super.incorporateInactiveFields();
  }

  private void findTypes() {
    List<String> names = untypedNames;
    untypedNames = List.of();
    for (String name : names) {
      if (tracked.containsKey(name)) {
        super.setValue(name, tracked.get(name));
      }
    }
  }

  /** The first record to rename a field renames it in the schema that all share. The others move just their value. */
  @Override
  public boolean rename(RecordField field, String newName) {
    if (super.rename(field, newName)) {
      return true;
    }
    boolean isRenamed = getSchema().getField(newName).isPresent() && !tracked.containsKey(newName);
    if (isRenamed && tracked.containsKey(field.getFieldName())) {
      tracked.put(newName, tracked.remove(field.getFieldName()));
    }
    return isRenamed;
  }
}
