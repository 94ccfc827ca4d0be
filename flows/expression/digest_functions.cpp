#include <algorithm>
#include <charconv>

#include <nettle/base16.h>
#include <nettle/base64.h>
#include <nettle/nettle-meta.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/expression/evaluation.hpp>

namespace sluice::expression {
namespace {

using enum Type;
using Digest = std::array<std::uint8_t, 64>;

struct Algorithm {
  std::string_view name;
  const nettle_hash* hash;
};

// Nettle, since OpenSSL is built without MD2.
constexpr auto algorithms = std::to_array<Algorithm>({
    {"MD5", &nettle_md5},
    {"SHA-256", &nettle_sha256},
    {"SHA", &nettle_sha1},
    {"SHA-1", &nettle_sha1},
    {"SHA1", &nettle_sha1},
    {"SHA-224", &nettle_sha224},
    {"SHA-384", &nettle_sha384},
    {"SHA-512", &nettle_sha512},
    {"SHA224", &nettle_sha224},
    {"SHA256", &nettle_sha256},
    {"SHA384", &nettle_sha384},
    {"SHA512", &nettle_sha512},
    {"SHA-512/224", &nettle_sha512_224},
    {"SHA-512/256", &nettle_sha512_256},
    {"SHA3-224", &nettle_sha3_224},
    {"SHA3-256", &nettle_sha3_256},
    {"SHA3-384", &nettle_sha3_384},
    {"SHA3-512", &nettle_sha3_512},
    {"MD2", &nettle_md2},
});

const std::uint8_t* bytes_of(std::string_view text) { return reinterpret_cast<const std::uint8_t*>(text.data()); }

Digest digest_of(const nettle_hash& hash, std::string_view first, std::string_view second = "") {
  std::vector<std::max_align_t> context(hash.context_size / sizeof(std::max_align_t) + 1);
  hash.init(context.data());
  for (const std::string_view piece : {first, second}) hash.update(context.data(), piece.size(), bytes_of(piece));
  Digest digest{};
  hash.digest(context.data(), hash.digest_size, digest.data());
  return digest;
}

Value hash(Value subject, const Arguments& arguments) {
  const std::string_view name = arguments.required(0).text();
  const auto* found =
      std::ranges::find_if(algorithms, [&](const Algorithm& known) { return equals_ignoring_case(known.name, name); });
  if (found == algorithms.end()) arguments.fail("has no such algorithm: use one such as SHA-256, SHA3-512 or MD5");
  const std::span<char> room = arguments.scratch().allocate(2 * std::size_t{found->hash->digest_size});
  base16_encode_update(room.data(), found->hash->digest_size, digest_of(*found->hash, subject.text()).data());
  return Value::of({room.data(), room.size()});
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
  Digest digest = digest_of(version == 3 ? nettle_md5 : nettle_sha1, namespace_bytes(arguments), subject.text());
  digest[6] = static_cast<std::uint8_t>((digest[6] & 0x0FU) | version << 4U);
  digest[8] = static_cast<std::uint8_t>((digest[8] & 0x3FU) | 0x80U);
  const std::span<char> room = arguments.scratch().allocate(36);
  std::ranges::fill(room, '-');
  const std::uint8_t* from = digest.data();
  std::size_t to = 0;
  for (const std::size_t size : uuid_group_bytes) {
    base16_encode_update(&room[to], size, from);
    from += size;
    to += 2 * size + 1;
  }
  return Value::of({room.data(), room.size()});
}

Value to_base64(Value subject, const Arguments& arguments) {
  const std::span<char> room = arguments.scratch().allocate(BASE64_ENCODE_RAW_LENGTH(subject.text().size()));
  base64_encode_raw(room.data(), subject.text().size(), bytes_of(subject.text()));
  return Value::of({room.data(), room.size()});
}

Value from_base64(Value subject, const Arguments& arguments) {
  // Java takes no white space, and all of the padding or none.
  const std::string_view digits = subject.text().substr(0, subject.text().find_last_not_of('=') + 1);
  const std::size_t padding = subject.text().size() - digits.size();
  std::string bytes(BASE64_DECODE_LENGTH(digits.size()), '\0');
  std::size_t size = 0;
  base64_decode_ctx context{};
  base64_decode_init(&context);
  if (digits.size() % 4 == 1 || (padding > 0 && padding != (4 - digits.size() % 4) % 4) ||
      digits.find_first_of("= \t\n\v\f\r") != std::string_view::npos ||
      base64_decode_update(&context, &size, reinterpret_cast<std::uint8_t*>(bytes.data()), digits.size(),
                           digits.data()) == 0) {
    arguments.fail("got text that is not Base64");
  }
  return arguments.scratch().join(decode_text({bytes.data(), size}, "UTF-8"));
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
