#pragma once

// The attributes and properties that several of the PGP processors have.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <sluice/flows/sdk/setup.hpp>

namespace sluice::pgp_module {

/// Algorithms and types go by their numbers in OpenPGP.
struct SignatureFacts {
  std::int64_t version;
  std::int64_t type;
  std::int64_t key_algorithm;
  std::int64_t hash_algorithm;
  std::int64_t created_seconds;
  std::string key_id;
};

/// Both take a name of RNP's, and return 0 if they do not know it.
std::int64_t key_algorithm_id(std::string_view name);
std::int64_t hash_algorithm_id(std::string_view name);

void set_signature_attributes(FlowFile& flowfile, const SignatureFacts& signature);
/// `cipher` is a name of RNP's, such as `AES256`.
void set_cipher_attributes(FlowFile& flowfile, std::string_view cipher);
void set_encoding_attributes(FlowFile& flowfile, bool is_armored);

/// What the functions above and IncomingMessage set, for Spec::writes.
enum class AttributeGroup : std::uint8_t { signature, cipher, encoding, literal_data };
std::vector<AttributeSpec> attribute_specs(std::initializer_list<AttributeGroup> groups,
                                           std::vector<AttributeSpec> own = {});

PropertySpec file_encoding_property();
bool is_armored(const Setup& setup);

}  // namespace sluice::pgp_module
