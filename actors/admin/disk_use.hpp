#pragma once

// What takes the disk space of a data directory, for `sluice status` and the metrics.

#include <map>
#include <string>
#include <vector>

#include <sluice/actors/admin/stored_flow.hpp>

namespace sluice::admin {

struct RepositoryUse {
  std::string kind;  ///< `metadata`, `content` or `provenance`
  std::string path;
  std::uint64_t bytes = 0;
  std::uint64_t free_bytes = 0;  ///< on its disk
};

/// Lists each repository of a data directory, and reads no records.
std::vector<RepositoryUse> read_repositories(const std::string& data_directory, FileSystem& files);

/// A content file, and the flowfiles that keep it on the disk.
struct ContentFileUse {
  std::string path;
  std::uint64_t bytes = 0;
  std::map<std::string, Load> holders;  ///< by label(), or `dead letters`; the bytes are those that they refer to
};

/// The largest content files that flowfiles need, largest first. Reads every record. `content` is the flow's store's.
std::vector<ContentFileUse> read_largest_content(const StoredFlow& flow, const content::ContentStore& content,
                                                 std::uint64_t limit);

/// Whether a process has the data directory locked. This process must not have it open.
bool is_in_use(const std::string& data_directory, FileSystem& files);

}  // namespace sluice::admin
