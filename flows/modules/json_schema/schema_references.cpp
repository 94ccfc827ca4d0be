#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include <sluice/flows/modules/json_schema/schema_references.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::json_schema_module {
namespace {

constexpr auto npos = std::string_view::npos;

/// The keywords whose values are data, and those whose members' names are the user's.
constexpr auto data_keywords = std::to_array<std::string_view>({"const", "default", "enum", "examples"});
constexpr auto map_keywords = std::to_array<std::string_view>(
    {"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"});

/// The part of `reference` before any `#`, made absolute.
std::string document_address(const std::string& base, std::string_view reference) {
  const std::string_view address = reference.substr(0, reference.find('#'));
  if (address.empty()) return base;
  if (address.find(':') < address.find('/')) return std::string(address);
  const std::size_t scheme_end = base.find("://");
  const std::size_t path = scheme_end == npos ? 0 : std::min(base.find('/', scheme_end + 3), base.size());
  const std::filesystem::path directory = std::filesystem::path("/" + base.substr(path)).parent_path();
  return base.substr(0, path) + (directory / address).lexically_normal().string();
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* const digits = text.data() + at + 1;
    const bool is_escape =
        text[at] == '%' && at + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    if (is_escape) at += 2;
  }
  return decoded;
}

/// One step of a JSON Pointer. Null if there is no such member or element.
const json::Value* step_into(const json::Value& value, std::string token) {
  for (std::size_t at = token.find('~'); at != npos; at = token.find('~', at + 1)) {
    token.replace(at, 2, token[at + 1] == '1' ? "/" : "~");
  }
  if (value.array() == nullptr) return value.find(token);
  std::size_t index = value.size();
  const char* const end = std::from_chars(token.data(), token.data() + token.size(), index).ptr;
  return *end == '\0' && index < value.size() ? &(*value.array())[index] : nullptr;
}

}  // namespace

SchemaReferences::SchemaReferences(const json::Value& document, Draft draft) : draft_(draft) {
  named_.emplace("#", &document);
  index(document, "");
}

void SchemaReferences::index(const json::Value& schema, std::string base) {
  if (schema.object() == nullptr) return schema.each([&](const json::Value& item) { index(item, base); });
  const bool has_reference = schema.find("$ref") != nullptr;
  const json::Value* const id = schema.find(draft_ == Draft::v4 ? "id" : "$id");
  // Up to draft 7, all that stands beside $ref has no effect. The document's own address is kept, as users expect.
  if (id != nullptr && id->is_string() && (!has_reference || draft_ > Draft::v7 || &schema == named_.at("#"))) {
    base = document_address(base, id->text());
    const std::size_t hash = id->text().find('#');
    named_.emplace(base + std::string(hash == npos ? "#" : id->text().substr(hash)), &schema);
  }
  for (const char* const keyword : {"$anchor", "$dynamicAnchor"}) {
    if (const json::Value* const anchor = schema.find(keyword)) {
      named_.emplace(fmt::format("{}#{}", base, anchor->text()), &schema);
    }
  }
  if (has_reference) bases_.emplace(&schema, base);
  for (const auto& [name, value] : *schema.object()) {
    if (std::ranges::find(map_keywords, name) != map_keywords.end()) {
      value.each([&](const json::Value& item) { index(item, base); });
    } else if (std::ranges::find(data_keywords, name) == data_keywords.end()) {
      index(value, base);
    }
  }
}

const json::Value& SchemaReferences::resolve(const json::Value& from, std::string_view reference) const {
  const auto base = bases_.find(&from);
  const std::string address = document_address(base != bases_.end() ? base->second : "", reference) + "#";
  if (!named_.contains(address)) {
    throw Error("{} is another document, and none is read; copy it into $defs", quote(reference));
  }
  const std::size_t hash = reference.find('#');
  const std::string fragment = percent_decoded(hash == npos ? "" : reference.substr(hash + 1));
  const bool is_pointer = fragment.starts_with('/');
  const auto start = named_.find(is_pointer ? address : address + fragment);
  const json::Value* target = start != named_.end() ? start->second : nullptr;
  for (std::size_t at = is_pointer ? 0 : npos; at != npos && target != nullptr;) {
    const std::size_t first = at + 1;
    at = fragment.find('/', first);
    target = step_into(*target, fragment.substr(first, at - first));
  }
  if (target == nullptr) throw Error("the schema has no {}", quote(reference));
  return *target;
}

}  // namespace sluice::json_schema_module
