#include <algorithm>
#include <memory>
#include <utility>

#include <sluice/flows/os/path_lock.hpp>
#include <sluice/storage/metadata/content_references.hpp>
#include <sluice/storage/space/reclaimer.hpp>

namespace sluice::space {
namespace {

using Form = content::ContentName::Form;

/// An open trimmed file keeps its table in memory, 24 bytes a range.
constexpr std::size_t max_ranges = 262'144;

/// A backup shares the lock on the first content directory, and nothing is freed until it is done.
constexpr Duration backup_pause = std::chrono::seconds(1);

}  // namespace

template <class Action>
void Reclaimer::tolerate(Action action) {
  try {
    action();
  } catch (const Stopped&) {
    return;
  } catch (const Exception& error) {
    failure_ = error.what();
  }
}

std::optional<TimePoint> Reclaimer::reclaim(TimePoint now, const std::stop_token& stop) {
  const std::lock_guard lock(mutex_);
  now_ = now;
  const bool is_awaited = content_.begin_sweep();
  const std::unique_ptr<content::ContentStore, void (*)(content::ContentStore*)> end(&content_,
                                                                                     [](auto* it) { it->end_sweep(); });
  const os::PathLock directory_lock(content_.directories().front().path);
  if (!directory_lock.try_take(os::PathLock::Kind::exclusive)) return now + backup_pause;
  for (const std::string& path : std::exchange(unremoved_, {})) tolerate([&] { remove(path, stop); });
  collect(stop);
  const std::optional<TimePoint> trimming = trim_what_is_due(is_awaited, stop);
  budget_.free_up(0);
  const std::optional<TimePoint> expiry = retained_.expire(now);
  if (failure_) throw Error(*std::exchange(failure_, std::nullopt));
  return trimming && expiry ? std::min(trimming, expiry) : std::max(trimming, expiry);
}

std::optional<std::string> Reclaimer::shortage(const SpaceRequest& request, const std::stop_token& stop) {
  try {
    if (!budget_.shortage(request)) return std::nullopt;
    const std::lock_guard lock(mutex_);
    const os::PathLock directory_lock(content_.directories().front().path);
    const bool may_free = directory_lock.try_take(os::PathLock::Kind::exclusive);
    if (may_free) collect(stop);
    budget_.free_up(request.bytes);
    if (may_free && budget_.shortage(request)) {
      trim(content_.sparse_files(), stop);
      budget_.free_up(request.bytes);
    }
    return budget_.shortage(request);
  } catch (const FileError& error) {
    return error.what();
  }
}

void Reclaimer::collect(const std::stop_token& stop) {
  for (bool has_more = true; has_more && !stop.stop_requested();) {
    tolerate([&] {
      const std::optional<content::ContentStore::Garbage> garbage = content_.take_garbage();
      has_more = garbage.has_value();
      if (garbage) retire(garbage->file, garbage->is_retainable, stop);
    });
  }
}

void Reclaimer::retire(const content::SizedContent& file, bool is_retainable, const std::stop_token& stop) {
  if (!is_retainable || !retained_.take(file, now_)) remove(file.location.path(), stop);
}

void Reclaimer::remove(const std::string& path, const std::stop_token& stop) {
  try {
    content_.files().remove_gradually(path, stop);
  } catch (const FileError&) {
    unremoved_.push_back(path);
    throw;
  }
}

std::optional<TimePoint> Reclaimer::trim_what_is_due(bool is_awaited, const std::stop_token& stop) {
  std::set<std::uint64_t> due;
  std::map<std::uint64_t, TimePoint> waiting;
  for (const std::uint64_t id : content_.sparse_files()) {
    const TimePoint since = std::min(now_, sparse_since_.try_emplace(id, now_).first->second);
    if (is_awaited || std::max(since, std::min(last_trimming_, now_)) + trim_delay <= now_) {
      due.insert(id);
    } else {
      waiting.emplace(id, since);
    }
  }
  sparse_since_ = std::move(waiting);
  last_trimming_ = due.empty() ? std::min(last_trimming_, now_) : now_;
  trim(due, stop);
  if (sparse_since_.empty()) return std::nullopt;
  const auto first = std::ranges::min_element(sparse_since_, {}, [](const auto& entry) { return entry.second; });
  return std::max(first->second, last_trimming_) + trim_delay;
}

void Reclaimer::trim(const std::set<std::uint64_t>& ids, const std::stop_token& stop) {
  if (ids.empty()) return;
  std::map<std::uint64_t, content::ByteRanges> needed;
  for (const std::uint64_t id : ids) {
    content_.skip_trimming(id);
    needed.emplace(id, max_ranges);
  }
  const auto wanted = [&](std::uint64_t id) { return ids.contains(id) ? &needed.at(id) : nullptr; };
  tolerate([&] {
    metadata::Database::ReadTransaction(database_).scan({}, {}, [&](std::string_view key, std::string_view stored) {
      if (stop.stop_requested()) throw Stopped();
      if (!metadata::is_internal_key(key)) metadata::add_ranges(stored, wanted);
      return true;
    });
    for (auto& entry : needed) tolerate([&] { trim(entry.first, entry.second, stop); });
  });
}

void Reclaimer::trim(std::uint64_t id, content::ByteRanges& needed, const std::stop_token& stop) {
  if (needed.joined().empty()) return;
  FileSystem& files = content_.files();
  const content::ContentLocation original = content_.locate(id);
  std::optional<content::ContentReader> reader(std::in_place, original, files);
  std::vector<content::ByteRange> ranges;
  for (const content::ByteRange& range : needed.joined()) {
    for (const content::ByteRange& part : reader->available_ranges(range)) ranges.push_back(part);
  }
  const content::SizedContent trimmed{{original.directory, {id, Form::trimmed}},
                                      content::ContentReader::trimmed_size(ranges)};
  if (trimmed.bytes > reader->file().status().size / 2) return;

  budget_.free_up(trimmed.bytes);
  const std::string unfinished = content::ContentLocation{original.directory, {id, Form::trimming}}.path();
  try {
    const std::unique_ptr<File> target = files.open(unfinished, OpenMode::create_private);
    reader->write_trimmed(ranges, content_.checkpoint_of(id), *target, stop);
    target->sync();
    files.rename(unfinished, trimmed.location.path());
  } catch (const Exception&) {
    files.remove(unfinished);
    throw;
  }
  reader.reset();

  const bool was_trimmed = original.name.form == Form::trimmed;
  const std::optional<content::SizedContent> replaced = content_.replace(trimmed);
  if (was_trimmed) return;
  if (!replaced) return files.remove(trimmed.location.path());
  files.sync_directory(original.directory.path);
  retire(*replaced, true, stop);
}

}  // namespace sluice::space
