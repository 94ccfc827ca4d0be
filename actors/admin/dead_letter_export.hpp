#pragma once

// `sluice dead-letters export`: copies dead letters out of the store as ordinary files.

#include <string>
#include <vector>

#include <sluice/actors/admin/flowfile_scanner.hpp>

namespace sluice::admin {

struct ExportResult {
  Load load;
  std::uint64_t failed = 0;
  std::vector<std::string> reasons;  ///< for the first few that failed
};

/// Copies dead letters into a directory, which it makes if need be: the content as `<uuid>_<filename>`, and all else as
/// `<uuid>.json`. A file appears only when it is whole and synced, and none is ever replaced. The dead letters stay.
ExportResult export_dead_letters(const StoredFlow& flow, const DeadLetterFilter& filter, Selection selection,
                                 const std::string& directory, Environment& environment);

}  // namespace sluice::admin
