#include <algorithm>

#include <sluice/flows/modules/parquet/conventions.hpp>
#include <sluice/flows/modules/parquet/read/file_schema.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::parquet_module {
namespace {

using records::Type;
using records::TypeKind;
using thrift::ConvertedType;
using thrift::FieldRepetitionType;
using thrift::SchemaElement;
using Layout = ReadColumn::Layout;

constexpr std::int32_t max_precision = 1000;
constexpr std::int32_t int96_bytes = 12;
constexpr std::int32_t uuid_bytes = 16;

/// An element of the footer's flat list, with those below it.
struct Node {
  SchemaElement element;
  std::vector<Node> children;

  bool is(ConvertedType::type type) const { return element.__isset.converted_type && element.converted_type == type; }
  bool is_repeated() const { return element.repetition_type == FieldRepetitionType::REPEATED; }
  bool is_optional() const { return element.repetition_type == FieldRepetitionType::OPTIONAL; }
  const thrift::_LogicalType__isset& logical() const { return element.logicalType.__isset; }
};

Node take_node(const std::vector<SchemaElement>& elements, std::size_t& next, std::size_t level) {
  if (level > max_levels) throw Error("its schema nests more than {} levels deep", max_levels);
  if (next == elements.size()) throw Error("its schema is cut short");
  Node node{elements[next++]};
  if (!is_valid_utf8(node.element.name)) throw Error("the name of a column is not valid UTF-8");
  if (static_cast<unsigned>(node.element.repetition_type) > FieldRepetitionType::REPEATED) {
    throw Error("its schema is damaged");
  }
  for (std::int32_t index = 0; index < node.element.num_children; ++index) {
    node.children.push_back(take_node(elements, next, level + 1));
  }
  return node;
}

std::uint32_t second_digits(const thrift::TimeUnit& unit) {
  return unit.__isset.NANOS ? 9 : (unit.__isset.MICROS ? 6 : 3);
}

bool is_decimal(const Node& leaf) { return leaf.logical().DECIMAL || leaf.is(ConvertedType::DECIMAL); }

Type decimal_type(const Node& leaf) {
  const SchemaElement& element = leaf.element;
  const std::int32_t precision = leaf.logical().DECIMAL ? element.logicalType.DECIMAL.precision : element.precision;
  const std::int32_t scale = leaf.logical().DECIMAL ? element.logicalType.DECIMAL.scale : element.scale;
  if (precision < 1 || precision > max_precision || scale < 0 || scale > precision) {
    throw Error("the column {} is a decimal({},{})", quote(element.name), precision, scale);
  }
  return {.kind = TypeKind::decimal,
          .precision = static_cast<std::uint32_t>(precision),
          .scale = static_cast<std::uint32_t>(scale)};
}

ReadColumn integer_column(const Node& leaf, Layout layout) {
  const thrift::LogicalType& logical = leaf.element.logicalType;
  const bool is_long = layout == Layout::int64;
  const auto temporal = [&](TypeKind kind, std::uint32_t digits) {
    return ReadColumn{layout, {.kind = kind, .scale = digits}};
  };
  if (is_decimal(leaf)) return {layout, decimal_type(leaf)};
  if (leaf.logical().DATE || leaf.is(ConvertedType::DATE)) return temporal(TypeKind::date, 0);
  if (leaf.logical().TIME) return temporal(TypeKind::time, second_digits(logical.TIME.unit));
  if (leaf.is(ConvertedType::TIME_MILLIS)) return temporal(TypeKind::time, 3);
  if (leaf.is(ConvertedType::TIME_MICROS)) return temporal(TypeKind::time, 6);
  if (leaf.logical().TIMESTAMP) {
    ReadColumn column = temporal(TypeKind::timestamp, second_digits(logical.TIMESTAMP.unit));
    column.is_local = !logical.TIMESTAMP.isAdjustedToUTC;
    return column;
  }
  if (leaf.is(ConvertedType::TIMESTAMP_MILLIS)) return temporal(TypeKind::timestamp, 3);
  if (leaf.is(ConvertedType::TIMESTAMP_MICROS)) return temporal(TypeKind::timestamp, 6);

  const bool is_unsigned = leaf.logical().INTEGER ? !logical.INTEGER.isSigned && logical.INTEGER.bitWidth >= 32
                                                  : leaf.is(ConvertedType::UINT_32) || leaf.is(ConvertedType::UINT_64);
  if (!is_unsigned) return {layout, {.kind = is_long ? TypeKind::int64 : TypeKind::int32}};
  if (is_long) return {Layout::uint64, {.kind = TypeKind::decimal, .precision = 20}};
  return {Layout::uint32, {.kind = TypeKind::int64}};
}

bool is_half_float(const SchemaElement& element) {
  return element.logicalType.__isset.FLOAT16 && element.type == thrift::Type::FIXED_LEN_BYTE_ARRAY &&
         element.type_length == 2;
}

ReadColumn binary_column(const Node& leaf) {
  const bool is_fixed = leaf.element.type == thrift::Type::FIXED_LEN_BYTE_ARRAY;
  if (is_fixed && leaf.element.type_length <= 0) throw Error("the column {} has no length", quote(leaf.element.name));
  if (is_half_float(leaf.element)) return {Layout::float32, {.kind = TypeKind::float32}};
  if (is_decimal(leaf)) return {Layout::bytes, decimal_type(leaf)};
  if (leaf.logical().UUID && is_fixed && leaf.element.type_length == uuid_bytes) {
    return {Layout::bytes, {.kind = TypeKind::uuid}};
  }
  const bool is_text = leaf.logical().STRING || leaf.logical().ENUM || leaf.logical().JSON ||
                       leaf.is(ConvertedType::UTF8) || leaf.is(ConvertedType::ENUM) || leaf.is(ConvertedType::JSON);
  return {Layout::bytes, {.kind = is_text ? TypeKind::string : TypeKind::bytes}};
}

ReadColumn leaf_column(const Node& leaf) {
  if (!leaf.element.__isset.type) throw Error("the column {} has neither a type nor fields", quote(leaf.element.name));
  switch (leaf.element.type) {
    case thrift::Type::BOOLEAN:
      return {Layout::boolean, {.kind = TypeKind::boolean}};
    case thrift::Type::INT32:
      return integer_column(leaf, Layout::int32);
    case thrift::Type::INT64:
      return integer_column(leaf, Layout::int64);
    case thrift::Type::INT96:
      return {Layout::int96, {.kind = TypeKind::timestamp, .scale = 9}};
    case thrift::Type::FLOAT:
      return {Layout::float32, {.kind = TypeKind::float32}};
    case thrift::Type::DOUBLE:
      return {Layout::float64, {.kind = TypeKind::float64}};
    case thrift::Type::BYTE_ARRAY:
    case thrift::Type::FIXED_LEN_BYTE_ARRAY:
      return binary_column(leaf);
    default:
      throw Error("the column {} has an unknown type", quote(leaf.element.name));
  }
}

ReadColumn around(Layout layout, Type type, ReadColumn child) {
  ReadColumn column{layout, std::move(type)};
  column.children.push_back(std::move(child));
  return column;
}

ReadColumn list_of(ReadColumn item) {
  Type type{.kind = TypeKind::array, .is_nullable = false, .items = {item.type}};
  return around(Layout::list, std::move(type), std::move(item));
}

bool has_union_groups(const thrift::FileMetaData& footer) {
  return std::ranges::any_of(footer.key_value_metadata, [](const thrift::KeyValue& entry) {
    const bool is_from_avro = entry.key == "parquet.avro.schema";
    return is_from_avro ? entry.value.find('"' + union_member_name(0) + '"') == std::string::npos
                        : entry.key == unions_key;
  });
}

class SchemaReader {
 public:
  explicit SchemaReader(bool has_unions) : has_unions_(has_unions) {}

