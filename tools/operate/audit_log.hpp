#pragma once

// The audit log: who changed what, and when.

#include <cstdint>
#include <optional>
#include <string>

#include <sluice/config/json/json.hpp>
#include <sluice/tools/operate/control_directory.hpp>

namespace sluice::operate {

/// The user behind an action.
struct Principal {
  std::string user;
  std::string address;  ///< of a client, or else empty

  /// The account that this process runs as.
  static Principal local();
};

/// `audit.jsonl`, to which any thread of any process may add. Failures throw Error.
class AuditLog {
 public:
  struct Entry {
    std::string action;
    std::string subject;
    std::optional<std::uint64_t> version;  ///< of the flow, from then on
    std::string difference;
  };

  explicit AuditLog(ControlDirectory directory) : directory_(std::move(directory)) {}

  /// Returns when it is synced.
  void add(const Principal& principal, const Entry& entry) const;

  /// `{"entries": [...], "more": false}`, newest first. An entry's `id` is where it is in the file.
  Json read(std::uint64_t below_id, std::size_t limit) const;

 private:
  ControlDirectory directory_;
};

}  // namespace sluice::operate
