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
constexpr Duration patience_with_unseen_writer = std::chrono::minutes(1);

/// How long a compressed file must stand still in that case.
constexpr Duration patience_with_unseen_packer = std::chrono::seconds(5);

/// A compressor gives its output the input's time, but some drop the fractions of a second.
constexpr Duration time_precision = std::chrono::seconds(2);

std::string folder_of(const std::string& path) { return std::filesystem::path(path).remove_filename(); }

bool is_copy(const FoundFile& sighting, File& file, const TrackedFile& trail) {
  if (trail.bookmark.offset == 0) return false;
  // A new log may well begin as the old one did, so under a live name it takes more than a few lines.
  if (sighting.is_live()) {
    return trail.inode == 0 && trail.bookmark.offset >= 2 * ReadPosition::sample_bytes && trail.bookmark.matches(file);
  }
  return trail.origin == sighting.origin && (trail.inode == 0 || trail.is_live) && trail.bookmark.begins(file) &&
         (trail.bookmark.matches(file) || trail.bookmark.lies_beyond(file));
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

RotationMatcher::RotationMatcher(std::list<TrackedFile>& trails, RotatedArchives& archives, Step& step,
                                 RecurringProblems& problems)
    : trails_(trails), archives_(archives), step_(step), files_(step.environment().files()), problems_(problems) {}

template <class Action>
void RotationMatcher::tolerate(const std::string& origin, Action action) {
  try {
    action();
  } catch (const FileError& error) {
    undecided_.insert(origin);
    problems_.report_retry(step_, error);
  }
}

RotationMatcher::Result RotationMatcher::run(const std::vector<FoundFile>& sightings, const DirectoryGuard& guard) && {
  archives_.begin_round();
  const auto place_of = [](const FoundFile& it) { return Place{folder_of(it.path), it.status.inode}; };
  for (const FoundFile& sighting : sightings) unclaimed_.try_emplace(place_of(sighting), &sighting);

  std::set<const TrackedFile*> lost_before;
  std::vector<std::pair<const TrackedFile*, TimePoint>> moved_unseen;
  for (TrackedFile& trail : trails_) {
    if (guard.is_unmounted(trail.path)) continue;
    const bool was_out_of_reach = trail.path == trail.origin && !trail.open_file;
    const TimePoint modified = trail.modified;
    if (trail.inode == 0) lost_before.insert(&trail);
    if (trail.inode != 0) tolerate(trail.origin, [&] { follow(trail); });
    if (trail.may_have_gap || (was_out_of_reach && trail.path != trail.origin))
      moved_unseen.emplace_back(&trail, modified);
  }
  for (const FoundFile& sighting : sightings) {
    if (unclaimed_.erase(place_of(sighting)) > 0) tolerate(sighting.origin, [&] { take_up(sighting); });
  }
  for (const auto& moved : moved_unseen) {
    tolerate(moved.first->origin, [&] { look_beside(*moved.first, moved.second, sightings); });
  }

  for (TrackedFile& trail : trails_) {
    if (trail.may_have_gap && !undecided_.contains(trail.origin)) report_gap(trail);
  }
  // A lost trail lasts one more round, as its copy may have been made since the directory was listed.
  trails_.remove_if([&](const TrackedFile& trail) {
    const bool is_over = trail.inode == 0 && lost_before.contains(&trail) && !undecided_.contains(trail.origin);
    if (is_over) step_.state().erase(trail.key);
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

void RotationMatcher::follow(TrackedFile& trail) {
  std::optional<FoundFile> found;
  auto claim = unclaimed_.extract({folder_of(trail.path), trail.inode});
  if (claim) found = *claim.mapped();
  if (!found && !trail.is_nameless) found = search(trail);
  // Its share has been mounted again.
  if (found && found->status.device != trail.status.device) trail.open_file.reset();
  if (!found && !trail.open_file) return lose(trail);
  if (!found) {
    // An NFS server does not keep a file that another machine has deleted, so this may throw.
    std::shared_ptr<File> held = std::move(trail.open_file);
    found = FoundFile{.status = held->status()};
    trail.open_file = std::move(held);
  }

  const bool has_changed = !found->status.is_same_version(trail.status);
  const bool is_live = !found->path.empty() && found->is_live();
  std::shared_ptr<File> file = trail.open_file;
  if (!file && has_changed) file = open(found->path, trail.inode);
  // A copy may have been given the inode of a file that was just removed, and a bookmark at the start fits any file.
  const bool is_unproven = claim && has_changed && trail.bookmark.offset == 0 && trail.path != trail.origin;
  const bool is_other =
      !trail.compressed_end && !trail.open_file && !is_live && (is_unproven || is_compressed(found->path));
  if (is_other || (has_changed && !trail.compressed_end.value_or(trail.bookmark).matches(*file))) {
    truncated_.insert(found->path);
    if (claim) unclaimed_.insert(std::move(claim));
    return lose(trail);
  }
  if (has_changed || is_live != trail.is_live) trail.is_exhausted = false;
  trail.is_nameless = found->path.empty();
  if (trail.is_nameless && trail.is_exhausted) return lose(trail);
  settle(trail, found->status, is_live, std::move(file));
  if (!trail.is_nameless && found->path != trail.path) {
    trail.path = found->path;
    if (is_live) trail.origin = found->origin;
    trail.store(step_.state());
  }
}

/// For a file that has been given a name of which the settings say nothing.
std::optional<FoundFile> RotationMatcher::search(const TrackedFile& trail) {
  const auto look = [&](const std::string& path) -> std::optional<FoundFile> {
    const std::optional<FileStatus> status = files_.status(path);
    if (!status || status->inode != trail.inode || status->kind != FileKind::regular) return std::nullopt;
    return FoundFile{path, trail.origin, *status};
  };
  if (auto found = look(trail.path)) return found;
  // Its inode may have passed to any other file, which only the bookmark could tell.
  if (!trail.open_file && trail.compressed_end.value_or(trail.bookmark).offset == 0) return std::nullopt;
  const std::string folder = folder_of(trail.path);
  // With no file at hand, a missing directory throws and leaves the trail as it is: it may come back.
  if (trail.open_file && !files_.status(folder)) return std::nullopt;
  for (const DirectoryEntry& entry : files_.entries(folder)) {
    if (entry.kind != FileKind::regular) continue;
    if (auto found = look(folder + entry.name)) return found;
  }
  return std::nullopt;
}

void RotationMatcher::lose(TrackedFile& trail) {
  const bool may_have_grown = trail.path == trail.origin && !(trail.is_nameless && trail.is_exhausted);
  trail.may_have_gap = may_have_grown || trail.bookmark.offset < trail.size;
  trail.inode = 0;
  trail.open_file.reset();
  trail.decompressed.reset();
  trail.store(step_.state());
}

void RotationMatcher::settle(TrackedFile& trail, const FileStatus& status, bool is_live, std::shared_ptr<File> file) {
  trail.note(status, step_.environment().now());
  trail.is_live = is_live;
  if (is_live && file && !trail.open_file) trail.open_file = os::keep_open_if_allowed(std::move(file));
  if (!is_live && !trail.is_nameless && trail.is_exhausted) trail.open_file.reset();
  if (!is_live && trail.bookmark.offset >= status.size && trail.open_file) {
    const Writers writers = trail.open_file->writers();
    const bool is_quiet = step_.environment().time_of_day() - status.modified >= patience_with_unseen_writer;
    trail.is_exhausted = writers == Writers::none || (writers == Writers::unknown && is_quiet);
  }
  result_.present.push_back(&trail);
}

bool RotationMatcher::has_lost(const std::string& origin) const {
  return std::ranges::any_of(trails_, [&](const TrackedFile& it) { return it.inode == 0 && it.origin == origin; });
}

void RotationMatcher::take_up(const FoundFile& sighting) {
  if (!sighting.may_start && sighting.is_live()) {
    return problems_.warn(step_,
                          fmt::format("{} is older than Maximum age, and is not read until it changes", sighting.path));
  }
  if (!sighting.may_start && !has_lost(sighting.origin)) return;
  std::shared_ptr<File> file = open(sighting.path, sighting.status.inode);
  // A copy that is still being made cannot be told from a new file.
  if (!sighting.is_live() && !sighting.starts_at_end) {
    const bool is_open = file->writers() == Writers::some;
    if (is_open) undecided_.insert(sighting.origin);
    if (is_open && step_.single_pass() && sighting.may_start && sighting.status.size > 0) {
      problems_.report(step_, fmt::format("{} is still being written, and is left for a later run", sighting.path));
    }
    if (is_open || sighting.status.size == 0) return;
  }
  if (!sighting.is_live() && is_compressed(sighting.path)) return take_up_archive(sighting, file);

  const bool may_be_copy = sighting.is_live() || !sighting.starts_at_end;
  const auto old =
      std::ranges::find_if(trails_, [&](const TrackedFile& it) { return may_be_copy && is_copy(sighting, *file, it); });
  if (old == trails_.end() ? !sighting.may_start : old->inode != 0) return;  // the original is about to be truncated
  TrackedFile& trail = old != trails_.end()
                           ? *old
                           : add(sighting, ReadPosition::at(*file, sighting.starts_at_end ? sighting.status.size : 0));
  if (trail.bookmark.offset > sighting.status.size) trail.bookmark = ReadPosition::at(*file, sighting.status.size);
  trail.compressed_end.reset();
  move_to(trail, sighting, std::move(file));
}

void RotationMatcher::take_up_archive(const FoundFile& sighting, const std::shared_ptr<File>& file) {
  const ReadPosition packed = ReadPosition::at(*file, sighting.status.size);
  const auto find_lost = [&](const auto& matches) {
    const auto found =
        std::ranges::find_if(trails_, [&](const TrackedFile& it) { return it.inode == 0 && matches(it); });
    return found == trails_.end() ? nullptr : &*found;
  };
  if (TrackedFile* same = find_lost([&](const TrackedFile& it) { return it.compressed_end == packed; }))
    return move_to(*same, sighting, file);

  DecompressedFile unpacked(file, sighting.path, step_.stop_token());
  const auto begins_alike = [&](const TrackedFile& it) {
    try {
      return it.origin == sighting.origin && it.bookmark.offset > 0 && it.bookmark.begins(unpacked);
    } catch (const codecs::BadInput&) {
      return false;
    }
  };
  const bool is_wanted = sighting.may_start && !sighting.starts_at_end;
  TrackedFile* trail = nullptr;
  std::uint64_t size = 0;
  if (is_wanted || find_lost(begins_alike) != nullptr) {
    const Duration age = step_.environment().time_of_day() - sighting.status.changed;
    if (!step_.single_pass() && abs(age) < patience_with_unseen_packer && file->writers() == Writers::unknown) {
      undecided_.insert(sighting.origin);
      return;
    }
    DecompressedFile checked(file, sighting.path, step_.stop_token());
    const RotatedArchives::Findings& findings = archives_.examine(sighting.path, sighting.status, checked);
    if (!findings.damage.empty()) {
      undecided_.insert(sighting.origin);
      return problems_.report(step_,
                              fmt::format("cannot decompress {}: {}; its lines are missing until it is repaired, "
                                          "and removing it gives them up",
                                          sighting.path, findings.damage));
    }
    size = findings.end.offset;
    trail = find_lost([&](const TrackedFile& it) { return is_copy(sighting, unpacked, it); });
    if (trail == nullptr && is_wanted && copies_present_file(sighting, findings.end)) return;
    if (trail != nullptr && trail->bookmark.offset > size) trail->bookmark = findings.end;
  }
  if (trail == nullptr && !sighting.may_start) return;
  if (trail == nullptr && !is_wanted) size = 0;
  if (trail == nullptr) trail = &add(sighting, ReadPosition::at(*file, 0));
  trail->compressed_end = packed;
  trail->size = size;
  move_to(*trail, sighting, file);
}

/// Whether what a compressed file holds can also be read from a file that is yet to be removed.
bool RotationMatcher::copies_present_file(const FoundFile& sighting, const ReadPosition& end) {
  return end.offset > 0 && std::ranges::any_of(trails_, [&](const TrackedFile& it) {
           return it.inode != 0 && !it.compressed_end && it.origin == sighting.origin && it.size >= end.offset &&
                  end.matches(*(it.open_file ? it.open_file : open(it.path, it.inode)));
         });
}

TrackedFile& RotationMatcher::add(const FoundFile& sighting, const ReadPosition& start) {
  if (!sighting.is_live() && !sighting.starts_at_end) with_new_rotation_.insert(sighting.origin);
  return trails_.emplace_back(
      TrackedFile{.key = Encoder(TrackedFile::key_prefix).uuid(step_.environment().random_uuid()).take(),
                  .origin = sighting.origin,
                  .bookmark = start,
                  .follows_truncation = sighting.is_live() && truncated_.contains(sighting.path)});
}

void RotationMatcher::move_to(TrackedFile& trail, const FoundFile& sighting, std::shared_ptr<File> file) {
  trail.path = sighting.path;
  trail.inode = sighting.status.inode;
  trail.may_have_gap = false;
  trail.is_exhausted = false;
  trail.is_nameless = false;
  trail.search = {};
  settle(trail, sighting.status, sighting.is_live(), std::move(file));
  trail.store(step_.state());
}

/// For a file that was rotated out of sight. Among the names beside it that the settings say nothing of, and that have
/// been written to `since`, finds its copy if it is lost, and warns of the others.
void RotationMatcher::look_beside(const TrackedFile& trail, TimePoint since, const std::vector<FoundFile>& sightings) {
  const std::string folder = folder_of(trail.origin);
  const auto is_known = [&](const std::string& path) {
    return std::ranges::find(sightings, path, &FoundFile::path) != sightings.end() ||
           std::ranges::any_of(trails_, [&](const TrackedFile& it) { return it.inode != 0 && it.path == path; });
  };
  std::vector<FoundFile> strays;
  for (const DirectoryEntry& entry : files_.entries(folder)) {
    if (!looks_rotated(entry.name, trail.origin) || is_known(folder + entry.name)) continue;
    const auto status = files_.link_status(folder + entry.name);
    if (!status || status->kind != FileKind::regular || status->modified < since - time_precision) continue;
    strays.push_back({.path = folder + entry.name, .origin = trail.origin, .status = *status, .may_start = false});
  }
  std::ranges::sort(strays, {}, [](const FoundFile& it) { return it.status.modified; });
  for (const FoundFile& stray : strays) {
    take_up(stray);
    if (is_known(stray.path) || stray.status.modified <= since || since == TimePoint{}) continue;
    problems_.warn(step_, fmt::format("{} may hold lines of {} that were never read; to read such files, set Rolling "
                                      "Filename Pattern",
                                      stray.path, trail.origin));
  }
}

void RotationMatcher::report_gap(TrackedFile& trail) {
  const std::string what = fmt::format("{} was truncated or removed, and no copy of it was found", trail.path);
  trail.may_have_gap = false;
  trail.store(step_.state());
  // The copy of a file of which nothing had been read passes for a new file.
  if (trail.bookmark.offset == 0 && with_new_rotation_.contains(trail.origin)) return;
  if (trail.bookmark.offset < trail.size) {
    result_.gaps.push_back(fmt::format("{}: at least {} bytes after byte {} were never read", what,
                                       trail.size - trail.bookmark.offset, trail.bookmark.offset));
  } else {
    step_.log(LogLevel::warn, fmt::format("{}: any lines that were added after byte {} are lost", printable(what),
                                          trail.bookmark.offset));
  }
}

}  // namespace sluice::files_module
