#pragma once

// Reads LMDB's file page by page, checking every offset. LMDB itself trusts its file, so a damaged page can crash it.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <sluice/flows/os/file_system.hpp>

namespace sluice::metadata {

struct DatabaseDamage {
  std::uint64_t records = 0;  ///< that do not match their checksums
  std::uint64_t pages = 0;    ///< each may have held, or led to, any number of records

  bool any() const { return records + pages > 0; }

  /// Such as `2 damaged records and 1 damaged page`.
  std::string text() const;
};

using RecordVisitor = std::function<void(std::string_view key, std::string_view value)>;

/// Visits the intact records of the last commit in a `data.mdb`, and checks the list of free pages. If another process
/// may write, the caller must have a transaction open. Throws FileError.
DatabaseDamage scan_database_file(File& file, std::size_t page_bytes, const RecordVisitor& visit);

}  // namespace sluice::metadata
