#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/formats/avro/binary.hpp>
#include <sluice/flows/formats/avro/decoder.hpp>
#include <sluice/flows/records/avro_decimal.hpp>
#include <sluice/flows/records/avro_resolution.hpp>
#include <sluice/flows/records/avro_tags.hpp>
#include <sluice/flows/records/coercion.hpp>

namespace sluice::formats::avro {
namespace {

static_assert(std::endian::native == std::endian::little, "Avro's floats are copied as they lie in memory");

constexpr std::uint64_t free_values = 1'000'000;
constexpr std::uint64_t values_per_byte = 100;
constexpr std::size_t max_items = records::max_record_size.bytes / sizeof(records::Member);

template <class Real>
Real take_real(std::string_view& in) {
  Real number = 0;
  const std::string_view bytes = take_fixed(in, sizeof number);
  std::memcpy(&number, bytes.data(), bytes.size());
  return number;
}

std::int64_t take_int(std::string_view& in) {
  const std::int64_t number = take_long(in);
  if (!std::in_range<std::int32_t>(number)) throw records::CoercionError("", fmt::format("{} is not an int", number));
  return number;
}

std::size_t take_index(std::string_view& in, std::size_t count, std::string_view of_what) {
  const std::int64_t index = take_long(in);
  if (index < 0 || std::cmp_greater_equal(index, count)) {
    throw records::CoercionError("", fmt::format("its {} has no option {}", of_what, index));
  }
  return static_cast<std::size_t>(index);
}

std::string_view take_text(std::string_view& in) {
  const std::string_view text = take_bytes(in);
  if (!is_valid_utf8(text)) throw records::CoercionError("", quote(text) + " is not UTF-8");
  return text;
}

records::Value take_scalar(const records::Type& type, std::string_view& in, records::Arena& arena) {
  switch (type.kind) {
    case records::TypeKind::boolean: {
      const char byte = take_fixed(in, 1).front();
      if (byte != 0 && byte != 1) throw records::CoercionError("", "it is not a boolean");
      return records::Value::boolean(byte == 1);
    }
    case records::TypeKind::int32:
      return arena.integer(take_int(in));
    case records::TypeKind::int64:
      return arena.integer(take_long(in));
    case records::TypeKind::float32:
      return arena.real(take_real<float>(in));
    case records::TypeKind::float64:
      return arena.real(take_real<double>(in));
    case records::TypeKind::decimal:
      return records::Value::number(
          arena.keep(records::avro_decimal_text(type.size > 0 ? take_fixed(in, type.size) : take_bytes(in), type)));
    case records::TypeKind::enumeration:
      return records::Value::string(type.symbols[take_index(in, type.symbols.size(), "enum")]);
    case records::TypeKind::bytes:
      return records::Value::bytes(take_bytes(in));
    case records::TypeKind::fixed:
      return records::Value::bytes(take_fixed(in, type.size));
    case records::TypeKind::date:
    case records::TypeKind::time:
    case records::TypeKind::timestamp:
      return records::avro_temporal(type, take_long(in));
    default:
      return records::Value::string(take_text(in));
  }
}

void require_distinct_keys(std::span<const records::Member> members) {
  std::vector<std::string_view> keys(members.size());
  std::ranges::transform(members, keys.begin(), &records::Member::name);
  std::ranges::sort(keys);
  const auto twice = std::ranges::adjacent_find(keys);
  if (twice != keys.end()) throw records::CoercionError("", fmt::format("it has the key {} twice", quote(*twice)));
}

}  // namespace

records::Value Decoder::take(const Layout& layout, std::string_view& in, records::Arena& arena) {
  in_ = in;
  given_bytes_ = in.size();
  arena_ = &arena;
  items_.clear();
  const records::Value datum = value(layout.top(), 0);
  bytes_ += in.size() - in_.size();
  in = in_;
  return datum;
}

void Decoder::expect(std::uint64_t values, std::uint64_t bytes_available) const {
  const std::uint64_t allowed = free_values + values_per_byte * (bytes_ + bytes_available);
  if (values > allowed || values_ + values > allowed) {
    throw Error("it is damaged: it claims more than {} values for each of its bytes", values_per_byte);
  }
}

records::Value Decoder::value(const LayoutNode& node, std::size_t depth) {
  if (node.is_union) return value(*node.parts[take_index(in_, node.parts.size(), "union")], depth);
  ++values_;
  if (node.type == nullptr) return records::Value().with_avro_tag(records::avro_null_tag);
  const records::Type& type = *node.type;
  if (type.kind < records::TypeKind::array)
    return take_scalar(type, in_, *arena_).with_avro_tag(records::avro_tag_of(type));
  if (depth >= records::max_depth) throw Error("it nests more than {} levels deep", records::max_depth);
  const records::Value container =
      type.kind == records::TypeKind::record ? record(node, depth + 1) : items(node, depth + 1);
  return container.with_avro_tag(records::avro_tag_of(type));
}

records::Value Decoder::record(const LayoutNode& node, std::size_t depth) {
  const std::vector<records::Field>& fields = node.type->record->fields();
  expect(fields.size(), given_bytes_);
  const std::span<records::Member> members = arena_->make<records::Member>(fields.size());
  for (std::size_t index = 0; index < fields.size(); ++index) {
    try {
      members[index] = {fields[index].name, value(*node.parts[index], depth)};
    } catch (const records::CoercionError& inner) {
      throw records::CoercionError("/" + fields[index].name + inner.path(), inner.problem());
    }
  }
  return records::Value::object(members);
}

records::Value Decoder::items(const LayoutNode& node, std::size_t depth) {
  const bool is_map = node.type->kind == records::TypeKind::map;
  const std::size_t start = items_.size();
  for (std::uint64_t count = take_count(in_); count > 0; count = take_count(in_)) {
    if (count > max_items || items_.size() + count > max_items)
      throw Error("it is damaged, or a record has more than {} items", max_items);
    for (; count > 0; --count) {
      expect(1, given_bytes_);
      const std::string_view key = is_map ? take_text(in_) : "";
      const records::Value item = value(*node.parts.front(), depth);
      items_.push_back({key, item});
    }
  }

  const std::span<const records::Member> found = std::span(items_).subspan(start);
  records::Value result;
  if (is_map) {
    require_distinct_keys(found);
    result = records::Value::object(arena_->make<records::Member>(found.size()));
    std::ranges::copy(found, result.members().begin());
  } else {
    result = records::Value::array(arena_->make<records::Value>(found.size()));
    std::ranges::transform(found, result.elements().begin(), &records::Member::value);
  }
  items_.resize(start);
  return result;
}

}  // namespace sluice::formats::avro
