#pragma once

#include <memory>
#include <string>
#include <vector>

#include <sluice/storage/content/content_directory.hpp>
#include <sluice/storage/metadata/database.hpp>

namespace sluice::recovery {

/// Replaces a damaged database with one of its intact records. The old file, and every content file that a lost record
/// may have referred to, get a second name in a directory `quarantine`, so nothing is destroyed. A salvage that is cut
/// short is repeated by the next start.
void salvage(std::unique_ptr<metadata::Database> damaged, const std::string& directory,
             const std::vector<content::ContentDirectory>& content, FileSystem& files);

/// A message for each salvage whose quarantine is still there.
std::vector<std::string> quarantine_reports(const std::string& directory, FileSystem& files);

}  // namespace sluice::recovery
