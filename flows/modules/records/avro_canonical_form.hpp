#pragma once

// Avro's Parsing Canonical Form, from which a schema's fingerprint is taken. Two schemas have the same form if they
// differ only in what does not bear on the bytes of their data, such as descriptions, defaults and logical types.

#include <cstdint>
#include <string>
#include <string_view>

namespace sluice::records_module {

struct AvroCanonicalForm {
  /// From Avro's JSON, which may describe any type. Throws Error.
  explicit AvroCanonicalForm(std::string_view schema);

  std::string text;
  std::string type;  ///< such as `record`, `union` or `long`
  std::string name;  ///< without its namespace. For a type that has none, the same as `type`
};

/// The fingerprint that Avro calls CRC-64-AVRO.
std::uint64_t avro_crc64(std::string_view bytes);

}  // namespace sluice::records_module
