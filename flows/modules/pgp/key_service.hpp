#pragma once

// The services that hold OpenPGP keys.

#include <string>
#include <vector>

#include <sluice/flows/sdk/named_file.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::pgp_module {

inline constexpr auto public_key_service = "Public Key Service";
inline constexpr auto private_key_service = "Private Key Service";

PropertySpec public_key_service_property(std::string summary, bool required);
PropertySpec private_key_service_property(std::string summary, bool required);

class KeyService final : public Service {
 public:
  explicit KeyService(Setup& setup);

  /// Each keyring, binary or armored. A file is read anew for each call. Throws Error.
  std::vector<std::string> keyrings(FileSystem& files) const;

  const std::string& password() const { return password_; }

 private:
  std::string path_;
  std::string text_;
  std::string password_;
};

}  // namespace sluice::pgp_module
