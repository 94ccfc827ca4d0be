#include <algorithm>
#include <array>
#include <limits>

#include <sluice/flows/modules/sql/read/property_values.hpp>
#include <sluice/flows/modules/sql/read/result_output.hpp>
#include <sluice/flows/sdk/records/record_writer.hpp>

namespace sluice::sql_module {
namespace {

constexpr auto record_writer = "Record Writer";
constexpr auto normalize_names = "Normalize Table/Column Names";
constexpr auto logical_types = "Use Avro Logical Types";
constexpr auto default_precision = "Default Decimal Precision";
constexpr auto default_scale = "Default Decimal Scale";
constexpr auto max_rows = "Max Rows Per Flow File";
constexpr auto batch_size = "Output Batch Size";
constexpr auto fetch_size = "Fetch Size";
constexpr auto compression_format = "Compression Format";

/// PostgreSQL's longest number has 147,455 digits.
constexpr std::uint64_t max_digits = 1'000'000;

struct Compression {
  std::string_view name;
  std::string_view codec;
};

// Avro has no LZO, and NiFi writes xz for it.
constexpr auto compressions = std::to_array<Compression>(
    {{"NONE", "null"}, {"DEFLATE", "deflate"}, {"SNAPPY", "snappy"}, {"BZIP2", "bzip2"}, {"LZO", "xz"}});

std::uint32_t digits_of(const Expression& value, const Scope& scope, std::string_view property) {
  return static_cast<std::uint32_t>(std::min(count_of(value, scope, property), max_digits));
}

}  // namespace

std::vector<PropertySpec> OutputProperties::specs(OutputFormat format, Expressions expressions) {
  const auto number = [&](const char* name, const char* summary, const char* preset, std::int64_t minimum = 0) {
    return PropertySpec{.name = name,
                        .summary = summary,
                        .type = PropertyType::integer,
                        .default_value = preset,
                        .expressions = expressions,
                        .minimum = minimum};
  };
  std::vector<PropertySpec> all{
      {normalize_names,
       format == OutputFormat::avro
           ? "Whether each character that Avro forbids in a name becomes `_`. If not, such a field is renamed too, and "
             "keeps its column's name as an alias."
           : "As in NiFi, it has no effect: a record writer gets the columns' own names.",
       PropertyType::boolean, "false"},
      {logical_types,
       "Whether decimals, dates, times and timestamps keep their types. If not they are strings, such as `1.50` and "
       "`2024-03-01 14:30:05.123456`. If so, a writer of text gives whole milliseconds unless it has a format, such as "
       "`yyyy-MM-dd HH:mm:ss.SSSSSS`.",
       PropertyType::boolean, "false"},
      number(default_precision, "With logical types: the digits of a decimal column that states no size.", "10", 1),
      number(default_scale,
             "How many of those come after the point. A value that does not fit is never rounded: Avro stores it as a "
             "string.",
             "0"),
      number(max_rows, "The most rows in one flowfile. With 0 the whole result is one flowfile.", "0"),
      number(batch_size,
             "How many flowfiles are sent together, while the result is still being read. With 0 they wait on the disk "
             "until it has ended, and get `fragment.count`.",
             "0"),
      number(fetch_size, "Not needed: results always stream.", "0")};
  if (format == OutputFormat::record_writer) all.insert(all.begin(), records::record_writer_property(record_writer));
  return all;
}

PropertySpec OutputProperties::compression_spec() {
  PropertySpec spec{.name = compression_format,
                    .summary = "How the blocks of the Avro file are compressed. As in NiFi, `LZO` gives xz.",
                    .type = PropertyType::choice,
                    .default_value = "NONE"};
  for (const Compression& compression : compressions) spec.choices.push_back({std::string(compression.name)});
  return spec;
}

std::vector<NifiRename> OutputProperties::old_keys(OutputFormat format) {
  std::vector<NifiRename> keys{{"dbf-user-logical-types", logical_types},
                               {"dbf-default-precision", default_precision},
                               {"dbf-default-scale", default_scale},
                               {"esql-max-rows", max_rows},
                               {"qdbt-max-rows", max_rows},
                               {"esql-output-batch-size", batch_size},
                               {"qdbt-output-batch-size", batch_size},
                               {"esql-fetch-size", fetch_size},
                               {"dbf-normalize", normalize_names}};
  if (format == OutputFormat::record_writer) {
    keys.insert(keys.end(), {{"esqlrecord-record-writer", record_writer},
                             {"qdbtr-record-writer", record_writer},
                             {"esqlrecord-normalize", normalize_names},
                             {"qdbtr-normalize", normalize_names}});
  }
  return keys;
}

std::vector<NifiRename> OutputProperties::new_keys(OutputFormat format) {
  std::vector<NifiRename> keys{{"Max Rows Per FlowFile", max_rows}};
  if (format == OutputFormat::avro) keys.push_back({"Normalize Table and Column Names", normalize_names});
  return keys;
}

std::vector<AttributeSpec> OutputProperties::attribute_specs(OutputFormat format) {
  const bool is_avro = format == OutputFormat::avro;
  std::vector<AttributeSpec> all{
      {"mime.type", is_avro ? "`application/avro-binary`." : "That of the record writer's format."},
      {"fragment.identifier", "With `Max Rows Per Flow File`: the same for all flowfiles of one result."},
      {"fragment.index", "With `Max Rows Per Flow File`: its place among them, from 0."},
      {"fragment.count", "With `Max Rows Per Flow File`, and no `Output Batch Size`: their number."}};
  if (!is_avro) all.push_back({"record.count", "The number of its records."});
  return all;
}

OutputProperties::OutputProperties(Setup& setup)
    : precision_(setup.expression(default_precision)),
      scale_(setup.expression(default_scale)),
      max_rows_(setup.expression(max_rows)),
      batch_size_(setup.expression(batch_size)) {
  fixed_.writer = setup.service<records::RecordWriter>(record_writer);
  fixed_.schema.is_for_avro = fixed_.writer == nullptr;
  fixed_.schema.uses_logical_types = setup.boolean(logical_types);
  fixed_.schema.normalizes_names = fixed_.schema.is_for_avro && setup.boolean(normalize_names);
  if (fixed_.writer && setup.boolean(normalize_names)) {
    setup.warn(normalize_names, "as in NiFi, it has no effect here: rename the columns in the query, with AS");
  }
  if (setup.has(compression_format)) {
    fixed_.avro_codec = std::ranges::find(compressions, setup.text(compression_format), &Compression::name)->codec;
  }
}

OutputOptions OutputProperties::evaluate(const FlowFile* flowfile, Product product) const {
  const Scope scope = scope_of(flowfile);
  OutputOptions options = fixed_;
  options.schema.product = product;
  options.schema.default_precision = std::max(digits_of(precision_, scope, default_precision), 1U);
  options.schema.default_scale = digits_of(scale_, scope, default_scale);
  options.max_rows = count_of(max_rows_, scope, max_rows);
  options.batch_size = count_of(batch_size_, scope, batch_size);
  return options;
}

}  // namespace sluice::sql_module
