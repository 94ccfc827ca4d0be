#include <algorithm>
#include <cerrno>
#include <filesystem>

#include <sluice/flows/modules/files/completion_action.hpp>
#include <sluice/flows/modules/files/directory_uri.hpp>
#include <sluice/flows/modules/files/listing/file_readiness.hpp>
#include <sluice/flows/modules/files/mounts.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/sdk/log_levels.hpp>
#include <sluice/flows/sdk/path_property.hpp>
#include <sluice/flows/sdk/setup.hpp>
#include <sluice/flows/sdk/stubbable_sink.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {
namespace {

namespace fs = std::filesystem;

constexpr auto file_to_fetch = "File to Fetch";
constexpr auto completion = "Completion Strategy";
constexpr auto destination = "Move Destination Directory";
constexpr auto on_conflict = "Move Conflict Strategy";
constexpr auto missing_level = "Log level when file not found";
constexpr auto denied_level = "Log level when permission denied";

/// Indexed by CompletionAction::Conflict.
std::vector<Choice> conflict_choices() { return {{"Rename"}, {"Replace File"}, {"Keep Existing"}, {"Fail"}}; }

/// The relationship and log level for files that cannot be read for one reason.
class FailureRoute {
 public:
  FailureRoute(Setup& setup, const char* relationship, const char* level)
      : relationship_(setup.relationship(relationship)) {
    const std::string name = setup.text(level);
    if (name != "NONE") level_ = name == "FATAL" ? LogLevel::error : parse_log_level(name);
  }

  Relationship take(Step& step, std::string_view message) const {
    if (level_) step.log(*level_, printable(message));
    return step.penalize(relationship_);
  }

 private:
  Relationship relationship_;
  std::optional<LogLevel> level_;
};

class FetchFile final : public StubbableSink {
 public:
  explicit FetchFile(Setup& setup)
      : path_(setup.expression(file_to_fetch)),
        stated_source_(stated_directory(path_)),
        follows_links_(setup.boolean(follow_links)),
        has_completion_(setup.text(completion) != "None"),
        success_(setup.relationship("success")),
        missing_(setup, "not.found", missing_level),
        denied_(setup, "permission.denied", denied_level),
        readiness_(setup) {
    const std::vector<Choice> choices = conflict_choices();
    conflict_ = static_cast<CompletionAction::Conflict>(
        std::ranges::find(choices, setup.text(on_conflict), &Choice::value) - choices.begin());
    if (setup.text(completion) != "Move File") return;
    directory_ = setup.expression(destination);
    stated_destination_ = stated_directory(*directory_);
    if (!setup.has(destination)) setup.refuse(destination, "it is required to move files");
  }

  Relationship process(FlowFile& flowfile, Step& step) const override { return try_fetch(flowfile, step, nullptr); }

  Relationship process_as_stub(FlowFile& flowfile, Step& step, const TestDirectory& directory) const override {
    return try_fetch(flowfile, step, &directory);
  }

  void restore_checkpoint(std::string_view checkpoint) const override { mounts_.recall(checkpoint); }
  std::optional<std::string> changed_checkpoint() const override { return mounts_.changed_record(); }

  bool keeps_state() const override { return has_completion_; }
  bool needs_tending() const override { return keeps_state(); }

  std::optional<TimePoint> tend(Step& step) const override {
    const TimePoint now = step.environment().now();
    if (now >= next_round_) {
      next_round_ = now + std::chrono::minutes(1);
      readiness_.begin_round();
    }
    return completions_.tend(step);
  }

 private:
  struct UnusableFile : Error {
    using Error::Error;
  };

  static std::string path_from(const Expression& property, const char* name, const FlowFile& flowfile) {
    const std::string path = property.text(flowfile);
    if (path.empty()) throw UnusableFile("{}, {}, is empty", name, quote(property.source()));
    if (has_dot_dot_from_attribute(property, path)) {
      throw UnusableFile("an attribute put \"..\" into {}; only the flow itself may lead upward", quote(path));
    }
    return path;
  }

  /// The directory that links in the path may not lead out of: the one that the flow states, or else the one that
  /// ListFile has listed, or else the file's own.
  std::string source_directory(const FlowFile& flowfile, const std::string& path) const {
    if (stated_source_) return *stated_source_;
    const std::string listed = flowfile.get("absolute.path").text();
    const std::string below = flowfile.get("path").text();
    if (!below.empty() && path.starts_with(listed) && listed.ends_with('/' + below)) {
      return listed.substr(0, listed.size() - below.size());
    }
    return fs::path(path).remove_filename();
  }

