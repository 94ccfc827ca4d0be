#include <algorithm>
#include <exception>
#include <filesystem>
#include <set>
#include <span>
#include <vector>

#include <sluice/flows/modules/files/directory_sync.hpp>
#include <sluice/flows/modules/files/directory_uri.hpp>
#include <sluice/flows/modules/files/file_destination.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>
#include <sluice/flows/modules/files/unfinished_files.hpp>
#include <sluice/flows/sdk/batch_sink.hpp>
#include <sluice/flows/sdk/files.hpp>

namespace sluice::files_module {
namespace {

/// How many files are synced together, and how many make a batch if each is synced alone.
constexpr std::size_t max_files_together = 1000;
constexpr std::size_t max_files_alone = 100;

/// A rename cannot be undone, so no batch is ever refused. Each flowfile has a result of its own, which route() gives.
class FileWriter final : public BatchSink::Writer {
 public:
  FileWriter(const FileDestination& destination, Relationship success) : destination_(destination), success_(success) {}

  void begin(Step& /*step*/) override { files_.clear(); }
  void write(const FlowFile& flowfile, Step& /*step*/) override { files_.push_back({flowfile}); }

  void commit(Step& step) override {
    put_all(step);
    destination_.forget_counts();
    std::set<std::string> directories;
    for (File& file : files_) {
      discard(file, step);
      file.flowfile.reset();  // or an idle task would keep its content on the disk
      if (!file.result.directory.empty()) directories.insert(file.result.directory);
    }
    sync_directories(step.environment().files(), directories);
  }

  void rollback(Step& /*step*/) override { files_.clear(); }

  Relationship route(FlowFile& /*flowfile*/, std::size_t index, Step& step) override {
    const File& file = files_.at(index);
    if (file.thrown) std::rethrow_exception(file.thrown);
    if (!file.result.failure.empty()) return step.fail(file.result.failure);
    if (!file.result.remark.empty()) step.log(LogLevel::info, file.result.remark);
    step.set_transit_uri(uri_of(file.result.directory));
    return success_;
  }

 private:
  struct File {
    std::optional<FlowFile> flowfile;
    std::string directory;    ///< of `hidden_path`, with a slash at the end
    std::string hidden_path;  ///< if it is written and synced, and has yet to get its name
    PutResult result;
    std::exception_ptr thrown;
  };

  /// It ends at an outage or a stop. The files before that still count, since route() throws it only in its turn.
  void put_all(Step& step) {
    for (std::size_t index = 0, written_ahead = 0; index < files_.size(); ++index) {
      File& file = files_[index];
      try {
        if (index >= written_ahead) written_ahead = index + write_ahead(std::span(files_).subspan(index), step);
        file.result =
            try_to_name(file, step) ? PutResult{.directory = file.directory} : destination_.write(*file.flowfile, step);
      } catch (const Error&) {
        file.thrown = std::current_exception();
      } catch (...) {
        for (File& later : std::span(files_).subspan(index)) later.thrown = std::current_exception();
        return;
      }
    }
  }

  /// Writes files under their hidden names, syncs them together, and returns how many it has dealt with. It stops at
  /// anything unusual, which FileDestination::write() then meets again.
  std::size_t write_ahead(std::span<File> upcoming, Step& step) const {
    if (upcoming.size() < 2 || !destination_.allows_writing_ahead()) return 0;
    FileSystem& files = step.environment().files();
    std::size_t count = 0;
    try {
      // The properties may be evaluated again, and so one that counts, with nextInt(), is not evaluated here.
      const OrderedEffectScope ahead_of_turn(true);
      os::SyncGroup unsynced(files, upcoming.size());
      std::set<std::string> usable;
      for (File& file : upcoming) {
        if (step.stop_token().stop_requested()) break;
        const FlowFile& flowfile = *file.flowfile;
        std::string directory = destination_.directory_of(flowfile);
        const std::string name = flowfile.get("filename").text();
        if (destination_.objection(directory, name)) break;
        if (usable.insert(directory).second && !destination_.is_usable(directory, files)) break;
        if (!directory.ends_with('/')) directory += '/';
        ++count;
        if (!destination_.replaces() && files.link_status(directory + name)) continue;
        file.hidden_path = directory + unfinished_name(flowfile.uuid());
        file.directory = std::move(directory);
        unsynced.add(write_new_file(file.hidden_path, flowfile.content(), destination_.settings_of(flowfile), step));
      }
      unsynced.sync();
    } catch (const Exception&) {
      for (File& file : upcoming.first(count)) discard(file, step);
    }
    return count;
  }

  /// Removes the file if it fails.
  bool try_to_name(File& file, Step& step) const {
    if (file.hidden_path.empty()) return false;
    try {
      if (destination_.give_name(file.hidden_path, file.directory + file.flowfile->get("filename").text(), step)) {
        file.hidden_path.clear();
        return true;
      }
    } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): writing it alone meets the same, and reports it
    }
    discard(file, step);
    return false;
  }

  /// One that cannot be removed goes when its flowfile comes again.
  static void discard(File& file, Step& step) {
    try {
      if (!file.hidden_path.empty()) step.environment().files().remove(std::exchange(file.hidden_path, {}));
    } catch (const FileError&) {
      return;
    }
  }

  const std::string& uri_of(const std::string& directory) {
    if (directory != uri_directory_) {
      std::error_code ignored;
      uri_ = directory.empty()
                 ? ""
                 : directory_uri(std::filesystem::absolute(directory, ignored).lexically_normal().native());
      uri_directory_ = directory;
    }
    return uri_;
  }

  const FileDestination& destination_;
  Relationship success_;
  std::vector<File> files_;
  std::string uri_directory_;
  std::string uri_;
};

class PutFile final : public BatchSink {
 public:
  explicit PutFile(Setup& setup) : destination_(setup), success_(setup.relationship("success")) {}

  void check(Environment& /*environment*/) const override { destination_.check(); }

  bool confine_to(const TestDirectory& directory) override {
    destination_.confine_to(directory);
    return true;
  }

  Policy policy() const override {
    return {.count = destination_.allows_writing_ahead() ? max_files_together : max_files_alone};
  }

  std::unique_ptr<Writer> make_writer(std::string_view /*task_id*/, Step& /*step*/) const override {
    return std::make_unique<FileWriter>(destination_, success_);
  }

  void restore_checkpoint(std::string_view checkpoint) const override { destination_.mounts().recall(checkpoint); }
  std::optional<std::string> changed_checkpoint() const override { return destination_.mounts().changed_record(); }

 private:
  FileDestination destination_;
  Relationship success_;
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
          "again. On XFS and Btrfs, a large file that GetFile took from the same file system is cloned, and not "
          "copied. It is never hard-linked, since a change to it would then change the flow's own content.\n\n"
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
