#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <sluice/flows/modules/files/tail/decompressed_file.hpp>
#include <sluice/flows/modules/files/tail/rotation_matcher.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/files.hpp>

namespace sluice::files_module {
namespace {

/// How long a rotated file is held if the kernel does not say whether it has a writer.
constexpr Duration unseen_writer_timeout = std::chrono::minutes(1);

/// How long a compressed file must stay unchanged in that case.
constexpr Duration unseen_compressor_timeout = std::chrono::seconds(5);

/// A compressor gives its output the input's time, but some drop the fractions of a second.
constexpr Duration time_precision = std::chrono::seconds(2);

std::string folder_of(const std::string& path) { return std::filesystem::path(path).remove_filename(); }

bool is_copy(const FoundFile& candidate, File& file, const TrackedFile& tracked) {
  if (tracked.position.offset == 0) return false;
  // A new log may well begin as the old one did, so under a live name it takes more than a few lines.
  if (candidate.is_live()) {
    return tracked.inode == 0 && tracked.position.offset >= 2 * ReadPosition::sample_bytes &&
           tracked.position.matches(file);
  }
  return tracked.origin == candidate.origin && (tracked.inode == 0 || tracked.is_live) &&
         tracked.position.begins(file) && (tracked.position.matches(file) || tracked.position.lies_beyond(file));
}

/// Such as `app.log.1`, `app.log.old` and `app-2024-03-01.log.gz` for `app.log`.
bool looks_rotated(const std::string& name, const std::filesystem::path& origin) {
  const std::string stem = origin.stem();
  if (name == origin.filename() || !name.starts_with(stem)) return false;
  return name.starts_with(origin.filename().native()) ||
         (name.find_first_of(".-_", stem.size()) == stem.size() &&
          name.find_first_of("0123456789", stem.size()) == stem.size() + 1);
}

}  // namespace

RotationMatcher::RotationMatcher(std::list<TrackedFile>& tracked_files, RotatedArchives& archives, Step& step,
                                 RecurringProblems& problems)
    : tracked_files_(tracked_files),
      archives_(archives),
      step_(step),
      files_(step.environment().files()),
      problems_(problems) {}

template <class Action>
void RotationMatcher::reporting_file_errors(const std::string& origin, Action action) {
  try {
    action();
  } catch (const FileError& error) {
    undecided_.insert(origin);
    problems_.report_retry(step_, error);
  }
}

RotationMatcher::Result RotationMatcher::run(const std::vector<FoundFile>& candidates, const DirectoryGuard& guard) && {
  archives_.begin_round();
  const auto key_of = [](const FoundFile& it) { return FileKey{folder_of(it.path), it.status.inode}; };
  for (const FoundFile& candidate : candidates) unmatched_.try_emplace(key_of(candidate), &candidate);

  std::set<const TrackedFile*> lost_before;
  std::vector<std::pair<const TrackedFile*, TimePoint>> moved_unseen;
  for (TrackedFile& tracked : tracked_files_) {
    if (guard.is_unmounted(tracked.path)) continue;
    const bool was_out_of_reach = tracked.path == tracked.origin && !tracked.open_file;
    const TimePoint modified = tracked.modified;
    if (tracked.inode == 0) lost_before.insert(&tracked);
    if (tracked.inode != 0) reporting_file_errors(tracked.origin, [&] { follow(tracked); });
    if (tracked.may_have_gap || (was_out_of_reach && tracked.path != tracked.origin))
      moved_unseen.emplace_back(&tracked, modified);
  }
  for (const FoundFile& candidate : candidates) {
    if (unmatched_.erase(key_of(candidate)) > 0)
      reporting_file_errors(candidate.origin, [&] { start_tracking(candidate); });
  }
  for (const auto& moved : moved_unseen) {
    reporting_file_errors(moved.first->origin, [&] { search_unlisted_copies(*moved.first, moved.second, candidates); });
  }

  for (TrackedFile& tracked : tracked_files_) {
    if (tracked.may_have_gap && !undecided_.contains(tracked.origin)) report_gap(tracked);
  }
  // A lost file stays tracked for one more round, as its copy may have been made since the directory was listed.
  tracked_files_.remove_if([&](const TrackedFile& tracked) {
    const bool is_over = tracked.inode == 0 && lost_before.contains(&tracked) && !undecided_.contains(tracked.origin);
    if (is_over) step_.state().erase(tracked.key);
    return is_over;
  });
  return std::move(result_);
}

/// Throws ENOENT if the name has passed to another file since it was seen.
std::shared_ptr<File> RotationMatcher::open(const std::string& path, std::uint64_t inode) {
  std::shared_ptr<File> file = files_.open(path, OpenMode::read);
  if (file->status().inode != inode) throw FileError("open", path, ENOENT);
  return file;
}

void RotationMatcher::follow(TrackedFile& tracked) {
  std::optional<FoundFile> found;
  auto match = unmatched_.extract({folder_of(tracked.path), tracked.inode});
  if (match) found = *match.mapped();
  if (!found && !tracked.is_unlinked) found = search(tracked);
  // Its share has been mounted again.
  if (found && found->status.device != tracked.status.device) tracked.open_file.reset();
  if (!found && !tracked.open_file) return mark_lost(tracked);
  if (!found) {
    // An NFS server does not keep a file that another machine has deleted, so this may throw.
    std::shared_ptr<File> held = std::move(tracked.open_file);
    found = FoundFile{.status = held->status()};
    tracked.open_file = std::move(held);
  }

  const bool has_changed = !found->status.is_same_version(tracked.status);
  const bool is_live = !found->path.empty() && found->is_live();
  std::shared_ptr<File> file = tracked.open_file;
  if (!file && has_changed) file = open(found->path, tracked.inode);
  // A copy may have been given the inode of a file that was just removed, and a read position at the start fits any
  // file.
  const bool is_unproven = match && has_changed && tracked.position.offset == 0 && tracked.path != tracked.origin;
  const bool is_other =
      !tracked.compressed_end && !tracked.open_file && !is_live && (is_unproven || is_compressed(found->path));
  if (is_other || (has_changed && !tracked.compressed_end.value_or(tracked.position).matches(*file))) {
    truncated_.insert(found->path);
    if (match) unmatched_.insert(std::move(match));
    return mark_lost(tracked);
  }
  if (has_changed || is_live != tracked.is_live) tracked.is_exhausted = false;
  tracked.is_unlinked = found->path.empty();
  if (tracked.is_unlinked && tracked.is_exhausted) return mark_lost(tracked);
  mark_present(tracked, found->status, is_live, std::move(file));
  if (!tracked.is_unlinked && found->path != tracked.path) {
    tracked.path = found->path;
    if (is_live) tracked.origin = found->origin;
    tracked.store(step_.state());
  }
}

/// Finds a file by its inode after it was renamed to a name that the properties do not match.
std::optional<FoundFile> RotationMatcher::search(const TrackedFile& tracked) {
  const auto look = [&](const std::string& path) -> std::optional<FoundFile> {
    const std::optional<FileStatus> status = files_.status(path);
    if (!status || status->inode != tracked.inode || status->kind != FileKind::regular) return std::nullopt;
    return FoundFile{path, tracked.origin, *status};
  };
  if (auto found = look(tracked.path)) return found;
  // Its inode may have passed to any other file, which only the read position could tell.
  if (!tracked.open_file && tracked.compressed_end.value_or(tracked.position).offset == 0) return std::nullopt;
  const std::string folder = folder_of(tracked.path);
  // With no file in use, a missing directory throws and leaves the tracked file as it is: it may come back.
  if (tracked.open_file && !files_.status(folder)) return std::nullopt;
  for (const DirectoryEntry& entry : files_.entries(folder)) {
    if (entry.kind != FileKind::regular) continue;
    if (auto found = look(folder + entry.name)) return found;
  }
  return std::nullopt;
}

void RotationMatcher::mark_lost(TrackedFile& tracked) {
  const bool may_have_grown = tracked.path == tracked.origin && !(tracked.is_unlinked && tracked.is_exhausted);
  tracked.may_have_gap = may_have_grown || tracked.position.offset < tracked.size;
  tracked.inode = 0;
  tracked.open_file.reset();
  tracked.decompressed.reset();
  tracked.store(step_.state());
}

void RotationMatcher::mark_present(TrackedFile& tracked, const FileStatus& status, bool is_live,
                                   std::shared_ptr<File> file) {
  tracked.note(status, step_.environment().now());
  tracked.is_live = is_live;
  if (is_live && file && !tracked.open_file) tracked.open_file = os::keep_open_if_allowed(std::move(file));
  if (!is_live && !tracked.is_unlinked && tracked.is_exhausted) tracked.open_file.reset();
  if (!is_live && tracked.position.offset >= status.size && tracked.open_file) {
    const Writers writers = tracked.open_file->writers();
    const bool is_quiet = step_.environment().time_of_day() - status.modified >= unseen_writer_timeout;
    tracked.is_exhausted = writers == Writers::none || (writers == Writers::unknown && is_quiet);
  }
  result_.present.push_back(&tracked);
}

bool RotationMatcher::has_lost(const std::string& origin) const {
  return std::ranges::any_of(tracked_files_,
                             [&](const TrackedFile& it) { return it.inode == 0 && it.origin == origin; });
}

void RotationMatcher::start_tracking(const FoundFile& candidate) {
  if (!candidate.may_start && candidate.is_live()) {
    return problems_.warn(
        step_, fmt::format("{} is older than Maximum age, and is not read until it changes", candidate.path));
  }
  if (!candidate.may_start && !has_lost(candidate.origin)) return;
  std::shared_ptr<File> file = open(candidate.path, candidate.status.inode);
  // A copy that is still being made cannot be told from a new file.
  if (!candidate.is_live() && !candidate.starts_at_end) {
    const bool is_open = file->writers() == Writers::some;
    if (is_open) undecided_.insert(candidate.origin);
    if (is_open && step_.single_pass() && candidate.may_start && candidate.status.size > 0) {
      problems_.report(step_, fmt::format("{} is still being written, and is left for a later run", candidate.path));
    }
    if (is_open || candidate.status.size == 0) return;
  }
  if (!candidate.is_live() && is_compressed(candidate.path)) return start_tracking_archive(candidate, file);

  const bool may_be_copy = candidate.is_live() || !candidate.starts_at_end;
  const auto old = std::ranges::find_if(
      tracked_files_, [&](const TrackedFile& it) { return may_be_copy && is_copy(candidate, *file, it); });
  if (old == tracked_files_.end() ? !candidate.may_start : old->inode != 0)
    return;  // the original is about to be truncated
  TrackedFile& tracked =
      old != tracked_files_.end()
          ? *old
          : add(candidate, ReadPosition::at(*file, candidate.starts_at_end ? candidate.status.size : 0));
  if (tracked.position.offset > candidate.status.size)
    tracked.position = ReadPosition::at(*file, candidate.status.size);
  tracked.compressed_end.reset();
  move_to(tracked, candidate, std::move(file));
}

void RotationMatcher::start_tracking_archive(const FoundFile& candidate, const std::shared_ptr<File>& file) {
  const ReadPosition compressed = ReadPosition::at(*file, candidate.status.size);
  const auto find_lost = [&](const auto& matches) {
    const auto found =
        std::ranges::find_if(tracked_files_, [&](const TrackedFile& it) { return it.inode == 0 && matches(it); });
    return found == tracked_files_.end() ? nullptr : &*found;
  };
  if (TrackedFile* same = find_lost([&](const TrackedFile& it) { return it.compressed_end == compressed; }))
    return move_to(*same, candidate, file);

  DecompressedFile decompressed(file, candidate.path, step_.stop_token());
  const auto begins_alike = [&](const TrackedFile& it) {
    try {
      return it.origin == candidate.origin && it.position.offset > 0 && it.position.begins(decompressed);
    } catch (const codecs::BadInput&) {
      return false;
    }
  };
  const bool is_wanted = candidate.may_start && !candidate.starts_at_end;
  TrackedFile* tracked = nullptr;
  std::uint64_t size = 0;
  if (is_wanted || find_lost(begins_alike) != nullptr) {
    const Duration age = step_.environment().time_of_day() - candidate.status.changed;
    if (!step_.single_pass() && abs(age) < unseen_compressor_timeout && file->writers() == Writers::unknown) {
      undecided_.insert(candidate.origin);
      return;
    }
    DecompressedFile checked(file, candidate.path, step_.stop_token());
    const RotatedArchives::Summary& summary = archives_.examine(candidate.path, candidate.status, checked);
    if (!summary.damage.empty()) {
      undecided_.insert(candidate.origin);
      return problems_.report(step_,
                              fmt::format("cannot decompress {}: {}; its lines are missing until it is repaired, "
                                          "and removing it gives them up",
                                          candidate.path, summary.damage));
    }
    size = summary.end.offset;
    tracked = find_lost([&](const TrackedFile& it) { return is_copy(candidate, decompressed, it); });
    if (tracked == nullptr && is_wanted && copies_present_file(candidate, summary.end)) return;
    if (tracked != nullptr && tracked->position.offset > size) tracked->position = summary.end;
  }
  if (tracked == nullptr && !candidate.may_start) return;
  if (tracked == nullptr && !is_wanted) size = 0;
  if (tracked == nullptr) tracked = &add(candidate, ReadPosition::at(*file, 0));
  tracked->compressed_end = compressed;
  tracked->size = size;
  move_to(*tracked, candidate, file);
}

/// Whether what a compressed file holds can also be read from a file that is yet to be removed.
bool RotationMatcher::copies_present_file(const FoundFile& candidate, const ReadPosition& end) {
  return end.offset > 0 && std::ranges::any_of(tracked_files_, [&](const TrackedFile& it) {
           return it.inode != 0 && !it.compressed_end && it.origin == candidate.origin && it.size >= end.offset &&
                  end.matches(*(it.open_file ? it.open_file : open(it.path, it.inode)));
         });
}

TrackedFile& RotationMatcher::add(const FoundFile& candidate, const ReadPosition& start) {
  if (!candidate.is_live() && !candidate.starts_at_end) with_new_rotation_.insert(candidate.origin);
  return tracked_files_.emplace_back(
      TrackedFile{.key = Encoder(TrackedFile::key_prefix).uuid(step_.environment().random_uuid()).take(),
                  .origin = candidate.origin,
                  .position = start,
                  .follows_truncation = candidate.is_live() && truncated_.contains(candidate.path)});
}

void RotationMatcher::move_to(TrackedFile& tracked, const FoundFile& candidate, std::shared_ptr<File> file) {
  tracked.path = candidate.path;
  tracked.inode = candidate.status.inode;
  tracked.may_have_gap = false;
  tracked.is_exhausted = false;
  tracked.is_unlinked = false;
  tracked.search = {};
  mark_present(tracked, candidate.status, candidate.is_live(), std::move(file));
  tracked.store(step_.state());
}

/// For a file that was rotated to a name that the properties do not match. Looks at similar names in its directory
/// that were written to after `since`, continues in its copy if one is among them, and warns of the others.
void RotationMatcher::search_unlisted_copies(const TrackedFile& tracked, TimePoint since,
                                             const std::vector<FoundFile>& candidates) {
  const std::string folder = folder_of(tracked.origin);
  const auto is_known = [&](const std::string& path) {
    return std::ranges::find(candidates, path, &FoundFile::path) != candidates.end() ||
           std::ranges::any_of(tracked_files_, [&](const TrackedFile& it) { return it.inode != 0 && it.path == path; });
  };
  std::vector<FoundFile> unlisted;
  for (const DirectoryEntry& entry : files_.entries(folder)) {
    if (!looks_rotated(entry.name, tracked.origin) || is_known(folder + entry.name)) continue;
    const auto status = files_.link_status(folder + entry.name);
    if (!status || status->kind != FileKind::regular || status->modified < since - time_precision) continue;
    unlisted.push_back({.path = folder + entry.name, .origin = tracked.origin, .status = *status, .may_start = false});
  }
  std::ranges::sort(unlisted, {}, [](const FoundFile& it) { return it.status.modified; });
  for (const FoundFile& other : unlisted) {
    start_tracking(other);
    if (is_known(other.path) || other.status.modified <= since || since == TimePoint{}) continue;
    problems_.warn(step_, fmt::format("{} may hold lines of {} that were never read; to read such files, set Rolling "
                                      "Filename Pattern",
                                      other.path, tracked.origin));
  }
}

void RotationMatcher::report_gap(TrackedFile& tracked) {
  const std::string what = fmt::format("{} was truncated or removed, and no copy of it was found", tracked.path);
  tracked.may_have_gap = false;
  tracked.store(step_.state());
  // The copy of a file of which nothing had been read is read as a new file.
  if (tracked.position.offset == 0 && with_new_rotation_.contains(tracked.origin)) return;
  if (tracked.position.offset < tracked.size) {
    result_.gaps.push_back(fmt::format("{}: at least {} bytes after byte {} were never read", what,
                                       tracked.size - tracked.position.offset, tracked.position.offset));
  } else {
    step_.log(LogLevel::warn, fmt::format("{}: any lines that were added after byte {} are lost", printable(what),
                                          tracked.position.offset));
  }
}

}  // namespace sluice::files_module
