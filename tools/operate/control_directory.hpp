#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::operate {

/// `control/` in a data directory: the users, the audit log and the flow's versions. Only its owner can read it, and
/// what root writes there goes to that owner. Failures throw Error.
class ControlDirectory {
 public:
  static constexpr std::string_view name = "control";
  static constexpr std::string_view token_file = "admin.token";
  /// The API's address. It is valid only while the server holds a lock on this file.
  static constexpr std::string_view address_file = "address";

  explicit ControlDirectory(std::string data_directory) : data_directory_(std::move(data_directory)) {}

  std::string path(std::string_view file = {}) const;

  /// Throws if there is no data directory.
  void create() const;

  /// Nothing if there is no such file.
  std::optional<std::string> read(std::string_view file) const;

  /// Makes or replaces it, atomically and durably.
  void write(std::string_view file, std::string_view bytes) const;

 private:
  std::string data_directory_;
};

}  // namespace sluice::operate
