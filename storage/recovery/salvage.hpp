#pragma once

// Recovering from a damaged database, when a data directory is opened for writing.

#include <memory>
#include <string>
#include <vector>

#include <sluice/storage/content/content_directory.hpp>
#include <sluice/storage/metadata/database.hpp>

namespace sluice::recovery {

/// Replaces a damaged database with a new one that has its intact records. The old file, and every content file that a
/// lost record may have referred to, is hard-linked into a directory `quarantine`, so nothing is destroyed. The next
/// start repeats an interrupted salvage.
void salvage(std::unique_ptr<metadata::Database> damaged, const std::string& directory,
             const std::vector<content::ContentDirectory>& content, FileSystem& files);

/// A message for each salvage whose quarantine is still there.
std::vector<std::string> quarantine_reports(const std::string& directory, FileSystem& files);

}  // namespace sluice::recovery
