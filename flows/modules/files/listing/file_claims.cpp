#include <algorithm>
#include <cerrno>
#include <utility>

#include <sluice/flows/modules/files/directory_sync.hpp>
#include <sluice/flows/modules/files/listing/file_claims.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::files_module {
namespace {

using StateAtRisk = DirectoryGuard::StateAtRisk;

constexpr std::chrono::hours abandoned_after{1};

/// Files that are only being kept are looked at no more often than this for each of them.
constexpr std::chrono::milliseconds delay_per_kept_file{1};

constexpr std::uint64_t removed_at_once_bytes = mebibytes(64).bytes;

bool is_kept(const FileClaim& claim) { return claim.taken && claim.keep_until != TimePoint{}; }

/// A writer that was already opening the file as it was renamed can get at it after all checks.
bool was_written_to(const FileClaim& claim, const FileStatus& now) {
  if (now.size < claim.version.size) return !claim.may_be_cut;
  return now.size > claim.version.size || now.modified != claim.version.modified;
}

}  // namespace

void FileClaims::load(Step& step) {
  const Table& state = step.state();
  for (auto key = state.first(claimed_prefix); key; key = state.next(claimed_prefix, *key)) {
    const StoredValue record = *state.get(*key);
    Decoder decoder(record.bytes);
    FileClaim claim{.hidden_name = *key, .may_be_cut = true};
    claim.file.folder =
        std::make_shared<const Folder>(Folder{std::string(decoder.text()), std::string(decoder.text())});
    claim.file.name = decoder.text();
    claim.version.size = decoder.number();
    claim.version.modified = decoder.time();
    claim.taken = decoder.flag();
    if (!decoder.at_end()) claim.keep_until = decoder.time();
    open_.emplace(*key, std::move(claim));
  }
}

void FileClaims::store(Step& step, const FileClaim& claim) {
  SLUICE_ASSERT(claim.hidden_name.starts_with(claimed_prefix));  // or load() would not find it
  Encoder encoder;
  encoder.text(claim.file.folder->path).text(claim.file.folder->relative).text(claim.file.name);
  encoder.number(claim.version.size).time(claim.version.modified).flag(claim.taken).time(claim.keep_until);
  step.state().put(claim.hidden_name, {encoder.take()});
  open_.insert_or_assign(claim.hidden_name, claim);
  recent_.insert(claim.hidden_name);
  if (claim.taken && !step.single_pass()) taken_too_soon_.erase(claim.file.path());
}

void FileClaims::erase(Step& step, const FileClaim& claim) {
  step.state().erase(claim.hidden_name);
  open_.erase(claim.hidden_name);
}

bool FileClaims::hide(Step& step, const FileClaim& claim) {
  FileSystem& files = step.environment().files();
  const auto now = files.status(claim.file.path());
  if (!now || !now->is_same_version(claim.version)) {
    erase(step, claim);
    return false;
  }
  try {
    // The name is random, so nothing is replaced, and a plain rename is atomic on every file system.
    files.rename(claim.file.path(), claim.hidden_path());
  } catch (const FileError& error) {
    // A server may have done what it reports as failed, so these claims stay for settle() to look into.
    if (error.code() == ENOENT) return false;
    if (!error.is_outage()) erase(step, claim);
    throw;
  }
  unsynced_.insert(claim.file.folder->path);
  return true;
}

void FileClaims::restore_name(Step& step, const FileClaim& claim) {
  if (!open_.contains(claim.hidden_name)) return;
  try {
    step.environment().files().rename_unless_taken(claim.hidden_path(), claim.file.path());
  } catch (const FileError&) {
    return;  // settle() tries again, and reports it.
  }
}

void FileClaims::sync(Step& step) { sync_directories(step.environment().files(), unsynced_); }

/// Runs for several claims at once, so it changes nothing but its claim and its finding.
FileClaims::Resolution FileClaims::resolve(FileSystem& files, TimePoint time_of_day, const std::stop_token& stop,
                                           FileClaim& claim, Finding& finding) {
  const std::string path = claim.hidden_path();
  const auto hidden = files.link_status(path);
  // A directory that has been moved may come back with the file in it.
  if (!hidden) {
    const bool is_given_up = is_kept(claim) && time_of_day >= claim.keep_until;
    return files.status(claim.file.folder->path) || is_given_up ? Resolution::ended : Resolution::pending;
  }

  const auto restore = [&] {
    return files.rename_unless_taken(path, claim.file.path()) ? Resolution::ended : Resolution::displaced;
  };
  if (!claim.taken) return restore();
  if (hidden->kind != FileKind::link) {
    // Opening it makes an NFS client ask the server for its size.
    const auto file = files.open(path, OpenMode::read);
    if (was_written_to(claim, file->status())) {
      finding.was_taken_too_soon = true;
      return restore();
    }
    if (file->writers() == Writers::some) {
      finding.has_writer = true;
      return Resolution::pending;
    }
    if (time_of_day < claim.keep_until) return Resolution::pending;
  }
  claim.may_be_cut = true;
  if (hidden->size <= removed_at_once_bytes) {
    files.remove(path);
    return Resolution::ended;
  }
  files.remove_gradually(path, stop);
  return files.link_status(path) ? Resolution::pending : Resolution::ended;
}

