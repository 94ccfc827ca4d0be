#pragma once

// Checks a store's records, content and reference counts, for `sluice check`. It changes nothing.

#include <cstdint>
#include <string>
#include <vector>

namespace sluice::content {
class ContentStore;
}

namespace sluice::metadata {
class Database;
}

namespace sluice::recovery {

/// Something that is wrong with a data directory.
struct Finding {
  enum class Kind {
    damaged_record,
    damaged_content,
    missing_file,
    wrong_count,  ///< the stored count of a content file's users differs from a full scan
    quarantined,  ///< an earlier start quarantined damage, and the quarantine is still there
  };

  Kind kind;
  std::string message;  ///< names the file or the record
};

/// What Store::verify() read, and what it found.
struct Verification {
  std::uint64_t records = 0;
  std::uint64_t content_files = 0;
  std::uint64_t content_bytes = 0;  ///< that those files take on the disk
  std::uint64_t needed_bytes = 0;   ///< of them, what flowfiles refer to
  std::vector<Finding> findings;    ///< none if all is well
};

/// See Store::verify().
Verification verify_store(const metadata::Database& database, content::ContentStore& content);

}  // namespace sluice::recovery
