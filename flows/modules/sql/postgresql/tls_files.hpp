#pragma once

// pgjdbc reads keys and certificates as DER, PKCS-8 and PKCS-12 too, and libpq only from PEM files with strict
// permissions. So they are converted, and given to libpq as files that exist only in memory.

#include <optional>

#include <sluice/flows/modules/sql/postgresql/settings.hpp>
#include <sluice/flows/sdk/memory_files.hpp>

namespace sluice::sql_module::postgresql {

class TlsFiles {
 public:
  /// Throws ConnectionFailure.
  explicit TlsFiles(const std::optional<TlsPaths>& paths);

  /// Their paths, which are valid as long as this.
  const Options& options() const { return options_; }

 private:
  MemoryFiles files_;
  Options options_;
};

}  // namespace sluice::sql_module::postgresql
