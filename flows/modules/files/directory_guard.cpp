#include <algorithm>
#include <filesystem>

#include <sluice/flows/modules/files/directory_guard.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/source_state.hpp>

namespace sluice::files_module {
namespace {

/// A primary-only source's state passes from node to node, and each has its own mounts.
std::string key_prefix(const Step& step) { return Encoder(permanent_state_prefix).number(step.member()).take(); }

std::string key_of(const Step& step, const std::string& path) {
  return Encoder(key_prefix(step)).uuid(digest(path)).take();
}

}  // namespace

void DirectoryGuard::load(Step& step) {
  Table& state = step.state();
  const std::string prefix = key_prefix(step);
  for (auto key = state.first(prefix); key; key = state.next(prefix, *key)) {
    const StoredValue record = state.get(*key).value_or(StoredValue{});
    Decoder stored(record.bytes);
    const std::string path(stored.text());
    if (stored.at_end() && path.starts_with(directory_) && path != directory_) {
      mounts_.insert(path);
    } else if (!stored.at_end() && path == directory_) {
      known_ = {{stored.number(), stored.integer()}, std::string(stored.text()), stored.number()};
    } else {
      state.erase(*key);
    }
  }
}

/// Whether the directory lies within the same mount as the old one, and that is no longer beside it.
bool DirectoryGuard::is_recreated(FileSystem& files) const {
  const std::filesystem::path real = real_path(directory_);
  if (!known_ || real == known_->mount_point || mount_point_of(real) != known_->mount_point) return false;
  return std::ranges::none_of(files.entries(real.parent_path()), [&](const DirectoryEntry& entry) {
    return entry.kind == FileKind::directory && identity_of(real.parent_path() / entry.name) == known_->identity;
  });
}

std::optional<std::string> DirectoryGuard::find_problem(Step& step, StateAtRisk state_at_risk) {
  if (!std::exchange(is_loaded_, true)) load(step);
  const auto identity = identity_of(directory_);
  if (known_ && known_->identity == identity) return std::nullopt;

  FileSystem& files = step.environment().files();
  const bool holds_claims = state_at_risk == StateAtRisk::claims;
  if (!known_) {
    MountGuard().require(directory_);
  } else if (auto problem = unmounted(known_->mount_point, directory_)) {
    return problem;
  } else if (!identity) {
    return printable(fmt::format("{} is gone; restore the input directory, and the flow will go on", directory_));
  } else if (!is_accepted(directory_) && !is_accepted(known_->mount_point) &&
             (holds_claims ||
              (files.entries(directory_).empty() && (state_at_risk != StateAtRisk::nothing || !is_recreated(files))))) {
    return printable(fmt::format(
        "{0} is not the directory that it was, and {1}; restore the old one, or to go on with this one, {2}create the "
        "file {0}{3}",
        directory_, holds_claims ? "files in the old one are half taken" : "is empty",
        holds_claims ? "" : "put input into it or ", acceptance_name));
  }
  if (!identity) return std::nullopt;

  if (known_) step.log(LogLevel::info, fmt::format("{} has been replaced; going on with it", printable(directory_)));
  known_ = {*identity, mount_point_of(directory_), known_ ? known_->generation + 1 : 0};
  Encoder stored;
  stored.text(directory_).number(identity->inode).integer(identity->birth_nanoseconds).text(known_->mount_point);
  step.state().put(key_of(step, directory_), {stored.number(known_->generation).take()});
  return std::nullopt;
}

std::optional<std::string> DirectoryGuard::problem(Step& step, StateAtRisk state_at_risk) {
  try {
    return find_problem(step, state_at_risk);
  } catch (const FileError& error) {
    return printable(fmt::format("{}; restore the input directory, and the flow will go on", error.what()));
  }
}

void DirectoryGuard::require(Step& step, StateAtRisk state_at_risk) {
  if (const auto found = problem(step, state_at_risk)) throw Outage(*found);
}

void DirectoryGuard::note_mounts(Step& step, const std::vector<std::string>& subdirectories) {
  for (const std::string& path : subdirectories) {
    if (mounts_.contains(path) || mount_point_of(path) != real_path(path)) continue;
    mounts_.insert(path);
    step.state().put(key_of(step, path), {Encoder().text(path).take()});
  }
}

void DirectoryGuard::check_mounts(Step& step, RecurringProblems& problems) {
  unmounted_.clear();
  std::erase_if(mounts_, [&](const std::string& path) {
    try {
      if (!identity_of(path)) {
        step.state().erase(key_of(step, path));
        return true;
      }
      const auto problem = unmounted(real_path(path), path);
      if (!problem) return false;
      problems.report(step, *problem);
    } catch (const FileError& error) {
      problems.report(step, error.what());
    }
    unmounted_.push_back(path);
    return false;
  });
}

bool DirectoryGuard::is_unmounted(const std::string& path) const {
  return std::ranges::any_of(unmounted_, [&](const std::string& mount) { return path.starts_with(mount); });
}

}  // namespace sluice::files_module
