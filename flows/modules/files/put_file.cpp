#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include <boost/algorithm/string/replace.hpp>

#include <sluice/flows/modules/files/directory_sync.hpp>
#include <sluice/flows/modules/files/file_settings.hpp>
#include <sluice/flows/modules/files/mounts.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>
#include <sluice/flows/modules/files/unfinished_files.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/path_property.hpp>
#include <sluice/flows/sdk/stubbable_sink.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {
namespace {

/// How much is written ahead, to be synced together.
constexpr std::size_t max_files_ahead = 1000;
constexpr std::uint64_t max_bytes_ahead = mebibytes(32).bytes;

bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('/') == std::string_view::npos &&
         name.find('\0') == std::string_view::npos;
}

class PutFile final : public StubbableSink {
 public:
  explicit PutFile(Setup& setup)
      : directory_(setup.expression("Directory")),
        replace_(setup.text("Conflict Resolution Strategy") == "replace"),
        ignore_(setup.text("Conflict Resolution Strategy") == "ignore"),
        create_directories_(setup.boolean("Create Missing Directories")),
        settings_(setup),
        success_(setup.relationship("success")) {
    if (!setup.boolean(follow_links)) confined_to_ = stated_directory(directory_);
    if (setup.has("Maximum File Count")) max_files_ = setup.integer("Maximum File Count");
    if (max_files_ && *max_files_ < 1) setup.warn("Maximum File Count", "it is below 1, so every flowfile will fail");
  }

  void check(Environment& /*environment*/) const override {
    const auto directory = directory_.constant() ? std::string(*directory_.constant()) : stated_directory(directory_);
    try {
      if (directory) mounts_.require(*directory);
    } catch (const Exception&) {
      return;  // The first flowfile meets the same, and waits or fails.
    }
  }

  /// With a limit on the number of files, whether one may be written depends on those before it.
  std::size_t lookahead() const override { return max_files_ ? 0 : max_files_ahead; }

  /// Writes the files under their hidden names, and syncs them together. It stops at anything unusual, which process()
  /// then meets again and deals with.
  std::size_t prepare(const Batch& upcoming, Step& step) const override {
    UnfinishedFiles::OfOneRun written;
    std::size_t count = 0;
    try {
      // process() may evaluate the properties again, and so one that counts, with nextInt(), is left to it.
      const OrderedEffectScope ahead_of_turn(true);
      os::SyncGroup unsynced(step.environment().files(), upcoming.size());
      write_ahead(upcoming, step, unsynced, written, count);
      unsynced.sync();
    } catch (const Exception&) {
      for (const auto& [flowfile, file] : std::exchange(written, {})) UnfinishedFiles::discard(file, step);
    }
    unfinished_.add(step, std::move(written));
    return std::max<std::size_t>(count, 1);
  }

  Relationship process(FlowFile& flowfile, Step& step) const override {
    const std::optional<UnfinishedFile> file = unfinished_.take(step, flowfile.uuid());
    return file && try_to_name(*file, flowfile, step) ? success_ : write(flowfile, step, nullptr);
  }

  Relationship process_as_stub(FlowFile& flowfile, Step& step, const TestDirectory& directory) const override {
    return write(flowfile, step, &directory);
  }

  void restore_checkpoint(std::string_view checkpoint) const override { mounts_.recall(checkpoint); }
  std::optional<std::string> changed_checkpoint() const override { return mounts_.changed_record(); }

  void finish(Step& step) const override {
    unfinished_.discard(step);
    {
      const std::scoped_lock lock(counts_mutex_);
      counts_.clear();
    }
    // Held throughout, so that a task whose directory another is syncing waits for that.
    const std::scoped_lock lock(directories_mutex_);
    sync_directories(step.environment().files(), unsynced_);
  }

 private:
  /// Counts the flowfiles that it has dealt with in `count`.
  void write_ahead(const Batch& upcoming, Step& step, os::SyncGroup& unsynced, UnfinishedFiles::OfOneRun& written,
                   std::size_t& count) const {
    FileSystem& files = step.environment().files();
    std::set<std::string> usable;
    std::uint64_t bytes = 0;
    for (const Siblings& group : upcoming.groups()) {
      for (std::size_t index = 0; index < group.count; ++index) {
        const FlowFile flowfile = group[index];
        bytes += flowfile.size();
        if (bytes > max_bytes_ahead || step.is_overdue()) return;
        std::string directory = directory_.text(flowfile);
        const std::string name = flowfile.get("filename").text();
        if (objection(directory, name) || written.contains(flowfile.uuid())) return;
        if (usable.insert(directory).second && !is_usable(directory, files)) return;
        if (!directory.ends_with('/')) directory += '/';
        ++count;
        if (!replace_ && files.link_status(directory + name)) continue;
        UnfinishedFile& file = written[flowfile.uuid()];
        file = {directory, directory + unfinished_name(flowfile.uuid())};
        unsynced.add(write_new_file(file.hidden_path, flowfile.content(), settings_.evaluate(flowfile), step));
      }
    }
  }

