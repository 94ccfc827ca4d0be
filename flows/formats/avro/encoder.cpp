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

namespace sluice::records::avro {
namespace {

/// For a text that is known to be one. It reads `NaN` and `Infinity` too.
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

std::int64_t ticks_of(const Type& type, Instant instant) {
  const bool is_date = type.kind == TypeKind::date;
  const std::optional<std::int64_t> ticks = is_date ? instant.seconds / day_seconds : to_ticks(instant, type.scale);
  if (!ticks || (is_date && !std::in_range<std::int32_t>(*ticks))) {
    throw CoercionError("", "it lies too far from 1970 for its type");
  }
  return *ticks;
}

void put_scalar(const Type& type, const Value& value, std::string& out) {
  const std::string_view text = value.text();
  switch (type.kind) {
    case TypeKind::boolean:
      return out.push_back(value.is_true() ? 1 : 0);
    case TypeKind::int32:
    case TypeKind::int64:
      return put_long(number_in<std::int64_t>(text), out);
    case TypeKind::float32:
      return put_real<float>(text, out);
    case TypeKind::float64:
      return put_real<double>(text, out);
    case TypeKind::decimal:
      return type.size > 0 ? void(out += avro_decimal_bytes(text, type))
                           : put_bytes(avro_decimal_bytes(text, type), out);
    case TypeKind::enumeration:
      return put_long(std::ranges::find(type.symbols, text) - type.symbols.begin(), out);
    case TypeKind::fixed:
      return void(out += text);
    case TypeKind::date:
    case TypeKind::time:
    case TypeKind::timestamp:
      return put_long(ticks_of(type, value.instant()), out);
    default:
      return put_bytes(text, out);
  }
}

/// For a moment where the schema has a string in its place, so that it cannot pass for a number.
Value iso_text(const Value& moment, Arena& arena) {
  static const ValueFormats formats{DatePattern("yyyy-MM-dd"), DatePattern("HH:mm:ss.SSSSSSSSS"),
                                    DatePattern("yyyy-MM-dd'T'HH:mm:ss.SSSSSSSSSXXX")};
  std::string buffer;
  return Value::string(arena.keep(to_text(moment, formats, buffer)));
}

class Encoder {
 public:
  Encoder(const Coercion& coercion, std::string& out) : coercion_(coercion), out_(out) {}

  void put(const LayoutNode& shape, const Value& value) {
    if (shape.is_union) return put_union(shape, value);
    if (shape.type == nullptr) {
      if (!value.is_null()) throw CoercionError("", "it has a value, and its type allows only null");
      return;
    }
    if (value.is_null()) throw no_value();
    const Type& type = *shape.type;
    if (type.kind < TypeKind::array)
      return put_scalar(type, is_of(type, value) ? value : coercion_.to(type, value), out_);

    const Kind wanted = type.kind == TypeKind::array ? Kind::array : Kind::object;
    const Value container = value.kind() == wanted ? value : coercion_.to(type, value);
    // Defaults can nest without end.
    if (++depth_ > max_depth) throw Error("a record nests more than {} levels deep", max_depth);
    type.kind == TypeKind::record ? put_record(shape, container) : put_items(*shape.parts.front(), container);
    --depth_;
  }

 private:
  static CoercionError no_value() { return {"", "it has no value, and its type does not allow null"}; }

  void put_union(const LayoutNode& shape, Value value) {
    const Type* option = nullptr;
    if (!value.is_null()) {
      if (value.is_temporal() && shape.type->kind == TypeKind::string) value = iso_text(value, coercion_.arena);
      if (value.is_container() && shape.type->kind == TypeKind::choice) option = avro_branch_for(*shape.type, value);
      if (option == nullptr) option = option_for(*shape.type, value);
      if (option == nullptr) option = option_for(*shape.type, value = coercion_.to(*shape.type, value));
    }
    const auto found = std::ranges::find_if(shape.parts, [&](const LayoutNode* part) {
      if (part->type == nullptr || option == nullptr) return part->type == nullptr && value.is_null();
      // A record has one shape, wherever it is named.
      return part->type == option || (option->record && part->type->record == option->record);
    });
    if (found == shape.parts.end())
      throw value.is_null() ? no_value() : CoercionError("", "it fits no option of its union");
    put_long(found - shape.parts.begin(), out_);
    put(**found, value);
  }

  void put_record(const LayoutNode& shape, const Value& object) {
    const Schema& schema = *shape.type->record;
    std::vector<const Value*> values;
    schema.align(object, values);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const bool is_given =
          values[index] != nullptr && (!values[index]->is_null() || schema.fields()[index].type.is_nullable);
      try {
        put(*shape.parts[index], is_given ? *values[index] : schema.default_of(index));
      } catch (const CoercionError& inner) {
        throw CoercionError("/" + schema.fields()[index].name + inner.path(), inner.problem());
      }
    }
  }

  void put_items(const LayoutNode& item, const Value& container) {
    const bool is_map = container.kind() == Kind::object;
    const std::size_t count = is_map ? container.members().size() : container.elements().size();
    if (count > 0) put_long(static_cast<std::int64_t>(count), out_);
    for (std::size_t index = 0; index < count; ++index) {
      if (is_map) put_bytes(container.members()[index].name, out_);
      try {
        put(item, is_map ? container.members()[index].value : container.elements()[index]);
      } catch (const CoercionError& inner) {
        const std::string step =
            is_map ? fmt::format("/{}", container.members()[index].name) : fmt::format("[{}]", index);
        throw CoercionError(step + inner.path(), inner.problem());
      }
    }
    put_long(0, out_);
  }

  const Coercion& coercion_;
  std::string& out_;
  std::size_t depth_ = 0;
};

}  // namespace

void put_datum(const Layout& layout, const Value& object, const Coercion& coercion, std::string& out) {
  const std::size_t start = out.size();
  try {
    Encoder(coercion, out).put(layout.top(), object);
  } catch (const Error&) {
    out.resize(start);
    throw;
  }
}

}  // namespace sluice::records::avro
