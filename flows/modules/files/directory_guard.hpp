#pragma once

// Detects that a source's directory has been unmounted or replaced. mounts.hpp says why that matters.

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <sluice/flows/modules/files/mounts.hpp>
#include <sluice/flows/modules/files/recurring_problems.hpp>

namespace sluice::files_module {

/// Keeps a source from mistaking another directory for its own, such as the mount point of a share that is gone. It
/// stores the directory's identity in Step::state(). A directory of another identity is accepted if it holds
/// `acceptance_name`, or if it holds anything and the old one's file system is still mounted.
class DirectoryGuard {
 public:
  /// What the source would lose by going on with another directory.
  enum class StateAtRisk {
    nothing,  ///< so an empty one will do, unless the old one has only been renamed
    memory,   ///< of the files in the old one
    claims,   ///< files in the old one are half taken, so only the user may give it up
  };

  /// `directory` is absolute, and ends with a slash.
  explicit DirectoryGuard(std::string directory) : directory_(std::move(directory)) {}

  /// Says what is wrong and what to do, unless the directory is the right one or has never existed.
  std::optional<std::string> problem(Step& step, StateAtRisk state_at_risk = StateAtRisk::memory);

  /// Throws that as an Outage. Call it before looking at the directory, and again before forgetting what was not seen.
  void require(Step& step, StateAtRisk state_at_risk = StateAtRisk::memory);

  /// How often another directory has been accepted.
  std::uint64_t generation() const { return known_ ? known_->generation : 0; }

  /// Remembers those of these subdirectories that are mount points.
  void note_mounts(Step& step, const std::vector<std::string>& subdirectories);

  /// Reports each such mount point that is no longer mounted.
  void check_mounts(Step& step, RecurringProblems& problems);

  /// Whether the path is below one that check_mounts() has just reported.
  bool is_unmounted(const std::string& path) const;

 private:
  struct Known {
    DirectoryIdentity identity;
    std::string mount_point;
    std::uint64_t generation = 0;
  };

  void load(Step& step);
  std::optional<std::string> find_problem(Step& step, StateAtRisk state_at_risk);
  bool is_recreated(FileSystem& files) const;

  std::string directory_;
  bool is_loaded_ = false;
  std::optional<Known> known_;
  std::set<std::string> mounts_;  ///< each ends with a slash
  std::vector<std::string> unmounted_;
};

}  // namespace sluice::files_module