  void require_inside(const FlowFile& flowfile, const std::string& path, const FileStatus& opened,
                      FileSystem& files) const {
    if (follows_links_ || path_.constant()) return;
    const std::string directory = source_directory(flowfile, path);
    if (is_inside(files, directory, path, opened)) return;
    if (!path_inside(files, directory, path)) throw UnusableFile(leads_outside(directory, path));
    throw Error("{} was replaced as it was being opened", path);
  }

  /// For a file that is to be removed, and may still be being written.
  static Relationship wait_for(const std::string& path, const FileReadiness::Verdict& verdict, Step& step) {
    using Kind = FileReadiness::Verdict::Kind;
    if (verdict.kind == Kind::abandoned || (verdict.kind == Kind::being_written && step.single_pass())) {
      throw UnusableFile("{} is open for writing or still changing; fetch it when it is complete", path);
    }
    return step.postpone(step.environment().now() + std::max<Duration>(verdict.wait, std::chrono::seconds(1)));
  }

  /// In a flow test, a file is moved or deleted only within `test_directory`.
  Relationship try_fetch(FlowFile& flowfile, Step& step, const TestDirectory* test_directory) const {
    try {
      return fetch(flowfile, step, test_directory);
    } catch (const UnusableFile& error) {
      return step.fail(printable(error.what()));
    } catch (const FileError& error) {
      // One file with a bad block must not hold up the others.
      if (error.is_outage() && error.code() != EIO) throw Outage(printable(error.what()));
      return step.fail(printable(error.what()));
    }
  }

  Relationship fetch(FlowFile& flowfile, Step& step, const TestDirectory* test_directory) const {
    FileSystem& files = step.environment().files();
    const std::string given = path_from(path_, file_to_fetch, flowfile);
    const fs::path absolute = fs::absolute(given);
    const std::string path = absolute.parent_path() / absolute.filename();  // with one slash before the name
    step.set_transit_uri(directory_uri(absolute.parent_path().native()));
    std::unique_ptr<File> file;
    std::string mount_point;
    try {
      // Merely opening a device may have side effects.
      const std::optional<FileStatus> status = files.status(path);
      mount_point = mounts_.require(absolute.parent_path());
      if (status && status->kind != FileKind::regular) throw UnusableFile("{} is not a regular file", path);
      file = files.open(path, OpenMode::read);
    } catch (const FileError& error) {
      if (error.code() == ENOENT || error.code() == ENOTDIR) return missing_.take(step, error.what());
      if (error.code() == EACCES || error.code() == EPERM) return denied_.take(step, error.what());
      throw;
    }

    const FileStatus version = file->status();
    require_inside(flowfile, given, version, files);
    if (has_completion_ && PendingCompletions::is_due(step, path, version)) {
      return missing_.take(step, fmt::format("{} has just been fetched for another flowfile", path));
    }
    std::optional<CompletionAction> action =
        has_completion_ ? plan(flowfile, path, version, files, test_directory) : std::nullopt;
    if (action) {
      const FileReadiness::Verdict verdict = readiness_.check(step, path, *file, version);
      if (verdict.kind != FileReadiness::Verdict::Kind::ready) return wait_for(path, verdict, step);
      action->mount_point = mount_point;
      if (verdict.writers_unseen) action->keep_until = readiness_.keep_until(step, version);
    }
    const Content content = step.content().copy(*file, step.stop_token());
    // A log that has only grown is fetched as it was.
    const FileStatus after = file->status();
    if (action && !after.is_same_version(version))
      return wait_for(path, {FileReadiness::Verdict::Kind::being_written}, step);
    if (after.size <= version.size && !after.is_same_version(version)) {
      throw Error("{} was shortened or rewritten as it was being read", path);
    }
    flowfile.set_content(content);
    if (action) completions_.add(step, *action);
    return success_;
  }

