#include <cerrno>
#include <filesystem>
#include <utility>

#include <sluice/flows/modules/files/completion_action.hpp>
#include <sluice/flows/modules/files/directory_sync.hpp>
#include <sluice/flows/modules/files/mounts.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {
namespace {

namespace fs = std::filesystem;
using Conflict = CompletionAction::Conflict;

constexpr std::chrono::seconds time_between_attempts{5};

/// The file is not the one that was fetched any more, so the completion action is given up.
struct FileChanged : Error {
  using Error::Error;
};

std::string home_of(const CompletionAction& action) { return fs::path(action.path).remove_filename(); }
std::string hidden_path_of(const CompletionAction& action) { return home_of(action) + claimed_name(action.id); }

std::string encode(const CompletionAction& action) {
  Encoder stored;
  stored.text(action.path).text(action.directory).number(static_cast<std::uint64_t>(action.conflict));
  stored.uuid(action.id).text(action.mount_point).time(action.keep_until);
  return stored.number(action.version.size).time(action.version.modified).take();
}

CompletionAction decode(const StoredValue& record) {
  Decoder stored(record.bytes);
  CompletionAction action{.path = std::string(stored.text()),
                          .directory = std::string(stored.text()),
                          .conflict = static_cast<Conflict>(stored.number()),
                          .id = stored.uuid()};
  if (stored.at_end()) return action;
  action.mount_point = stored.text();
  action.keep_until = stored.time();
  action.version.size = stored.number();
  action.version.modified = stored.time();
  return action;
}

/// A rename sets `changed`, so a file that someone has moved back does not pass for the one that was fetched.
std::string key_of(const std::string& path, const FileStatus& version) {
  Encoder identity(path);
  identity.number(version.inode).number(version.size).time(version.modified).time(version.changed);
  return Encoder().uuid(digest(identity.take())).take();
}

/// Returns false if the name is taken and may not be replaced.
bool give_name(FileSystem& files, const std::string& from, const CompletionAction& action) {
  const fs::path to = action.destination();
  if (action.conflict == Conflict::replace) {
    files.rename(from, to);
    return true;
  }
  if (files.rename_unless_taken(from, to)) return true;
  const std::string other = fmt::format("{}-{}{}", to.stem().native(), action.id.text(), to.extension().native());
  return action.conflict == Conflict::rename && files.rename_unless_taken(from, action.directory + other);
}

/// Whether a copy was finished before a crash cut off the removal of the original. A copy gets the original's time.
bool is_copied_already(FileSystem& files, File& source, const CompletionAction& action) {
  const FileStatus original = source.status();
  const auto there = files.link_status(action.destination());
  if (!there || there->kind != FileKind::regular || there->size != original.size ||
      there->modified != original.modified) {
    return false;
  }
  const auto copy = files.open(action.destination(), OpenMode::read);
  std::string ours(mebibytes(1).bytes, '\0');
  std::string theirs = ours;
  for (std::uint64_t offset = 0; offset < original.size; offset += ours.size()) {
    if (source.read(offset, ours) != copy->read(offset, theirs) || ours != theirs) return false;
  }
  return true;
}

bool copy_across(FileSystem& files, File& source, const CompletionAction& action) {
  if (is_copied_already(files, source, action)) return true;
  const std::string unfinished = action.directory + unfinished_name(action.id);
  files.remove(unfinished);
  try {
    const FileStatus status = source.status();
    const auto copy = files.open(unfinished, OpenMode::create_private);
    std::string piece(mebibytes(1).bytes, '\0');
    for (std::uint64_t offset = 0; offset < status.size; offset += piece.size()) {
      copy->write(offset, {piece.data(), source.read(offset, piece)});
    }
    copy->set_modified(status.modified);
    copy->set_permissions(status.permissions & 0777U);
    copy->sync();
    if (!source.status().is_same_version(status)) throw FileChanged("{} changed as it was being moved", action.path);
    if (give_name(files, unfinished, action)) return true;
  } catch (const Exception&) {
    files.remove(unfinished);
    throw;
  }
  files.remove(unfinished);
  return false;
}

/// Returns whether the file is still under its old name. `must_copy` sees to that.
bool move(FileSystem& files, File& file, const CompletionAction& action, bool must_copy,
          UnsyncedDirectories& unsynced) {
  bool is_there = false;
  try {
    if (!must_copy) is_there = give_name(files, action.path, action);
  } catch (const FileError& error) {
    if (error.code() != EXDEV) throw;
    must_copy = true;
  }
  if (must_copy) is_there = copy_across(files, file, action);
  if (!is_there && action.conflict != Conflict::keep_existing) {
    throw Error("{} has appeared since it was fetched; remove that, or the file itself", action.destination());
  }
  if (!must_copy && is_there) {
    unsynced.destinations.insert(action.directory);
    return false;
  }
  files.sync_directory(action.directory);  // before the original goes
  return true;
}

/// For a file that is being kept under its hidden name. Returns whether it is gone.
bool watch(FileSystem& files, const CompletionAction& action, bool is_due, UnsyncedDirectories& unsynced) {
  const std::string hidden = hidden_path_of(action);
  const FileStatus status = files.open(hidden, OpenMode::read)->status();
  if (status.size != action.version.size || status.modified != action.version.modified) {
    give_name(files, hidden, {.path = action.path, .directory = home_of(action), .id = action.id});
    files.sync_directory(home_of(action));
    throw FileChanged(
        "{} changed after it was fetched, so its flowfile lacks a part. It is back in its directory, to be listed and "
        "fetched again; if its writer pauses, raise Quiet Period",
        action.path);
  }
  if (!is_due) return false;
  files.remove(hidden);
  unsynced.homes.insert(home_of(action));
  return true;
}

/// Returns whether all is done.
bool carry_out(Environment& environment, const std::string& key, const CompletionAction& action, bool may_be_done,
               UnsyncedDirectories& unsynced) {
  FileSystem& files = environment.files();
  const bool is_due = environment.time_of_day() >= action.keep_until;
  if (action.keep_until != TimePoint{} && files.link_status(hidden_path_of(action)))
    return watch(files, action, is_due, unsynced);
  if (!files.status(action.path)) {
    const auto problem = action.mount_point.empty() ? std::nullopt : unmounted(action.mount_point, action.path);
    if (problem) throw Error(*problem);
    // An earlier start may have ended between the move and its syncs.
    if (!action.directory.empty()) unsynced.destinations.insert(action.directory);
    unsynced.homes.insert(home_of(action));
    return true;
  }
  const auto file = files.open(action.path, OpenMode::read);
  const bool is_open = file->writers() == Writers::some;
  const FileStatus status = file->status();
  if (key_of(action.path, status) != key) {
    if (may_be_done) return true;
    throw FileChanged("{} stays where it is, as it has changed since it was fetched", action.path);
  }
  if (is_open) throw Error("a process has it open for writing");

  if (action.directory.empty() || move(files, *file, action, !is_due, unsynced)) {
    is_due ? files.remove(action.path) : files.rename(action.path, hidden_path_of(action));
  }
  unsynced.homes.insert(home_of(action));
  return is_due;
}

}  // namespace

