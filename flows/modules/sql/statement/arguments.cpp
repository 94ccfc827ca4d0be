#include <algorithm>
#include <array>
#include <optional>

#include <sluice/flows/modules/sql/statement/argument_values.hpp>
#include <sluice/flows/modules/sql/statement/arguments.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module {
namespace {

/// A vendor's own number becomes `other`, so that the database reads the text as it would a literal.
SqlType type_of(std::int64_t number) {
  using enum SqlType;
  // clang-format off
  constexpr std::array known{varchar, integer, bigint, timestamp, numeric, decimal, double_precision, floating, real,
                             boolean, bit, date, SqlType::time, character, smallint, tinyint, longvarchar, nchar,
                             nvarchar, longnvarchar, clob, nclob, xml, binary, varbinary, longvarbinary, blob,
                             SqlType::array, time_with_zone, timestamp_with_zone};
  // clang-format on
  const auto* const found = std::ranges::find(known, number, [](SqlType type) { return static_cast<int>(type); });
  return found == known.end() ? other : *found;
}

bool names_argument(std::string_view name) {
  constexpr std::string_view start = "sql.args.";
  const std::size_t dot = name.rfind('.');
  if (!name.starts_with(start) || dot < start.size()) return false;
  return parse_integer(name.substr(start.size(), dot - start.size())).value_or(0) > 0 &&
         (name.ends_with(".type") || name.ends_with(".value") || name.ends_with(".format"));
}

}  // namespace

PropertySpec argument_property() {
  return {
      .name = "sql.args.N.type, .value or .format",
      .summary = "Stands in for the attribute of that name, if the flowfile lacks it. It may use a secret parameter.",
      .may_be_empty = true,
      .may_hold_secret = true};
}

AttributeMap read_argument_properties(Setup& setup) {
  AttributeMap properties;
  for (const std::string& name : setup.dynamic_names()) {
    if (names_argument(name)) {
      properties.emplace(name, setup.text(name));
    } else {
      setup.refuse(name,
                   "there is no such property; an argument is sql.args.N.type, sql.args.N.value and "
                   "sql.args.N.format, with N from 1");
    }
  }
  return properties;
}

std::span<const Parameter> ArgumentReader::read(const FlowFile* flowfile) {
  arguments_.clear();
  arena_.clear();
  bool is_property = false;
  const auto find = [&](const AttributeName& name) -> std::optional<std::string_view> {
    AttributeValue::Buffer buffer;
    const AttributeValue value = flowfile != nullptr ? flowfile->get(name) : AttributeValue();
    is_property = !value;
    if (value) return arena_.keep(value.text(buffer));
    const auto found = properties_.find(name.name());
    return found != properties_.end() ? std::optional<std::string_view>(found->second) : std::nullopt;
  };

  while (true) {
    if (names_.size() == arguments_.size()) {
      const auto name = [&](std::string_view part) {
        return AttributeName(fmt::format("sql.args.{}.{}", arguments_.size() + 1, part));
      };
      names_.push_back({name("type"), name("value"), name("format")});
    }
    const Names& names = names_[arguments_.size()];
    const std::optional<std::string_view> type_text = find(names.type);
    if (!type_text) return arguments_;
    const std::optional<std::int64_t> type_number = parse_integer(*type_text);
    if (!type_number) {
      throw Error("{} is {}, and must be the number of a JDBC type, such as 4 for INTEGER or 12 for VARCHAR",
                  names.type.name(), quote(*type_text));
    }
    const SqlType type = type_of(*type_number);
    const bool has_formats = is_binary(type) || is_timestamp(type) || type == SqlType::date || type == SqlType::time;
    const std::string_view format = has_formats ? find(names.format).value_or("") : "";
    const std::optional<std::string_view> text = find(names.value);
    try {
      arguments_.push_back({text ? parse_argument(*text, type, format, arena_) : records::Value(), type});
    } catch (const Error& error) {
      throw Error("{}{} is not of the type {}: it must be {}", names.value.name(),
                  is_property ? "" : fmt::format(", {},", quote(*text)), *type_number, error.what());
    }
  }
}

}  // namespace sluice::sql_module