  /// Finds out now, while the flowfile can still fail, what would go wrong after the commit.
  std::optional<CompletionAction> plan(const FlowFile& flowfile, const std::string& path, const FileStatus& version,
                                       FileSystem& files, const TestDirectory* test_directory) const {
    const std::string home = fs::path(path).parent_path();
    if (test_directory != nullptr && !test_directory->contains(home)) return std::nullopt;
    if (!files.may_change(home))
      throw UnusableFile("cannot remove files from {}; allow it, or change {}", home, completion);
    CompletionAction action{.path = path, .version = version, .conflict = conflict_, .id = flowfile.uuid()};
    if (!directory_) return action;

    const std::string given = path_from(*directory_, destination, flowfile);
    if (!follows_links_ && stated_destination_ && !path_inside(files, *stated_destination_, given)) {
      throw UnusableFile(leads_outside(*stated_destination_, given));
    }
    action.directory = fs::absolute(given) / "";
    if (test_directory != nullptr && !test_directory->contains(action.directory)) return std::nullopt;
    mounts_.require(action.directory);
    files.make_directories(action.directory);
    if (files.status(home).value_or(FileStatus{}).is_same_file(files.status(action.directory).value_or(version))) {
      return std::nullopt;
    }
    if (!files.may_change(action.directory)) throw UnusableFile("cannot move files to {}", action.directory);
    if (conflict_ == CompletionAction::Conflict::fail && files.link_status(action.destination())) {
      throw UnusableFile("{} exists; remove it, or change {}", action.destination(), on_conflict);
    }
    return action;
  }

  Expression path_;
  std::optional<std::string> stated_source_;
  bool follows_links_;
  bool has_completion_;
  std::optional<Expression> directory_;
  std::optional<std::string> stated_destination_;
  CompletionAction::Conflict conflict_;
  Relationship success_;
  FailureRoute missing_;
  FailureRoute denied_;
  mutable MountGuard mounts_;

  // Used only if it moves or deletes files, in which case it has one task.
  mutable FileReadiness readiness_;
  mutable TimePoint next_round_;
  mutable PendingCompletions completions_;
};

PropertySpec level_property(std::string name, std::string summary) {
  return {.name = std::move(name),
          .summary = std::move(summary),
          .type = PropertyType::choice,
          .default_value = "ERROR",
          .choices = {{"TRACE"}, {"DEBUG"}, {"INFO"}, {"WARN"}, {"ERROR"}, {"FATAL"}, {"NONE"}}};
}

}  // namespace

Spec fetch_file_spec() {
  return {
      .type = "FetchFile",
      .summary = "Replaces a flowfile's content by that of a file, which it can then move or delete.",
      .details =
          "The file is moved or deleted only once its content is safely stored, and only if it has not changed "
          "since. If a crash comes between, the next start does it. A flowfile waits while a file that is to be "
          "moved or deleted is still being written. Where writers cannot be seen, the original then stays under a "
          "hidden name for a while, as with GetFile.\n\n"
          "A `..` that an attribute puts into a path is a failure, and so is a link that leads out of the directory. "
          "While a share is unmounted, flowfiles wait in their queue.",
      .properties = {{.name = file_to_fetch,
                      .summary = "The file's path.",
                      .default_value = "${absolute.path}/${filename}",
                      .expressions = Expressions::flowfile},
                     {.name = completion,
                      .summary = "What becomes of the file.",
                      .type = PropertyType::choice,
                      .default_value = "None",
                      .choices = {{"None"}, {"Move File"}, {"Delete File"}}},
                     {.name = destination,
                      .summary = "Where to move it. It is made if it is missing.",
                      .expressions = Expressions::flowfile},
                     {.name = on_conflict,
                      .summary = "If its name is taken there: add a uuid to the name, replace that file, keep that "
                                 "file and delete this one, or fail the flowfile.",
                      .type = PropertyType::choice,
                      .default_value = "Rename",
                      .choices = conflict_choices()},
                     level_property(missing_level, "How a missing file is logged."),
                     level_property(denied_level, "How a file that may not be read is logged."),
                     FileReadiness::property(),
                     follow_links_property("the directory that the flow states, or that ListFile has listed")},
      .relationships = {{"success", "With the file's content."},
                        {.name = "not.found",
                         .summary = "There is no such file. Penalized.",
                         .counts_as_failure = true,
                         .may_poll = true},
                        {.name = "permission.denied",
                         .summary = "It may not be read. Penalized.",
                         .counts_as_failure = true},
                        {"failure", "It cannot be read for another reason, or could not be moved or deleted."}},
      .example = R"({"Completion Strategy": "Move File", "Move Destination Directory": "done/${path}"})",
      .create = construct<FetchFile>,
      .nifi = {.new_keys = {{"File not Found Log Level", "Log level when file not found"},
                            {"Permission Denied Log Level", "Log level when permission denied"}}},
  };
}

}  // namespace sluice::files_module
