#include <algorithm>
#include <map>
#include <set>

#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <sluice/flows/formats/avro/portable_schema.hpp>
#include <sluice/flows/json/output.hpp>
#include <sluice/flows/json/reader.hpp>

namespace sluice::formats::avro {
namespace {

/// Java's Avro, unlike the specification, takes the letters of any script.
std::string allowed_name(std::string_view name) {
  const icu::UnicodeString old = icu::UnicodeString::fromUTF8(name);
  icu::UnicodeString allowed;
  for (std::int32_t at = 0; at < old.length(); ++at) {
    const bool fits = at == 0 ? u_isalpha(old[at]) != 0 : u_isalnum(old[at]) != 0;
    allowed += fits ? old[at] : u'_';
  }
  std::string result;
  return name.empty() ? "_" : allowed.toUTF8String(result);
}

void rename(json::Array& fields) {
  std::set<std::string> taken;
  for (const json::Value& field : fields) taken.emplace(field.find("name")->text());
  std::map<std::string, std::size_t> suffixes;
  for (json::Value& field : fields) {
    json::Object& members = *field.object();
    const std::string old(members["name"].text());
    const std::string stem = allowed_name(old);
    if (stem == old) continue;
    std::string name = stem;
    while (!taken.insert(name).second) name = fmt::format("{}_{}", stem, ++suffixes[stem] + 1);
    members["name"] = json::Value::string(name);
    if (members["aliases"].is_null()) members["aliases"] = json::Value(json::Array());
    members["aliases"].array()->push_back(json::Value::string(old));
  }
}

/// Empty unless it is a primitive other than null, or a logical type on one.
std::string_view primitive_of(const json::Value& type) {
  static const std::set<std::string_view> primitives{"boolean", "int", "long", "float", "double", "bytes", "string"};
  const json::Value* inner = type.find("type");
  const std::string_view name = (inner != nullptr ? *inner : type).text();
  return primitives.contains(name) ? name : "";
}

void make_distinct(json::Array& options) {
  std::set<std::string_view> seen;
  const auto is_scalar = [](const json::Value& option) { return !primitive_of(option).empty(); };
  const auto repeats = [&](const json::Value& option) {
    return is_scalar(option) && !seen.insert(primitive_of(option)).second;
  };
  if (std::ranges::none_of(options, repeats)) return;
  std::erase_if(options, is_scalar);
  options.push_back(json::Value::string("string"));
}

void make_portable(json::Value& type) {
  if (json::Array* options = type.array()) {
    make_distinct(*options);
    for (json::Value& option : *options) make_portable(option);
  }
  json::Object* members = type.object();
  if (members == nullptr) return;
  json::Value& inner = (*members)["type"];
  if (inner.text() == "record" || inner.text() == "error") {
    json::Array& fields = *(*members)["fields"].array();
    rename(fields);
    for (json::Value& field : fields) make_portable((*field.object())["type"]);
  } else if (inner.text() == "array" || inner.text() == "map") {
    make_portable((*members)[inner.text() == "map" ? "values" : "items"]);
  } else {
    make_portable(inner);
  }
}

}  // namespace

std::string portable_schema(std::string_view text) {
  json::Value schema = json::parse(text, {.allows_comments = true});
  make_portable(schema);
  return json::serialize(schema);
}

}  // namespace sluice::formats::avro