  /// A missing directory is not made ahead, since an earlier flowfile may yet take its name.
  bool is_usable(const std::string& directory, FileSystem& files) const {
    if (confined_to_ && !path_inside(files, *confined_to_, directory)) return false;
    mounts_.require(directory);
    const std::scoped_lock lock(directories_mutex_);
    return files.status(directory).has_value();
  }

  /// Removes the file if it fails.
  bool try_to_name(const UnfinishedFile& file, const FlowFile& flowfile, Step& step) const {
    try {
      if (give_name(file.hidden_path, file.directory + flowfile.get("filename").text(), step)) {
        const std::scoped_lock lock(directories_mutex_);
        unsynced_.insert(file.directory);
        return true;
      }
    } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): writing it alone meets the same, and reports it
    }
    UnfinishedFiles::discard(file, step);
    return false;
  }

  /// Returns false if the name is taken and may not be replaced.
  bool give_name(const std::string& unfinished, const std::string& path, Step& step) const {
    if (!replace_) return step.environment().files().rename_unless_taken(unfinished, path);
    step.environment().files().rename(unfinished, path);
    return true;
  }

  /// Why no file may be written under this name, whatever the disk holds.
  std::optional<std::string> objection(const std::string& directory, const std::string& name) const {
    if (directory.empty()) return fmt::format("Directory, {}, is empty", quote(directory_.source()));
    if (has_dot_dot_from_attribute(directory_, directory)) {
      return fmt::format("an attribute put \"..\" into the directory {}; only the flow itself may lead upward",
                         quote(directory));
    }
    if (!is_plain_name(name)) {
      return fmt::format("the filename {} is not the name of a file directly in {}; put subdirectories in Directory",
                         quote(name), printable(directory));
    }
    if (is_reserved_name(name)) return fmt::format("the filename {} is reserved; change it", quote(name));
    return std::nullopt;
  }

  /// In a flow test, only files inside `test_directory` are written.
  Relationship write(const FlowFile& flowfile, Step& step, const TestDirectory* test_directory) const {
    const std::string directory = directory_.text(flowfile);
    const std::string name = flowfile.get("filename").text();
    if (auto reason = objection(directory, name)) return step.fail(std::move(*reason));
    if (test_directory != nullptr && !test_directory->contains(directory)) return success_;

    try {
      if (confined_to_ && !path_inside(step.environment().files(), *confined_to_, directory)) {
        return step.fail(printable(leads_outside(*confined_to_, directory)));
      }
      mounts_.require(directory);
      return put(flowfile, std::filesystem::path(directory) / "", name, step);
    } catch (const BadFileSetting& error) {
      return step.fail(error.what());
    } catch (const FileError& error) {
      if (error.is_outage()) throw Outage(printable(error.what()));
      // The hidden name differs for each flowfile, and would keep dead letters of one cause from being counted
      // together.
      const std::string hidden = unfinished_name(flowfile.uuid());
      return step.fail(printable(boost::replace_all_copy(std::string(error.what()), hidden, "(new file)")));
    }
  }

  /// `directory` ends with a slash.
  Relationship put(const FlowFile& flowfile, const std::string& directory, const std::string& name, Step& step) const {
    FileSystem& files = step.environment().files();
    const FileSettings settings = settings_.evaluate(flowfile);
    if (!provide(directory, settings, step)) {
      return step.fail(
          fmt::format("there is no directory {}; create it, or set Create Missing Directories", printable(directory)));
    }
    const std::string path = directory + name;
    const std::string unfinished = directory + unfinished_name(flowfile.uuid());
    if (files.link_status(unfinished)) files.remove(unfinished);  // left by a crash

    // With a limit, tasks take turns, or together they would pass it.
    std::unique_lock turn(counts_mutex_, std::defer_lock);
    if (max_files_) turn.lock();
    const bool exists = files.link_status(path).has_value();
    if (max_files_ && count(directory, files) - (exists ? 1 : 0) >= *max_files_) {
      return step.fail(fmt::format("{} already holds its Maximum File Count of {}", printable(directory), *max_files_));
    }

    const Content content = flowfile.content();
    const bool written = (replace_ || !exists) && publish(unfinished, path, content, settings, step);
    if (written && !exists && max_files_) ++counts_.at(directory);
    if (!written && !is_repeat(path, content, step)) {
      if (!ignore_) {
        return step.fail(
            fmt::format("{} exists with other content; change the filename, or Conflict Resolution "
                        "Strategy",
                        printable(path)));
      }
      step.log(LogLevel::info, fmt::format("{} exists with other content, and is kept", printable(path)));
      return success_;
    }
    const std::scoped_lock lock(directories_mutex_);
    unsynced_.insert(directory);
    return success_;
  }

  static bool is_repeat(const std::string& path, const Content& content, Step& step) {
    try {
      return holds(path, content, step);
    } catch (const FileError& error) {
      if (error.is_outage()) throw;
      return false;
    }
  }

  /// Returns false if the name is taken and may not be replaced.
  bool publish(const std::string& unfinished, const std::string& path, const Content& content,
               const FileSettings& settings, Step& step) const {
    FileSystem& files = step.environment().files();
    try {
      write_new_file(unfinished, content, settings, step)->sync();
      if (give_name(unfinished, path, step)) return true;
    } catch (const Exception&) {
      files.remove_gradually(unfinished, step.stop_token());
      throw;
    }
    files.remove(unfinished);
    return false;
  }

  /// Returns false if the directory is missing and may not be made.
  bool provide(const std::string& directory, const FileSettings& settings, Step& step) const {
    FileSystem& files = step.environment().files();
    // No task may use a directory that another has made and not yet synced.
    const std::scoped_lock lock(directories_mutex_);
    std::vector<std::string> missing;
    for (auto path = std::filesystem::path(directory).parent_path(); path.has_relative_path() && !files.status(path);
         path = path.parent_path()) {
      if (path.filename() != "." && path.filename() != "..") missing.push_back(path);
    }
    if (missing.empty()) return true;
    if (!create_directories_) return false;
    files.make_directories(directory);
    for (const std::string& path : missing) settings.apply_to_directory(path, step);
    return true;
  }

  /// Lists a directory once a run, and not once a flowfile.
  std::int64_t count(const std::string& directory, FileSystem& files) const {
    if (!counts_.contains(directory)) {
      counts_.emplace(directory, std::ranges::count_if(files.list(directory), std::not_fn(is_reserved_name)));
    }
    return counts_.at(directory);
  }

  Expression directory_;
  std::optional<std::string> confined_to_;
  bool replace_;
  bool ignore_;
  bool create_directories_;
  std::optional<std::int64_t> max_files_;
  FileSettingProperties settings_;
  Relationship success_;

  mutable MountGuard mounts_;
  mutable UnfinishedFiles unfinished_;
  mutable std::mutex counts_mutex_;
  mutable std::map<std::string, std::int64_t> counts_;
  mutable std::mutex directories_mutex_;  ///< taken after counts_mutex_
  mutable std::set<std::string> unsynced_;
};

