#include <array>

#include <xxhash.h>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/flows/base/error.hpp>

namespace sluice {
namespace {

[[noreturn]] void damaged() { throw Error("a stored record is damaged: restore the data directory from a backup"); }

}  // namespace

Encoder& Encoder::ordered(std::uint64_t value) {
  std::array<char, 8> bytes{};
  write_ordered(value, bytes.data());
  return raw({bytes.data(), bytes.size()});
}

Encoder& Encoder::attributes(const AttributeMap& value) {
  number(value.size());
  for (const auto& [name, content] : value) text(name).text(content);
  return *this;
}

std::uint64_t Decoder::long_number() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  damaged();
}

std::uint64_t Decoder::ordered() {
  std::uint64_t value = 0;
  for (const char byte : raw(8)) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

Uuid Decoder::uuid() { return {ordered(), ordered()}; }

AttributeMap Decoder::attributes() {
  AttributeMap value;
  for (std::size_t left = count(); left > 0; --left) {
    const std::string_view name = text();
    value.emplace_hint(value.end(), name, text());
  }
  return value;
}

std::string_view Decoder::raw(std::size_t size) {
  if (size > rest_.size()) damaged();
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

std::size_t Decoder::count() {
  const std::uint64_t value = number();
  if (value > rest_.size()) damaged();
  return value;
}

Uuid digest(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

}  // namespace sluice