std::vector<FileClaim> FileClaims::settle(Step& step, const std::vector<FileClaim*>& claims, DirectoryGuard& guard,
                                          RecurringProblems& problems) {
  recent_.clear();
  const bool had_unfinished = std::ranges::any_of(claims, [](const FileClaim* claim) { return !is_kept(*claim); });
  FileSystem& files = step.environment().files();
  const TimePoint time_of_day = step.environment().time_of_day();
  // Removing a file waits for the disk on many file systems.
  std::vector<Finding> findings(claims.size());
  files.concurrently(claims.size(), [&](std::size_t index) {
    if (guard.is_unmounted(claims[index]->file.path())) return;
    try {
      findings[index].resolution = resolve(files, time_of_day, step.stop_token(), *claims[index], findings[index]);
    } catch (const FileError& error) {
      findings[index].error = error;
    }
  });

  std::vector<FileClaim> ended;
  std::vector<FileClaim> displaced;
  for (std::size_t index = 0; index < claims.size(); ++index) {
    FileClaim& claim = *claims[index];
    const auto& [resolution, was_taken_too_soon, has_writer, error] = findings[index];
    if (was_taken_too_soon) taken_too_soon_.insert(claim.file.path());
    if (has_writer) {
      problems.report(step, fmt::format("{} was opened for writing as it was taken, and stays as {} until it is closed",
                                        claim.file.path(), claim.hidden_name));
    }
    if (error) {
      throw_if_exhausted(*error);
      problems.report(step,
                      fmt::format("{}; that is {}, and it will be tried again", error->what(), claim.file.path()));
      next_look_at_kept_ = {};
    }
    if (resolution == Resolution::ended) ended.push_back(claim);
    if (resolution == Resolution::displaced) {
      displaced.push_back(claim);
      claim.keep_until = {};
    }
  }
  for (const std::string& path : taken_too_soon_) {
    problems.report(step, fmt::format("{} changed after it was taken, so its flowfile lacks a part. It will be taken "
                                      "again, whole; if its writer pauses, raise Quiet Period",
                                      path));
  }
  if (ended.empty()) return displaced;
  guard.require(step, had_unfinished ? StateAtRisk::claims : StateAtRisk::memory);
  for (const FileClaim& claim : ended) unsynced_.insert(claim.file.folder->path);
  sync(step);
  for (const FileClaim& claim : ended) erase(step, claim);
  return displaced;
}

std::vector<FileClaim> FileClaims::settle(Step& step, DirectoryGuard& guard, RecurringProblems& problems) {
  const TimePoint now = step.environment().now();
  const bool looks_at_kept = now >= next_look_at_kept_;
  if (looks_at_kept) next_look_at_kept_ = now + delay_per_kept_file * open_.size();
  std::vector<FileClaim*> claims;
  for (auto& [name, claim] : open_) {
    if (looks_at_kept || !is_kept(claim)) claims.push_back(&claim);
  }
  std::erase_if(taken_too_soon_,
                [&](const std::string& path) { return !step.environment().files().link_status(path); });
  return settle(step, claims, guard, problems);
}

void FileClaims::settle_recent(Step& step, DirectoryGuard& guard, RecurringProblems& problems) {
  std::vector<FileClaim*> claims;
  for (const std::string& name : recent_) {
    if (const auto found = open_.find(name); found != open_.end()) claims.push_back(&found->second);
  }
  settle(step, claims, guard, problems);
}

StateAtRisk FileClaims::state_at_risk() const {
  if (open_.empty()) return StateAtRisk::nothing;
  const bool are_all_kept = std::ranges::all_of(open_, [](const auto& entry) { return is_kept(entry.second); });
  return are_all_kept ? StateAtRisk::memory : StateAtRisk::claims;
}

bool FileClaims::locate(Step& step, const std::vector<ListedFile>& hidden, RecurringProblems& problems) {
  bool moved = false;
  for (const ListedFile& file : hidden) {
    if (const auto ours = open_.find(file.name); ours != open_.end()) {
      if (ours->second.file.folder->path == file.folder->path) continue;
      ours->second.file.folder = file.folder;
      store(step, ours->second);
      next_look_at_kept_ = {};
      moved = true;
      continue;
    }
    try {
      const auto status = step.environment().files().link_status(file.path());
      if (!status || status->changed > step.environment().time_of_day() - abandoned_after) continue;
      problems.report(step, fmt::format("{} was being taken by a GetFile of another name or data directory; start that "
                                        "one again, or rename the file to have it taken here",
                                        file.path()));
    } catch (const FileError& error) {
      problems.report(step, error.what());
    }
  }
  return moved;
}

}  // namespace sluice::files_module
