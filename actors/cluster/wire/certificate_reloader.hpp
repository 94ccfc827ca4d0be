#pragma once

// Lets a node use a renewed certificate without a restart.

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include <sluice/actors/cluster/wire/throttled_warning.hpp>
#include <sluice/actors/cluster/wire/tls_context.hpp>
#include <sluice/flows/os/file_system.hpp>

namespace sluice::wire {

/// This node's certificate and key, read again when their files change. Not thread-safe.
class CertificateReloader {
 public:
  /// Throws Error if the files are missing or invalid.
  CertificateReloader(std::string directory, std::string node, std::shared_ptr<spdlog::logger> logger);

  /// For a new connection. While the files are invalid, as in the middle of a renewal, it has the last valid ones.
  const TlsContext& current();

 private:
  using Versions = std::array<std::optional<FileStatus>, 3>;

  Versions versions() const;

  CredentialsDirectory directory_;
  std::string node_;
  std::shared_ptr<spdlog::logger> logger_;
  ThrottledWarning warn_;
  Versions versions_;
  TlsContext context_;
  std::optional<std::chrono::steady_clock::time_point> next_try_;  ///< while the files are invalid
};

}  // namespace sluice::wire
