#include <algorithm>
#include <array>
#include <span>

#include <sluice/flows/modules/pgp/message_attributes.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::pgp_module {
namespace {

constexpr auto file_encoding = "File Encoding";

struct Algorithm {
  std::string_view name;  ///< RNP's
  std::int64_t id;
  std::string_view label;  ///< NiFi's
};

constexpr auto key_algorithms =
    std::to_array<Algorithm>({{"RSA", 1, "RSA"}, {"DSA", 17, "DSA"}, {"ECDSA", 19, "ECDSA"}, {"EDDSA", 22, "EdDSA"}});
constexpr auto hash_algorithms = std::to_array<Algorithm>({{"SHA1", 2, "SHA1"},
                                                           {"RIPEMD160", 3, "RIPEMD160"},
                                                           {"SHA256", 8, "SHA256"},
                                                           {"SHA384", 9, "SHA384"},
                                                           {"SHA512", 10, "SHA512"},
                                                           {"SHA224", 11, "SHA224"}});
constexpr auto ciphers = std::to_array<Algorithm>({{"IDEA", 1, "IDEA"},
                                                   {"TRIPLEDES", 2, "DESEDE"},
                                                   {"CAST5", 3, "CAST5"},
                                                   {"BLOWFISH", 4, "Blowfish"},
                                                   {"AES128", 7, "AES"},
                                                   {"AES192", 8, "AES"},
                                                   {"AES256", 9, "AES"},
                                                   {"TWOFISH", 10, "Twofish"},
                                                   {"CAMELLIA128", 11, "Camellia"},
                                                   {"CAMELLIA192", 12, "Camellia"},
                                                   {"CAMELLIA256", 13, "Camellia"}});

template <class Field>
Algorithm find(std::span<const Algorithm> known, Field Algorithm::* field, const std::type_identity_t<Field>& value) {
  const auto found = std::ranges::find(known, value, field);
  return found != known.end() ? *found : Algorithm{"", 0, "unknown"};
}

}  // namespace

std::int64_t key_algorithm_id(std::string_view name) { return find(key_algorithms, &Algorithm::name, name).id; }
std::int64_t hash_algorithm_id(std::string_view name) { return find(hash_algorithms, &Algorithm::name, name).id; }

void set_signature_attributes(FlowFile& flowfile, const SignatureFacts& signature) {
  flowfile.set("pgp.signature.algorithm",
               fmt::format("{}with{}", find(hash_algorithms, &Algorithm::id, signature.hash_algorithm).label,
                           find(key_algorithms, &Algorithm::id, signature.key_algorithm).label));
  flowfile.set("pgp.signature.created", DecimalText(signature.created_seconds * 1000).view());
  flowfile.set("pgp.signature.hash.algorithm.id", DecimalText(signature.hash_algorithm).view());
  flowfile.set("pgp.signature.key.algorithm.id", DecimalText(signature.key_algorithm).view());
  flowfile.set("pgp.signature.key.id", signature.key_id);
  flowfile.set("pgp.signature.type.id", DecimalText(signature.type).view());
  flowfile.set("pgp.signature.version", DecimalText(signature.version).view());
}

void set_cipher_attributes(FlowFile& flowfile, std::string_view cipher) {
  const Algorithm found = find(ciphers, &Algorithm::name, cipher);
  flowfile.set("pgp.symmetric.key.algorithm.block.cipher", found.label);
  flowfile.set("pgp.symmetric.key.algorithm.id", DecimalText(found.id).view());
}

void set_encoding_attributes(FlowFile& flowfile, bool is_armored) {
  flowfile.set("pgp.file.encoding", is_armored ? "ASCII" : "BINARY");
  flowfile.set("pgp.compression.algorithm", "UNCOMPRESSED");
  flowfile.set("pgp.compression.algorithm.id", "0");
}

std::vector<AttributeSpec> attribute_specs(std::initializer_list<AttributeGroup> groups,
                                           std::vector<AttributeSpec> own) {
  // In the order of AttributeGroup.
  const std::array<std::vector<AttributeSpec>, 4> all = {
      {{{"pgp.signature.algorithm", "Such as `SHA512withRSA`."},
        {"pgp.signature.created", "In milliseconds since 1970."},
        {"pgp.signature.hash.algorithm.id", "The hash's number in OpenPGP."},
        {"pgp.signature.key.algorithm.id", "The key algorithm's number in OpenPGP."},
        {"pgp.signature.key.id", "The ID of the key or subkey that signed, in 16 hexadecimal digits."},
        {"pgp.signature.type.id", "0 for binary data, and 1 for text."},
        {"pgp.signature.version", "The version of the signature's format."}},
       {{"pgp.symmetric.key.algorithm.block.cipher", "Such as `AES`."},
        {"pgp.symmetric.key.algorithm.id", "The cipher's number in OpenPGP."}},
       {{"pgp.file.encoding", "`ASCII` or `BINARY`."},
        {"pgp.compression.algorithm", "`UNCOMPRESSED`."},
        {"pgp.compression.algorithm.id", "`0`."}},
       {{"pgp.literal.data.filename", "The file name in the message, which no signature covers."},
        {"pgp.literal.data.modified", "The time in the message, in milliseconds since 1970."}}}};
  for (const AttributeGroup group : groups) {
    const std::vector<AttributeSpec>& specs = all.at(static_cast<std::size_t>(group));
    own.insert(own.end(), specs.begin(), specs.end());
  }
  return own;
}

PropertySpec file_encoding_property() {
  return {.name = file_encoding,
          .summary = "Whether the result is binary, or armored text.",
          .type = PropertyType::choice,
          .default_value = "BINARY",
          .choices = {{"ASCII"}, {"BINARY"}}};
}

bool is_armored(const Setup& setup) { return setup.text(file_encoding) == "ASCII"; }

}  // namespace sluice::pgp_module
