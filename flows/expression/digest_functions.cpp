#include <algorithm>
#include <charconv>

#include <sluice/flows/base/pooled.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/flows/codecs/base64.hpp>
#include <sluice/flows/codecs/digest.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;
using codecs::DigestAlgorithm;

/// Java's other names for them.
constexpr auto aliases = std::to_array<codecs::DigestName>({
    {"SHA", DigestAlgorithm::sha1},
    {"SHA1", DigestAlgorithm::sha1},
    {"SHA224", DigestAlgorithm::sha224},
    {"SHA256", DigestAlgorithm::sha256},
    {"SHA384", DigestAlgorithm::sha384},
    {"SHA512", DigestAlgorithm::sha512},
});

/// Java has no BLAKE2.
std::optional<DigestAlgorithm> find_algorithm(std::string_view name) {
  using Names = std::span<const codecs::DigestName>;
  for (const Names names : {Names(codecs::digest_names), Names(aliases)}) {
    for (const auto& [known, id] : names) {
      if (id < DigestAlgorithm::blake2b_160 && known.size() == name.size() && equals_ignoring_case(known, name))
        return id;
    }
  }
  return std::nullopt;
}

Value hash(Value subject, const Arguments& arguments) {
  const std::optional<DigestAlgorithm> algorithm = find_algorithm(arguments.required(0).text());
  if (!algorithm) arguments.fail("has no such algorithm: use one such as SHA-256, SHA3-512 or MD5");
  codecs::DigestValue::Text buffer;
  return arguments.scratch().join(codecs::digest_of(*algorithm, subject.text()).hexadecimal(buffer));
}

constexpr std::array<std::size_t, 5> uuid_group_bytes{4, 2, 2, 2, 6};

std::array<char, 16> namespace_bytes(const Arguments& arguments) {
  std::array<char, 16> bytes{};
  const Value given = arguments[0];
  if (given.is_null()) return bytes;
  std::string_view rest = given.text();
  std::size_t count = 0;
  for (const std::size_t size : uuid_group_bytes) {
    std::uint64_t group = 0;
    const auto [end, status] = std::from_chars(rest.begin(), rest.end(), group, 16);
    rest = {end, rest.end()};
    const bool is_last = count + size == bytes.size();
    if (status != std::errc{} || group >> (8 * size) != 0 || !(is_last ? rest.empty() : rest.starts_with('-'))) {
      arguments.fail("needs a UUID as its namespace");
    }
    if (!is_last) rest.remove_prefix(1);
    for (std::size_t i = size; i-- > 0;) bytes[count++] = static_cast<char>(group >> (8 * i));
  }
  return bytes;
}

template <unsigned version>
Value name_based_uuid(Value subject, const Arguments& arguments) {
  const std::array<char, 16> space = namespace_bytes(arguments);
  codecs::DigestValue digest = codecs::digest_of(version == 3 ? DigestAlgorithm::md5 : DigestAlgorithm::sha1,
                                                 {space.data(), space.size()}, subject.text());
  digest.data[6] = static_cast<std::uint8_t>((digest.data[6] & 0x0FU) | version << 4U);
  digest.data[8] = static_cast<std::uint8_t>((digest.data[8] & 0x3FU) | 0x80U);
  codecs::DigestValue::Text buffer;
  const std::string_view digits = digest.hexadecimal(buffer);
  const std::span<char> room = arguments.scratch().allocate(36);
  std::ranges::fill(room, '-');
  std::size_t from = 0;
  std::size_t to = 0;
  for (const std::size_t size : uuid_group_bytes) {
    from += digits.copy(&room[to], 2 * size, from);
    to += 2 * size + 1;
  }
  return Value::of({room.data(), room.size()});
}

Value to_base64(Value subject, const Arguments& arguments) {
  const Pooled<std::string> buffer;
  return arguments.scratch().join(codecs::encode_base64(subject.text(), *buffer));
}

Value from_base64(Value subject, const Arguments& arguments) {
  // Java takes no white space, and all of the padding or none.
  const std::string_view digits = subject.text().substr(0, subject.text().find_last_not_of('=') + 1);
  const std::size_t padding = subject.text().size() - digits.size();
  const Pooled<std::string> buffer;
  const std::optional<std::string_view> bytes = codecs::decode_base64_digits(digits, *buffer);
  if (!bytes || (padding > 0 && padding != (4 - digits.size() % 4) % 4)) arguments.fail("got text that is not Base64");
  std::string repaired;
  return arguments.scratch().join(repair_utf8(*bytes, repaired));
}

constexpr auto functions = std::to_array<Function>({
    {"hash", text, {text}, text, hash, gives_null},
    {"UUID3", text, {text}, text, name_based_uuid<3>, gives_null},
    {"UUID5", text, {text}, text, name_based_uuid<5>, gives_null},
    {"base64Encode", text, {}, text, to_base64, gives_null},
    {"base64Decode", text, {}, text, from_base64, gives_null},
});

}  // namespace

std::span<const Function> digest_functions() { return functions; }

}  // namespace sluice::expression
