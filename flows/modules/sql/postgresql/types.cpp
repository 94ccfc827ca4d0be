#include <algorithm>
#include <array>

#include <sluice/flows/modules/sql/postgresql/types.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::sql_module::postgresql {
namespace {

using enum SqlType;

struct BuiltIn {
  std::string_view name;
  Oid oid;
  Oid array_oid;
  SqlType type;
};

/// Their numbers are the same in every release.
constexpr auto built_ins = std::to_array<BuiltIn>({
    {"bool", 16, 1000, boolean},
    {"bytea", 17, 1001, binary},
    {"char", 18, 1002, character},
    {"name", 19, 1003, varchar},
    {"int8", 20, 1016, bigint},
    {"int2", 21, 1005, smallint},
    {"int4", 23, 1007, integer},
    {"text", text_oid, 1009, varchar},
    {"oid", 26, 1028, bigint},
    {"json", 114, 199, other},
    {"xml", 142, 143, xml},
    {"cidr", 650, 651, other},
    {"float4", 700, 1021, real},
    {"float8", 701, 1022, double_precision},
    {"money", 790, 791, numeric},
    {"inet", 869, 1041, other},
    {"bpchar", 1042, 1014, character},
    {"varchar", 1043, 1015, varchar},
    {"date", 1082, 1182, date},
    {"time", 1083, 1183, time},
    {"timestamp", 1114, 1115, timestamp},
    {"timestamptz", 1184, 1185, timestamp_with_zone},
    {"interval", 1186, 1187, other},
    {"timetz", 1266, 1270, time_with_zone},
    {"bit", 1560, 1561, other},
    {"varbit", 1562, 1563, other},
    {"numeric", 1700, 1231, numeric},
    {"refcursor", 1790, 2201, other},
    {"void", 2278, 0, other},
    {"uuid", 2950, 2951, other},
    {"jsonb", 3802, 3807, other},
});

Oid oid_of(std::string_view name) {
  const bool is_array = name.starts_with('_');
  const auto* const found = std::ranges::find(built_ins, name.substr(is_array ? 1 : 0), &BuiltIn::name);
  if (found == built_ins.end()) return 0;
  return is_array ? found->array_oid : found->oid;
}

/// As pgjdbc declares them. A time or timestamp has none, because the column may have a zone or not.
std::string_view name_for(SqlType type, const Settings& settings) {
  if (is_boolean(type)) return "bool";
  if (is_binary(type)) return "bytea";
  if (is_decimal(type)) return "numeric";
  if (is_floating(type)) return type == real ? "float4" : "float8";
  if (is_integer(type)) return type == bigint ? "int8" : (type == integer ? "int4" : "int2");
  if (type == date) return "date";
  if (type == xml) return "xml";
  constexpr std::array strings{character, varchar, longvarchar, nchar, nvarchar, longnvarchar, clob, nclob};
  return std::ranges::count(strings, type) > 0 && !settings.sends_strings_untyped ? "varchar" : "";
}

}  // namespace

Column Type::column(std::string column_name, int column_modifier, std::size_t money_scale) const {
  constexpr int header_bytes = 4;  // which the modifiers of numeric and text types count
  Column result{.name = std::move(column_name), .type = sql_type, .type_name = name, .element_type = element_type};
  const int size = column_modifier >= 0 ? column_modifier : modifier;
  const SqlType scalar = sql_type == array ? element_type : sql_type;
  if (is_money(result)) {
    result.precision = 19;
    result.scale = static_cast<std::uint32_t>(money_scale);
  } else if (scalar == numeric && size >= header_bytes) {
    // The scale has eleven bits with a sign, and may exceed the precision.
    const int precision = (size - header_bytes) >> 16;
    const int scale = (((size - header_bytes) & 0x7FF) ^ 0x400) - 0x400;
    result.precision = static_cast<std::uint32_t>(std::max({precision, precision - scale, scale}));
    result.scale = static_cast<std::uint32_t>(std::max(scale, 0));
  } else if ((scalar == varchar || scalar == character) && size >= header_bytes) {
    result.precision = static_cast<std::uint32_t>(size - header_bytes);
  } else if (is_timestamp(scalar) || scalar == time || scalar == time_with_zone) {
    result.scale = size >= 0 ? static_cast<std::uint32_t>(size) : 6;
  } else if (name == "bit" && size == 1) {
    result.type = bit;
  }
  return result;
}

Type TypeCatalog::find(Oid oid, const Query& query) { return look_up(oid, query).value_or(Type()); }

std::optional<Type> TypeCatalog::look_up(Oid oid, const Query& query) {
  for (const BuiltIn& type : built_ins) {
    if (oid == type.oid) return Type{.name = std::string(type.name), .sql_type = type.type};
    if (oid == type.array_oid) return Type{fmt::format("_{}", type.name), array, type.type};
  }
  if (const auto found = known_.find(oid); found != known_.end()) return found->second;

  const std::optional<Rows> rows =
      query(fmt::format("SELECT typname, typtype, typbasetype, typtypmod, typnotnull, typdefault IS NOT NULL, "
                        "typelem, typoutput::text = 'array_out', typdelim FROM pg_catalog.pg_type WHERE oid = {}",
                        oid));
  if (!rows || rows->empty()) return std::nullopt;
  const std::vector<std::string>& row = rows->front();
  const auto number = [&](std::size_t index) { return parse_integer(row.at(index)).value_or(0); };

  std::optional<Type> type = Type{.name = row.at(0), .sql_type = row.at(1) == "e" ? varchar : other};
  if (row.at(1) == "d") {
    type = look_up(static_cast<Oid>(number(2)), query);
    if (!type) return std::nullopt;
    if (number(3) >= 0) type->modifier = static_cast<int>(number(3));
    type->is_not_null = type->is_not_null || row.at(4) == "t";
    type->has_default = row.at(5) == "t";
  } else if (row.at(7) == "t") {
    const std::optional<Type> element = look_up(static_cast<Oid>(number(6)), query);
    if (!element) return std::nullopt;
    type = Type{'_' + element->name, array, element->sql_type == array ? other : element->sql_type, row.at(8).at(0)};
  }
  known_.emplace(oid, *type);
  return type;
}

Oid parameter_type(const Column& column, const Settings& settings) {
  // The text of `money` depends on the server's locale, so it is sent as a number and cast.
  if (is_money(column)) return oid_of(column.type == array ? "_numeric" : "numeric");
  // The server does not cast an array to one of a domain's, but can tell that type itself.
  if (column.type == array) return 0;
  return oid_of(column.type_name.empty() ? name_for(column.type, settings) : column.type_name);
}

}  // namespace sluice::sql_module::postgresql