PendingCompletions::Progress PendingCompletions::attempt(Environment& environment, const std::string& key,
                                                         const CompletionAction& action, bool may_be_done) {
  try {
    return {carry_out(environment, key, action, may_be_done, unsynced_)};
  } catch (const FileChanged& error) {
    return {true, error.what()};
  } catch (const Exception& error) {
    return {false, fmt::format("{} has been fetched, and cannot be {} yet: {}", action.path,
                               action.directory.empty() ? "deleted" : "moved", error.what())};
  }
}

void PendingCompletions::conclude(Step& step, const std::string& key, const Progress& progress) {
  if (progress.problem.empty()) {
    step.clear_trouble(key);
  } else if (progress.is_done && !step.single_pass()) {
    step.clear_trouble(key);
    step.log(LogLevel::warn, printable(progress.problem));
  } else {
    step.report_trouble(key, printable(progress.problem));
  }
  if (progress.is_done) return step.state().erase(key);
  // Many files are looked at less often, a millisecond for each.
  const Duration rest = time_between_attempts + std::chrono::milliseconds(retries_.size());
  // Whole seconds, so that one run serves many.
  retries_.emplace(std::chrono::ceil<std::chrono::seconds>(step.environment().now() + rest), key);
}

void PendingCompletions::conclude_all(Step& step) {
  sync_directories(step.environment().files(), unsynced_.destinations);
  sync_directories(step.environment().files(), unsynced_.homes);
  for (const auto& [key, progress] : std::exchange(unconcluded_, {})) {
    if (step.state().get(key)) conclude(step, key, progress);
  }
}

std::optional<TimePoint> PendingCompletions::tend(Step& step) {
  Table& state = step.state();
  const TimePoint now = step.environment().now();
  for (auto key = std::exchange(has_recovered_, true) ? std::nullopt : state.first(""); key;
       key = state.next("", *key)) {
    retries_.emplace(TimePoint{}, *key);
  }
  while (!retries_.empty() && retries_.begin()->first <= now && !step.is_overdue()) {
    const auto retry = retries_.extract(retries_.begin());
    const std::string& key = retry.mapped();
    const std::optional<StoredValue> record = state.get(key);
    if (!record || unconcluded_.contains(key)) continue;
    unconcluded_.emplace(key, attempt(step.environment(), key, decode(*record), retry.key() == TimePoint{}));
  }
  conclude_all(step);
  return retries_.empty() ? std::nullopt : std::optional(retries_.begin()->first);
}

bool PendingCompletions::is_due(Step& step, const std::string& path, const FileStatus& version) {
  return step.state().get(key_of(path, version)).has_value();
}

void PendingCompletions::add(Step& step, const CompletionAction& action) {
  const std::string key = key_of(action.path, action.version);
  step.state().put(key, {encode(action)});
  step.after_commit([this, &environment = step.environment(), key, action] {
    unconcluded_.insert_or_assign(key, attempt(environment, key, action, false));
  });
}

}  // namespace sluice::files_module
