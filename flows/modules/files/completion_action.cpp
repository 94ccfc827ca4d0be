#include <cerrno>
#include <filesystem>
#include <utility>

#include <sluice/flows/modules/files/completion_action.hpp>
#include <sluice/flows/modules/files/mounts.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>
#include <sluice/flows/sdk/encoding.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {
namespace {

namespace fs = std::filesystem;
using Conflict = CompletionAction::Conflict;

constexpr std::chrono::seconds time_between_attempts{5};

/// The file is not the one that was fetched any more, so the disposal is given up.
struct FileChanged : Error {
  using Error::Error;
};

std::string home_of(const CompletionAction& disposal) { return fs::path(disposal.path).remove_filename(); }
std::string hidden_path_of(const CompletionAction& disposal) { return home_of(disposal) + claimed_name(disposal.id); }

std::string encode(const CompletionAction& disposal) {
  Encoder stored;
  stored.text(disposal.path).text(disposal.directory).number(static_cast<std::uint64_t>(disposal.conflict));
  stored.uuid(disposal.id).text(disposal.mount_point).time(disposal.keep_until);
  return stored.number(disposal.version.size).time(disposal.version.modified).take();
}

CompletionAction decode(const StoredValue& record) {
  Decoder stored(record.bytes);
  CompletionAction disposal{.path = std::string(stored.text()),
                            .directory = std::string(stored.text()),
                            .conflict = static_cast<Conflict>(stored.number()),
                            .id = stored.uuid()};
  if (stored.at_end()) return disposal;
  disposal.mount_point = stored.text();
  disposal.keep_until = stored.time();
  disposal.version.size = stored.number();
  disposal.version.modified = stored.time();
  return disposal;
}

/// A rename sets `changed`, so a file that someone has moved back does not pass for the one that was fetched.
std::string key_of(const std::string& path, const FileStatus& version) {
  Encoder identity(path);
  identity.number(version.inode).number(version.size).time(version.modified).time(version.changed);
  return Encoder().uuid(digest(identity.take())).take();
}

/// Returns false if the name is taken and may not be replaced.
bool give_name(FileSystem& files, const std::string& from, const CompletionAction& disposal) {
  const fs::path to = disposal.destination();
  if (disposal.conflict == Conflict::replace) {
    files.rename(from, to);
    return true;
  }
  if (files.rename_unless_taken(from, to)) return true;
  const std::string other = fmt::format("{}-{}{}", to.stem().native(), disposal.id.text(), to.extension().native());
  return disposal.conflict == Conflict::rename && files.rename_unless_taken(from, disposal.directory + other);
}

/// Whether a copy was finished before a crash cut off the removal of the original. A copy gets the original's time.
bool is_copied_already(FileSystem& files, File& source, const CompletionAction& disposal) {
  const FileStatus original = source.status();
  const auto there = files.link_status(disposal.destination());
  if (!there || there->kind != FileKind::regular || there->size != original.size ||
      there->modified != original.modified) {
    return false;
  }
  const auto copy = files.open(disposal.destination(), OpenMode::read);
  std::string ours(mebibytes(1).bytes, '\0');
  std::string theirs = ours;
  for (std::uint64_t offset = 0; offset < original.size; offset += ours.size()) {
    if (source.read(offset, ours) != copy->read(offset, theirs) || ours != theirs) return false;
  }
  return true;
}

bool copy_across(FileSystem& files, File& source, const CompletionAction& disposal) {
  if (is_copied_already(files, source, disposal)) return true;
  const std::string unfinished = disposal.directory + unfinished_name(disposal.id);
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
    if (!source.status().is_same_version(status)) throw FileChanged("{} changed as it was being moved", disposal.path);
    if (give_name(files, unfinished, disposal)) return true;
  } catch (const Exception&) {
    files.remove(unfinished);
    throw;
  }
  files.remove(unfinished);
  return false;
}

/// Returns whether the file is still under its old name. `must_copy` sees to that.
bool move(FileSystem& files, File& file, const CompletionAction& disposal, bool must_copy) {
  bool is_there = false;
  try {
    if (!must_copy) is_there = give_name(files, disposal.path, disposal);
  } catch (const FileError& error) {
    if (error.code() != EXDEV) throw;
    must_copy = true;
  }
  if (must_copy) is_there = copy_across(files, file, disposal);
  if (!is_there && disposal.conflict != Conflict::keep_existing) {
    throw Error("{} has appeared since it was fetched; remove that, or the file itself", disposal.destination());
  }
  files.sync_directory(disposal.directory);
  return must_copy || !is_there;
}

