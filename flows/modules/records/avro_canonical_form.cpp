#include <algorithm>
#include <array>
#include <set>

#include <sluice/flows/modules/records/avro_canonical_form.hpp>
#include <sluice/flows/sdk/errors.hpp>
#include <sluice/flows/sdk/json.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::records_module {
namespace {

constexpr auto primitives =
    std::to_array<std::string_view>({"null", "boolean", "int", "long", "float", "double", "bytes", "string"});

const json::Value& member(const json::Value& object, std::string_view name) {
  if (const json::Value* value = object.find(name)) return *value;
  throw Error("\"{}\" is missing", name);
}

const json::Value& member(const json::Value& object, std::string_view name, json::Kind kind) {
  const json::Value& value = member(object, name);
  if (value.kind() != kind) throw Error("\"{}\" must be {}", name, json::describe(kind));
  return value;
}

std::string full_name(std::string_view name, std::string_view space) {
  if (name.starts_with('.')) return std::string(name.substr(1));
  return space.empty() || name.find('.') != std::string_view::npos ? std::string(name)
                                                                   : fmt::format("{}.{}", space, name);
}

class Normalizer {
 public:
  json::Value form(const json::Value& schema, std::string_view space) {
    if (schema.is_string()) return reference(schema.text(), space);
    if (schema.array() != nullptr) {
      json::Array options;
      schema.each([&](const json::Value& option) { options.push_back(form(option, space)); });
      return json::Value(std::move(options));
    }
    const json::Value& type = member(schema, "type");
    const std::string_view kind = type.text();
    if (kind == "record" || kind == "error" || kind == "enum" || kind == "fixed") return named(schema, kind, space);
    if (kind != "array" && kind != "map") return form(type, space);
    const std::string_view key = kind == "array" ? "items" : "values";
    json::Object object;
    object["type"] = type;
    object[key] = form(member(schema, key), space);
    return json::Value(std::move(object));
  }

 private:
  json::Value reference(std::string_view name, std::string_view space) const {
    if (std::string full = full_name(name, space); names_.contains(full)) return json::Value::string(std::move(full));
    if (!names_.contains(name) && std::ranges::find(primitives, name) == primitives.end()) {
      throw Error("there is no type {}", quote(name));
    }
    return json::Value::string(std::string(name));
  }

  json::Value named(const json::Value& schema, std::string_view kind, std::string_view outer_space) {
    const json::Value* stated = schema.find("namespace");
    const std::string name = full_name(member(schema, "name", json::Kind::string).text(),
                                       stated != nullptr && stated->is_string() ? stated->text() : outer_space);
    if (!names_.insert(name).second) throw Error("two types are named {}", quote(name));
    json::Object object;
    object["name"] = json::Value::string(name);
    object["type"] = json::Value::string(std::string(kind == "error" ? "record" : kind));
    if (kind == "enum") {
      object["symbols"] = member(schema, "symbols", json::Kind::array);
    } else if (kind == "fixed") {
      object["size"] = member(schema, "size", json::Kind::number);
    } else {
      const std::size_t dot = name.rfind('.');
      object["fields"] = fields(schema, name.substr(0, dot == std::string::npos ? 0 : dot));
    }
    return json::Value(std::move(object));
  }

  json::Value fields(const json::Value& record, std::string_view space) {
    json::Array all;
    member(record, "fields", json::Kind::array).each([&](const json::Value& field) {
      json::Object object;
      object["name"] = member(field, "name", json::Kind::string);
      object["type"] = form(member(field, "type"), space);
      all.emplace_back(std::move(object));
    });
    return json::Value(std::move(all));
  }

  std::set<std::string, std::less<>> names_;
};

std::string_view type_of(const json::Value& form) {
  if (form.array() != nullptr) return "union";
  return form.is_string() ? form.text() : member(form, "type").text();
}

std::string name_of(const json::Value& form) {
  const std::string_view name = form.find("name") != nullptr ? member(form, "name").text() : type_of(form);
  return std::string(name.substr(name.rfind('.') + 1));
}

}  // namespace

AvroCanonicalForm::AvroCanonicalForm(std::string_view schema) {
  try {
    const json::Value form = Normalizer().form(json::parse(schema, {.allows_comments = true}), "");
    text = json::serialize(form);
    type = type_of(form);
    name = name_of(form);
  } catch (const Error& error) {
    throw Error("the Avro schema is not valid: {}", error.what());
  }
}

std::uint64_t avro_crc64(std::string_view bytes) {
  constexpr std::uint64_t polynomial = 0xC15D'213A'A4D7'A795;
  std::uint64_t sum = polynomial;
  for (const char byte : bytes) {
    sum ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = (sum >> 1U) ^ ((sum & 1U) != 0 ? polynomial : 0);
  }
  return sum;
}

}  // namespace sluice::records_module
