#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include <sluice/flows/modules/amqp/publish/header_table.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::amqp_module {
namespace {

/// More would not fit a frame.
constexpr std::size_t most_headers = 32768;
constexpr ByteSize largest_json = mebibytes(1);

constexpr auto header_name = "a header's name";

}  // namespace

std::string_view checked_short(std::string_view text, std::string_view what) {
  if (text.size() <= longest_short_string) return text;
  throw Error("{} has {} bytes, and AMQP allows {}", what, text.size(), longest_short_string);
}

void HeaderTable::clear() {
  entries_.clear();
  texts_.clear();
  tables_.clear();
  arrays_.clear();
}

void HeaderTable::add(std::string_view name, std::optional<std::string_view> value) {
  if (entries_.size() == most_headers) throw Error("it has more than {} headers", most_headers);
  entries_.push_back(text_entry(checked_short(name, header_name), value.value_or("")));
  if (!value) entries_.back().value.kind = AMQP_FIELD_KIND_VOID;
}

void HeaderTable::add_all(std::string_view text, std::string_view exact, std::string_view separator) {
  if (!add_exact(text, exact, separator) && !add_json(text)) add_list(text, separator);
  if (entries_.size() < 2) return;
  // Of several with one name, the last counts.
  const auto name_of = [](const amqp_table_entry_t& header) { return text_of(header.key); };
  std::ranges::reverse(entries_);
  std::ranges::stable_sort(entries_, {}, name_of);
  entries_.erase(std::ranges::unique(entries_, {}, name_of).begin(), entries_.end());
}

// It reads no tree, which would merge headers of one name and so no longer spell the list.
bool HeaderTable::add_exact(std::string_view list, std::string_view exact, std::string_view separator) {
  if (exact.empty()) return false;
  std::string spelled;
  try {
    json::Reader reader(exact);
    if (!reader.next() || reader.kind() != json::Kind::object) return false;
    std::string_view before;
    for (reader.enter(); reader.next();) {
      const std::string_view name = keep(reader.key());
      const json::Value value = reader.read();
      spelled.append(std::exchange(before, separator)).append(name);
      if (!value.is_null()) spelled.append("=").append(value.text());
      add(name, value.is_null() ? std::nullopt : std::optional(keep(value.text())));
    }
  } catch (const json::ParseError&) {
    clear();
    return false;
  }
  if (list == spelled || list == '{' + spelled + '}') return true;
  clear();
  return false;
}

bool HeaderTable::add_json(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('{') || !trim(text.substr(1)).starts_with('"')) return false;
  if (text.size() > largest_json.bytes) throw Error("its headers are more than {} of JSON", to_text(largest_json));
  json::Value headers;
  try {
    headers = json::parse(text);
  } catch (const json::ParseError&) {
    return false;
  }
  for (const json::Member& header : *headers.object()) {
    if (is_routing_header(header.name) && header.value.array() != nullptr) {
      throw Error("its header {} would have the broker route it to further queues; remove that header", header.name);
    }
    add(keep(header.name), std::nullopt);
    entries_.back().value = field_of(header.value);
  }
  return true;
}

void HeaderTable::add_list(std::string_view list, std::string_view separator) {
  if (list.starts_with('{') && list.ends_with('}')) list = list.substr(1, list.size() - 2);
  for (const auto part : std::views::split(list, separator)) {
    const std::string_view entry(part.begin(), part.end());
    if (const std::size_t equals = entry.find('='); equals != std::string_view::npos) {
      add(trim(entry.substr(0, equals)), trim(entry.substr(equals + 1)));
    } else if (!trim(entry).empty()) {
      add(trim(entry), std::nullopt);
    }
  }
}

/// A number that no type of AMQP holds becomes text.
amqp_field_value_t HeaderTable::field_of(const json::Value& value) {
  if (const json::Object* members = value.object()) {
    std::vector<amqp_table_entry_t>& table = tables_.emplace_back();
    for (const json::Member& member : *members) {
      table.push_back({bytes_of(keep(checked_short(member.name, header_name))), field_of(member.value)});
    }
    return {AMQP_FIELD_KIND_TABLE, {.table = {static_cast<int>(table.size()), table.data()}}};
  }
  if (const json::Array* elements = value.array()) {
    std::vector<amqp_field_value_t>& array = arrays_.emplace_back();
    for (const json::Value& element : *elements) array.push_back(field_of(element));
    return {AMQP_FIELD_KIND_ARRAY, {.array = {static_cast<int>(array.size()), array.data()}}};
  }
  if (value.is_null()) return {AMQP_FIELD_KIND_VOID};
  if (value.kind() == json::Kind::boolean) return {AMQP_FIELD_KIND_BOOLEAN, {.boolean = value.is_true() ? 1 : 0}};
  if (const std::optional<std::int64_t> integer = value.to_integer()) {
    if (!std::in_range<std::int32_t>(*integer)) return {AMQP_FIELD_KIND_I64, {.i64 = *integer}};
    return {AMQP_FIELD_KIND_I32, {.i32 = static_cast<std::int32_t>(*integer)}};
  }
  const std::optional<double> decimal = value.to_decimal();
  if (decimal && std::isfinite(*decimal) && value.text().find_first_of(".eE") != std::string_view::npos) {
    return {AMQP_FIELD_KIND_F64, {.f64 = *decimal}};
  }
  return {AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of(keep(value.text()))}};
}

}  // namespace sluice::amqp_module
