#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <utility>

#include <sluice/flows/formats/avro/binary.hpp>
#include <sluice/flows/formats/avro/encoder.hpp>
#include <sluice/flows/records/avro_decimal.hpp>
#include <sluice/flows/records/avro_tags.hpp>
#include <sluice/flows/records/value_formats.hpp>

namespace sluice::formats::avro {
namespace {

/// Parses a text that is known to be a number, `NaN` or `Infinity`.
template <class Number>
Number number_in(std::string_view text) {
  Number number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

template <class Real>
void put_real(std::string_view text, std::string& out) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(Real)>>(number_in<Real>(text));
  out.append(bytes.data(), bytes.size());
}

std::int64_t ticks_of(const records::Type& type, time::Instant instant) {
  const bool is_date = type.kind == records::TypeKind::date;
  const std::optional<std::int64_t> ticks =
      is_date ? instant.seconds / records::day_seconds : records::to_ticks(instant, type.scale);
  if (!ticks || (is_date && !std::in_range<std::int32_t>(*ticks))) {
    throw records::CoercionError("", "it lies too far from 1970 for its type");
  }
  return *ticks;
}

void put_scalar(const records::Type& type, const records::Value& value, std::string& out) {
  const std::string_view text = value.text();
  switch (type.kind) {
    case records::TypeKind::boolean:
      return out.push_back(value.is_true() ? 1 : 0);
    case records::TypeKind::int32:
    case records::TypeKind::int64:
      return put_long(number_in<std::int64_t>(text), out);
    case records::TypeKind::float32:
      return put_real<float>(text, out);
    case records::TypeKind::float64:
      return put_real<double>(text, out);
    case records::TypeKind::decimal:
      return type.size > 0 ? void(out += records::avro_decimal_bytes(text, type))
                           : put_bytes(records::avro_decimal_bytes(text, type), out);
    case records::TypeKind::enumeration:
      return put_long(std::ranges::find(type.symbols, text) - type.symbols.begin(), out);
    case records::TypeKind::fixed:
      return void(out += text);
    case records::TypeKind::date:
    case records::TypeKind::time:
    case records::TypeKind::timestamp:
      return put_long(ticks_of(type, value.instant()), out);
    default:
      return put_bytes(text, out);
  }
}

/// For a temporal value in a string field: ISO 8601, so that it cannot be mistaken for a number.
records::Value iso_text(const records::Value& temporal, records::Arena& arena) {
  static const records::ValueFormats formats{time::DatePattern("yyyy-MM-dd"), time::DatePattern("HH:mm:ss.SSSSSSSSS"),
                                             time::DatePattern("yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSSXXX")};
  std::string buffer;
  return records::Value::string(arena.keep(records::to_text(temporal, formats, buffer)));
}

class Encoder {
 public:
  Encoder(const records::Coercion& coercion, std::string& out) : coercion_(coercion), out_(out) {}

  void put(const LayoutNode& node, const records::Value& value) {
    if (node.is_union) return put_union(node, value);
    if (node.type == nullptr) {
      if (!value.is_null()) throw records::CoercionError("", "it has a value, and its type allows only null");
      return;
    }
    if (value.is_null()) throw no_value();
    const records::Type& type = *node.type;
    if (type.kind < records::TypeKind::array)
      return put_scalar(type, records::is_of(type, value) ? value : coercion_.to(type, value), out_);

    const records::Kind wanted = type.kind == records::TypeKind::array ? records::Kind::array : records::Kind::object;
    const records::Value container = value.kind() == wanted ? value : coercion_.to(type, value);
    // Defaults can nest without end.
    if (++depth_ > records::max_depth) throw Error("a record nests more than {} levels deep", records::max_depth);
    type.kind == records::TypeKind::record ? put_record(node, container) : put_items(*node.parts.front(), container);
    --depth_;
  }

 private:
  static records::CoercionError no_value() { return {"", "it has no value, and its type does not allow null"}; }

  void put_union(const LayoutNode& node, records::Value value) {
    const records::Type* option = nullptr;
    if (!value.is_null()) {
      if (value.is_temporal() && node.type->kind == records::TypeKind::string) value = iso_text(value, coercion_.arena);
      if (value.is_container() && node.type->kind == records::TypeKind::choice)
        option = records::avro_branch_for(*node.type, value);
      if (option == nullptr) option = records::option_for(*node.type, value);
      if (option == nullptr) option = records::option_for(*node.type, value = coercion_.to(*node.type, value));
    }
    const auto found = std::ranges::find_if(node.parts, [&](const LayoutNode* part) {
      if (part->type == nullptr || option == nullptr) return part->type == nullptr && value.is_null();
      // A record type has one node, wherever its name is used.
      return part->type == option || (option->record && part->type->record == option->record);
    });
    if (found == node.parts.end())
      throw value.is_null() ? no_value() : records::CoercionError("", "it fits no option of its union");
    put_long(found - node.parts.begin(), out_);
    put(**found, value);
  }

  void put_record(const LayoutNode& node, const records::Value& object) {
    const records::Schema& schema = *node.type->record;
    std::vector<const records::Value*> values;
    schema.align(object, values);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const bool is_given =
          values[index] != nullptr && (!values[index]->is_null() || schema.fields()[index].type.is_nullable);
      try {
        put(*node.parts[index], is_given ? *values[index] : schema.default_of(index));
      } catch (const records::CoercionError& inner) {
        throw records::CoercionError("/" + schema.fields()[index].name + inner.path(), inner.problem());
      }
    }
  }

  void put_items(const LayoutNode& item, const records::Value& container) {
    const bool is_map = container.kind() == records::Kind::object;
    const std::size_t count = is_map ? container.members().size() : container.elements().size();
    if (count > 0) put_long(static_cast<std::int64_t>(count), out_);
    for (std::size_t index = 0; index < count; ++index) {
      if (is_map) put_bytes(container.members()[index].name, out_);
      try {
        put(item, is_map ? container.members()[index].value : container.elements()[index]);
      } catch (const records::CoercionError& inner) {
        const std::string step =
            is_map ? fmt::format("/{}", container.members()[index].name) : fmt::format("[{}]", index);
        throw records::CoercionError(step + inner.path(), inner.problem());
      }
    }
    put_long(0, out_);
  }

  const records::Coercion& coercion_;
  std::string& out_;
  std::size_t depth_ = 0;
};

}  // namespace

void put_datum(const Layout& layout, const records::Value& object, const records::Coercion& coercion,
               std::string& out) {
  const std::size_t start = out.size();
  try {
    Encoder(coercion, out).put(layout.top(), object);
  } catch (const Exception&) {
    out.resize(start);
    throw;
  }
}

}  // namespace sluice::formats::avro