PropertySpec per_flowfile(std::string name, std::string summary, bool required = false) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .required = required,
          .expressions = Expressions::flowfile};
}

}  // namespace

Spec put_file_spec() {
  return {
      .type = "PutFile",
      .summary = "Writes each flowfile's content to a file that is named by its `filename` attribute.",
      .details =
          "The content is written and synced under the name `.sluice-put-` and the flowfile's uuid, and then renamed, "
          "so readers never see half a file and a failed replacement leaves the old one. A file that is already there "
          "with the same content counts as written, since a crash can make a flowfile come twice. "
          "Up to 1,000 files are synced together. A crash leaves their hidden files until those flowfiles come "
          "again.\n\n"
          "Files stay inside the directory: a `filename` with a slash fails, so do a `..` that an attribute puts into "
          "`Directory` and a link there that leads out, and a link under the file's name is never followed. While the "
          "destination is full, broken or unmounted, flowfiles wait in their queue. A time, permissions, owner or "
          "group "
          "that cannot be set fails the flowfile.",
      .properties =
          {
              per_flowfile("Directory", "Where to write, such as `out/${path}`.", true),
              {.name = "Conflict Resolution Strategy",
               .summary = "What to do if another file has the name: `replace` it, `ignore` the flowfile and send it to "
                          "`success` unwritten, or `fail`.",
               .type = PropertyType::choice,
               .default_value = "fail",
               .choices = {{"replace"}, {"ignore"}, {"fail"}}},
              {"Create Missing Directories", "Whether to make the directory. If not, a missing one is a failure.",
               PropertyType::boolean, "true"},
              {"Maximum File Count", "Fails a flowfile if the directory holds this many other entries.",
               PropertyType::integer},
              per_flowfile("Last Modified Time", "The file's time, as in `2024-03-01T14:30:00+0100`."),
              per_flowfile("Permissions", "For the file and new directories, as in `rw-r-----` or `640`."),
              per_flowfile("Owner",
                           "The user, by name or number, for the file and new directories. Needs root or `CAP_CHOWN`."),
              per_flowfile("Group", "The group, by name or number, for the file and new directories."),
              follow_links_property("the part of `Directory` that comes before its first `${...}`"),
          },
      .relationships = {{"success", "Flowfiles that were written, or ignored."},
                        {"failure", "Flowfiles that could not be written."}},
      .example = R"({"Directory": "out/${path}", "Conflict Resolution Strategy": "replace"})",
      .create = construct<PutFile>,
  };
}

}  // namespace sluice::files_module