/// For a file that is being kept under its hidden name. Returns whether it is gone.
bool watch(FileSystem& files, const CompletionAction& disposal, bool is_due) {
  const std::string hidden = hidden_path_of(disposal);
  const FileStatus status = files.open(hidden, OpenMode::read)->status();
  if (status.size != disposal.version.size || status.modified != disposal.version.modified) {
    give_name(files, hidden, {.path = disposal.path, .directory = home_of(disposal), .id = disposal.id});
    files.sync_directory(home_of(disposal));
    throw FileChanged(
        "{} changed after it was fetched, so its flowfile lacks a part. It is back in its directory, to be listed and "
        "fetched again; if its writer pauses, raise Quiet Period",
        disposal.path);
  }
  if (!is_due) return false;
  files.remove(hidden);
  files.sync_directory(home_of(disposal));
  return true;
}

/// Returns whether all is done.
bool carry_out(Environment& environment, const std::string& key, const CompletionAction& disposal, bool may_be_done) {
  FileSystem& files = environment.files();
  const bool is_due = environment.time_of_day() >= disposal.keep_until;
  if (disposal.keep_until != TimePoint{} && files.link_status(hidden_path_of(disposal)))
    return watch(files, disposal, is_due);
  if (!files.status(disposal.path)) {
    const auto problem = disposal.mount_point.empty() ? std::nullopt : unmounted(disposal.mount_point, disposal.path);
    if (problem) throw Error(*problem);
    return true;
  }
  const auto file = files.open(disposal.path, OpenMode::read);
  const bool is_open = file->writers() == Writers::some;
  const FileStatus status = file->status();
  if (key_of(disposal.path, status) != key) {
    if (may_be_done) return true;
    throw FileChanged("{} stays where it is, as it has changed since it was fetched", disposal.path);
  }
  if (is_open) throw Error("a process has it open for writing");

  if (disposal.directory.empty() || move(files, *file, disposal, !is_due)) {
    is_due ? files.remove(disposal.path) : files.rename(disposal.path, hidden_path_of(disposal));
  }
  files.sync_directory(home_of(disposal));
  return is_due;
}

}  // namespace

PendingCompletions::Progress PendingCompletions::attempt(Environment& environment, const std::string& key,
                                                         const CompletionAction& disposal, bool may_be_done) {
  try {
    return {carry_out(environment, key, disposal, may_be_done)};
  } catch (const FileChanged& error) {
    return {true, error.what()};
  } catch (const Exception& error) {
    return {false, fmt::format("{} has been fetched, and cannot be {} yet: {}", disposal.path,
                               disposal.directory.empty() ? "deleted" : "moved", error.what())};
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

std::optional<TimePoint> PendingCompletions::tend(Step& step) {
  Table& state = step.state();
  const TimePoint now = step.environment().now();
  for (auto key = std::exchange(has_recovered_, true) ? std::nullopt : state.first(""); key;
       key = state.next("", *key)) {
    retries_.emplace(TimePoint{}, *key);
  }
  for (const auto& [key, progress] : std::exchange(unconcluded_, {})) {
    if (state.get(key)) conclude(step, key, progress);
  }
  while (!retries_.empty() && retries_.begin()->first <= now && !step.is_overdue()) {
    const auto retry = retries_.extract(retries_.begin());
    const std::string& key = retry.mapped();
    if (const auto record = state.get(key)) {
      conclude(step, key, attempt(step.environment(), key, decode(*record), retry.key() == TimePoint{}));
    }
  }
  return retries_.empty() ? std::nullopt : std::optional(retries_.begin()->first);
}

bool PendingCompletions::is_due(Step& step, const std::string& path, const FileStatus& version) {
  return step.state().get(key_of(path, version)).has_value();
}

void PendingCompletions::add(Step& step, const CompletionAction& disposal) {
  const std::string key = key_of(disposal.path, disposal.version);
  step.state().put(key, {encode(disposal)});
  step.after_commit([this, &environment = step.environment(), key, disposal] {
    unconcluded_.insert_or_assign(key, attempt(environment, key, disposal, false));
  });
}

}  // namespace sluice::files_module
