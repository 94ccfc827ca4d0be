#include <algorithm>

#include <sluice/flows/modules/parquet/conventions.hpp>
#include <sluice/flows/modules/parquet/write/annotations.hpp>
#include <sluice/flows/modules/parquet/write/column_buffer.hpp>

namespace sluice::parquet_module {
namespace {

using records::TypeKind;
using thrift::ConvertedType;

void list_columns(const ColumnBuffer& parent, std::vector<const ColumnBuffer*>& columns) {
  for (const ColumnBuffer& child : parent.children()) {
    columns.push_back(&child);
    list_columns(child, columns);
  }
}

template <class TimeType>
TimeType in_utc(std::uint32_t second_digits) {
  TimeType type;
  type.isAdjustedToUTC = true;
  type.unit.__isset.NANOS = second_digits == 9;
  type.unit.__isset.MICROS = second_digits == 6;
  type.unit.__isset.MILLIS = second_digits <= 3;
  return type;
}

/// Sets both the logical type and, for older readers, the converted type.
void annotate_leaf(const records::Type& type, thrift::SchemaElement& element) {
  const auto by_unit = [&](ConvertedType::type millis, ConvertedType::type micros) {
    element.__set_converted_type(type.scale == 6 ? micros : millis);
    element.__isset.converted_type = type.scale != 9;
  };
  thrift::LogicalType& logical = element.logicalType;
  if (type.kind == TypeKind::decimal) {
    element.__set_converted_type(ConvertedType::DECIMAL);
    element.__set_precision(static_cast<std::int32_t>(type.precision));
    element.__set_scale(static_cast<std::int32_t>(type.scale));
    logical.__isset.DECIMAL = true;
    logical.DECIMAL.precision = element.precision;
    logical.DECIMAL.scale = element.scale;
  } else if (type.kind == TypeKind::date) {
    element.__set_converted_type(ConvertedType::DATE);
    logical.__isset.DATE = true;
  } else if (type.kind == TypeKind::time) {
    by_unit(ConvertedType::TIME_MILLIS, ConvertedType::TIME_MICROS);
    logical.__set_TIME(in_utc<thrift::TimeType>(type.scale));
  } else if (type.kind == TypeKind::timestamp) {
    by_unit(ConvertedType::TIMESTAMP_MILLIS, ConvertedType::TIMESTAMP_MICROS);
    logical.__set_TIMESTAMP(in_utc<thrift::TimestampType>(type.scale));
  } else {
    return;
  }
  element.__isset.logicalType = true;
}

/// Whether it has a choice, and no record that would be taken for one.
bool needs_unions_key(const std::vector<const ColumnBuffer*>& columns) {
  const auto is_choice = [](const ColumnBuffer* column) { return column->type().kind == TypeKind::choice; };
  return std::ranges::any_of(columns, is_choice) && std::ranges::none_of(columns, [&](const ColumnBuffer* column) {
           return !is_choice(column) && !column->children().empty() &&
                  column->children().front().name() == union_member_name(0);
         });
}

}  // namespace

void annotate(const ColumnBuffer& columns, thrift::FileMetaData& footer) {
  std::vector<const ColumnBuffer*> all;
  list_columns(columns, all);
  if (needs_unions_key(all)) {
    footer.key_value_metadata.emplace_back().key = unions_key;
    footer.key_value_metadata.back().__set_value("true");
    footer.__isset.key_value_metadata = true;
  }

  std::erase_if(all, [](const ColumnBuffer* column) { return !column->children().empty(); });
  std::size_t index = 0;
  for (thrift::SchemaElement& element : footer.schema) {
    if (!element.__isset.type) continue;
    const ColumnBuffer& leaf = *all.at(index);
    annotate_leaf(leaf.type(), element);
    if (leaf.type().kind == TypeKind::decimal && leaf.layout() == ColumnBuffer::Layout::bytes) {
      // Bytes sort otherwise than the numbers that they stand for, so their least and greatest would mislead a reader.
      for (thrift::RowGroup& group : footer.row_groups) group.columns[index].meta_data.__isset.statistics = false;
    }
    ++index;
  }
}

}  // namespace sluice::parquet_module
