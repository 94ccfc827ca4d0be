#include <cerrno>
#include <filesystem>

#include <sluice/flows/processors/files/file_disposal.hpp>
#include <sluice/flows/processors/files/path_property.hpp>
#include <sluice/flows/processors/log/level_names.hpp>
#include <sluice/flows/setup.hpp>
#include <sluice/flows/spelling.hpp>
#include <sluice/flows/stubbable_sink.hpp>

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr auto file_to_fetch = "File to Fetch";
constexpr auto completion = "Completion Strategy";
constexpr auto destination = "Move Destination Directory";
constexpr auto on_conflict = "Move Conflict Strategy";
constexpr auto missing_level = "Log level when file not found";
constexpr auto denied_level = "Log level when permission denied";

/// Indexed by Disposal::Conflict.
std::vector<Choice> conflict_choices() { return {{"Rename"}, {"Replace File"}, {"Keep Existing"}, {"Fail"}}; }

/// The way out for files that cannot be had for one reason.
class Exit {
 public:
  Exit(Setup& setup, const char* relationship, const char* level) : relationship_(setup.relationship(relationship)) {
    const std::string name = setup.text(level);
    if (name != "NONE") level_ = name == "FATAL" ? LogLevel::error : level_named(name);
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
        disposes_(setup.text(completion) != "None"),
        success_(setup.relationship("success")),
        missing_(setup, "not.found", missing_level),
        denied_(setup, "permission.denied", denied_level) {
    const std::vector<Choice> choices = conflict_choices();
    conflict_ = static_cast<Disposal::Conflict>(std::ranges::find(choices, setup.text(on_conflict), &Choice::value) -
                                                choices.begin());
    if (setup.text(completion) != "Move File") return;
    directory_ = setup.expression(destination);
    if (!setup.has(destination)) setup.refuse(destination, "it is required to move files");
  }

  Relationship process(FlowFile& flowfile, Step& step) const override { return try_fetch(flowfile, step, nullptr); }

  Relationship process_as_stub(FlowFile& flowfile, Step& step, const TestDirectory& directory) const override {
    return try_fetch(flowfile, step, &directory);
  }

  bool keeps_state() const override { return disposes_; }

 private:
  struct Unfit : Error {
    using Error::Error;
  };

  static std::string path_from(const Expression& property, const char* name, const FlowFile& flowfile) {
    const std::string path = property.text(flowfile);
    if (path.empty()) throw Unfit("{}, {}, is empty", name, quote(property.source()));
    if (climbs_by_attribute(property, path)) {
      throw Unfit("an attribute put \"..\" into {}; only the flow itself may lead upward", quote(path));
    }
    return fs::absolute(path);
  }

  /// In a flow test, a file is moved or deleted only within `test_directory`.
  Relationship try_fetch(FlowFile& flowfile, Step& step, const TestDirectory* test_directory) const {
    if (disposes_) disposals_.catch_up(step);
    try {
      return fetch(flowfile, step, test_directory);
    } catch (const Unfit& error) {
      return step.fail(printable(error.what()));
    } catch (const FileError& error) {
      // One file with a bad block must not hold up the others.
      if (error.is_outage() && error.code() != EIO) throw Outage(printable(error.what()));
      return step.fail(printable(error.what()));
    }
  }

  Relationship fetch(FlowFile& flowfile, Step& step, const TestDirectory* test_directory) const {
    FileSystem& files = step.environment().files();
    const std::string path = path_from(path_, file_to_fetch, flowfile);
    std::unique_ptr<File> file;
    try {
      // Merely opening a device may set something off.
      const std::optional<FileStatus> status = files.status(path);
      if (status && status->kind != FileKind::regular) throw Unfit("{} is not a regular file", path);
      file = files.open(path, OpenMode::read);
    } catch (const FileError& error) {
      if (error.code() == ENOENT || error.code() == ENOTDIR) return missing_.take(step, error.what());
      if (error.code() == EACCES || error.code() == EPERM) return denied_.take(step, error.what());
      throw;
    }

    const FileStatus version = file->status();
    if (disposes_ && Disposals::is_due(step, path, version)) {
      return missing_.take(step, fmt::format("{} has just been fetched for another flowfile", path));
    }
    const std::optional<Disposal> disposal =
        disposes_ ? plan(flowfile, path, version, files, test_directory) : std::nullopt;
    flowfile.set_content(step.content().copy(*file, step.stop_token()));
    if (disposal) disposals_.add(step, *disposal);
    return success_;
  }

  /// Finds out now, while the flowfile can still fail, what would go wrong after the commit.
  std::optional<Disposal> plan(const FlowFile& flowfile, const std::string& path, const FileStatus& version,
                               FileSystem& files, const TestDirectory* test_directory) const {
    const std::string home = fs::path(path).parent_path();
    if (test_directory != nullptr && !test_directory->contains(home)) return std::nullopt;
    if (!files.may_change(home)) throw Unfit("cannot remove files from {}; allow it, or change {}", home, completion);
    Disposal disposal{.path = path, .version = version, .conflict = conflict_, .id = flowfile.uuid()};
    if (!directory_) return disposal;

    disposal.directory = fs::path(path_from(*directory_, destination, flowfile)) / "";
    if (test_directory != nullptr && !test_directory->contains(disposal.directory)) return std::nullopt;
    files.make_directories(disposal.directory);
    if (files.status(home).value_or(FileStatus{}).is_same_file(files.status(disposal.directory).value_or(version))) {
      return std::nullopt;
    }
    if (!files.may_change(disposal.directory)) throw Unfit("cannot move files to {}", disposal.directory);
    if (conflict_ == Disposal::Conflict::fail && files.link_status(disposal.destination())) {
      throw Unfit("{} exists; remove it, or change {}", disposal.destination(), on_conflict);
    }
    return disposal;
  }

  Expression path_;
  bool disposes_;
  std::optional<Expression> directory_;
  Disposal::Conflict conflict_;
  Relationship success_;
  Exit missing_;
  Exit denied_;
  mutable Disposals disposals_;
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
          "since and no one is writing it. If a crash comes between, that is done with the next flowfile after "
          "the restart. A `..` that an attribute puts into a path is a failure.",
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
                     level_property(denied_level, "How a file that may not be read is logged.")},
      .relationships = {{"success", "With the file's content."},
                        {"not.found", "There is no such file. Penalized."},
                        {"permission.denied", "It may not be read. Penalized."},
                        {"failure", "It cannot be read for another reason, or could not be moved or deleted."}},
      .example = R"({"Completion Strategy": "Move File", "Move Destination Directory": "done/${path}"})",
      .create = construct<FetchFile>,
  };
}

}  // namespace sluice