  ReadColumn record(const Node& group) const {
    ReadColumn column;
    std::vector<records::Field> fields;
    for (const Node& child : group.children) {
      column.children.push_back(field(child));
      fields.push_back({child.element.name, column.children.back().type});
    }
    column.type = {.kind = TypeKind::record,
                   .is_nullable = false,
                   .record = std::make_shared<const records::Schema>(std::move(fields))};
    return column;
  }

 private:
  ReadColumn field(const Node& node) const {
    if (node.is_repeated()) return list_of(repeated_item(node));
    ReadColumn column = node.children.empty() ? leaf_column(node) : group(node);
    column.type.is_nullable = node.is_optional();
    return column;
  }

  /// For a repeated group of one field, DuckDB's list holds that field without a structure around it.
  ReadColumn repeated_item(const Node& node) const {
    ReadColumn item = node.children.empty() ? leaf_column(node) : group(node);
    item.type.is_nullable = false;
    if (item.layout == Layout::wrapper) return std::move(item.children.front());
    if (item.children.size() == 1) item.layout = Layout::only_field;
    return item;
  }

  ReadColumn group(const Node& node) const {
    const bool has_list = node.children.size() == 1 && node.children.front().is_repeated();
    const bool is_map = node.logical().MAP || node.is(ConvertedType::MAP) || node.is(ConvertedType::MAP_KEY_VALUE);
    if (!has_list || !(is_map || node.logical().LIST || node.is(ConvertedType::LIST))) return record_or_choice(node);

    const Node& repeated = node.children.front();
    ReadColumn list = is_map && repeated.children.size() == 2 ? map(repeated) : list_of(element(node, repeated));
    Type type = list.type;
    return around(Layout::wrapper, std::move(type), std::move(list));
  }

