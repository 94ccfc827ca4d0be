#include <algorithm>
#include <charconv>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/codecs/base64.hpp>
#include <sluice/flows/codecs/digest.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;
using codecs::DigestAlgorithm;

struct Algorithm {
  std::string_view name;
  DigestAlgorithm id;
};

constexpr auto algorithms = std::to_array<Algorithm>({
    {"MD5", DigestAlgorithm::md5},
    {"SHA-256", DigestAlgorithm::sha256},
    {"SHA", DigestAlgorithm::sha1},
    {"SHA-1", DigestAlgorithm::sha1},
    {"SHA1", DigestAlgorithm::sha1},
    {"SHA-224", DigestAlgorithm::sha224},
    {"SHA-384", DigestAlgorithm::sha384},
    {"SHA-512", DigestAlgorithm::sha512},
    {"SHA224", DigestAlgorithm::sha224},
    {"SHA256", DigestAlgorithm::sha256},
    {"SHA384", DigestAlgorithm::sha384},
    {"SHA512", DigestAlgorithm::sha512},
    {"SHA-512/224", DigestAlgorithm::sha512_224},
    {"SHA-512/256", DigestAlgorithm::sha512_256},
    {"SHA3-224", DigestAlgorithm::sha3_224},
    {"SHA3-256", DigestAlgorithm::sha3_256},
    {"SHA3-384", DigestAlgorithm::sha3_384},
    {"SHA3-512", DigestAlgorithm::sha3_512},
    {"MD2", DigestAlgorithm::md2},
});

Value hash(Value subject, const Arguments& arguments) {
  const std::string_view name = arguments.required(0).text();
  const auto* found =
      std::ranges::find_if(algorithms, [&](const Algorithm& known) { return equals_ignoring_case(known.name, name); });
  if (found == algorithms.end()) arguments.fail("has no such algorithm: use one such as SHA-256, SHA3-512 or MD5");
  return arguments.scratch().join(codecs::digest_of(found->id, subject.text()).hexadecimal());
}

constexpr std::array<std::size_t, 5> uuid_group_bytes{4, 2, 2, 2, 6};

std::string namespace_bytes(const Arguments& arguments) {
  const Value given = arguments[0];
  const std::string spelled = given.is_null() ? "0-0-0-0-0-" : std::string(given.text()) + '-';
  std::string bytes;
  const char* next = spelled.data();
  for (const std::size_t size : uuid_group_bytes) {
    std::uint64_t group = 0;
    const auto [end, status] = std::from_chars(next, spelled.data() + spelled.size(), group, 16);
    if (status != std::errc{} || *end != '-' || group >> (8 * size) != 0) break;
    for (std::size_t i = size; i-- > 0;) bytes += static_cast<char>(group >> (8 * i));
    next = end + 1;
  }
  if (bytes.size() < 16 || next != spelled.data() + spelled.size()) arguments.fail("needs a UUID as its namespace");
  return bytes;
}

template <unsigned version>
Value name_based_uuid(Value subject, const Arguments& arguments) {
  codecs::DigestValue digest = codecs::digest_of(version == 3 ? DigestAlgorithm::md5 : DigestAlgorithm::sha1,
                                                 namespace_bytes(arguments).append(subject.text()));
  digest.data[6] = static_cast<std::uint8_t>((digest.data[6] & 0x0FU) | version << 4U);
  digest.data[8] = static_cast<std::uint8_t>((digest.data[8] & 0x3FU) | 0x80U);
  const std::string digits = digest.hexadecimal();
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
  return arguments.scratch().join(codecs::encode_base64(subject.text()));
}

Value from_base64(Value subject, const Arguments& arguments) {
  // Java takes no white space, and all of the padding or none.
  const std::string_view digits = subject.text().substr(0, subject.text().find_last_not_of('=') + 1);
  const std::size_t padding = subject.text().size() - digits.size();
  const std::optional<std::string> bytes = codecs::decode_base64_digits(digits);
  if (!bytes || (padding > 0 && padding != (4 - digits.size() % 4) % 4)) arguments.fail("got text that is not Base64");
  return arguments.scratch().join(decode_text(*bytes, "UTF-8"));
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