  /// The repeated group of a list has the element as its one field, except in the forms that older writers use.
  ReadColumn element(const Node& list, const Node& repeated) const {
    const std::string& name = repeated.element.name;
    const bool is_element = repeated.children.size() != 1 || repeated.children.front().is_repeated() ||
                            name == "array" || name == list.element.name + "_tuple";
    return is_element ? repeated_item(repeated) : field(repeated.children.front());
  }

  ReadColumn map(const Node& entries) const {
    ReadColumn entry = record(entries);
    Type type{.kind = TypeKind::map, .is_nullable = false, .items = {entry.children.back().type}};
    return around(Layout::list, std::move(type), std::move(entry));
  }

  ReadColumn record_or_choice(const Node& node) const {
    ReadColumn column = record(node);
    if (!has_unions_ || node.children.size() < 2) return column;
    Type choice{.kind = TypeKind::choice};
    for (const records::Field& member : column.type.record->fields()) {
      if (member.name != union_member_name(choice.items.size()) || member.type.kind == TypeKind::choice) return column;
      choice.items.push_back(member.type);
      choice.items.back().is_nullable = false;
    }
    column.type = std::move(choice);
    return column;
  }

  bool has_unions_;
};

void remove_annotations(SchemaElement& element, std::size_t index) {
  element.name = std::to_string(index);
  element.__isset.converted_type = false;
  if (is_half_float(element)) {
    element.logicalType = {};
    element.logicalType.__isset.FLOAT16 = true;
    return;
  }
  element.__isset.logicalType = false;
  if (element.type == thrift::Type::INT96) {
    element.type = thrift::Type::FIXED_LEN_BYTE_ARRAY;
    element.__set_type_length(int96_bytes);
  }
}

}  // namespace

ReadColumn take_file_schema(thrift::FileMetaData& footer) {
  if (footer.schema.size() > records::max_fields) throw Error("it has more than {} columns", records::max_fields);
  std::size_t next = 0;
  const Node root = take_node(footer.schema, next, 0);
  if (next != footer.schema.size()) throw Error("its schema is damaged");
  ReadColumn column = SchemaReader(has_union_groups(footer)).record(root);
  for (std::size_t index = 0; index < footer.schema.size(); ++index) remove_annotations(footer.schema[index], index);
  return column;
}

}  // namespace sluice::parquet_module
