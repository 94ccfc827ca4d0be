#include <deque>
#include <filesystem>
#include <memory>
#include <utility>

#include <sluice/flows/modules/files/directory_uri.hpp>
#include <sluice/flows/modules/files/listing/polling_backoff.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/modules/files/tail/decompressed_file.hpp>
#include <sluice/flows/modules/files/tail/tail_file_finder.hpp>
#include <sluice/flows/modules/files/tail/tail_reader.hpp>
#include <sluice/flows/modules/files/tail/tracked_file_set.hpp>
#include <sluice/flows/sdk/setup.hpp>

namespace sluice::files_module {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto line_start = "Line Start Pattern";

class TailFile final : public Source {
 public:
  explicit TailFile(Setup& setup)
      : files_(setup),
        reader_{.zero_fill_timeout = setup.boolean("Reread when NUL encountered") ? 300s : 5s,
                .post_rotation_delay = setup.duration("Post-Rollover Tail Period")},
        success_(setup.relationship("success")) {
    if (setup.text("State Location") != "Local") {
      setup.warn("State Location", "it has no effect, as the offsets are in the data directory");
    }
    if (setup.given("Pre-Allocated Buffer Size")) {
      setup.warn("Pre-Allocated Buffer Size", "it has no effect, as the buffer fits what is new");
    }
    if (setup.has("Max Buffer Size")) reader_.largest_message = setup.size("Max Buffer Size").bytes;
    if (setup.has(line_start)) reader_.message_start.emplace(fmt::format("\\A(?:{})", setup.text(line_start)));
  }

  void check(Environment& environment) const override { files_.check(environment); }

  Next poll(Step& step) override {
    if (!std::exchange(is_loaded_, true)) {
      tracked_files_.load(step, files_.settings(), [&](const std::string& path) { return files_.is_wanted(path); });
    }
    if (due_.empty()) begin_round(step);
    while (!due_.empty() && step.room() > 0 && !step.is_overdue()) {
      if (!advance(step, *due_.front())) due_.pop_front();
    }
    if (!due_.empty()) return {Next::When::continuing};
    tracked_files_.report(step, problems_);
    problems_.end_round(step);
    return {Next::When::drained, backoff_.next_delay()};
  }

 private:
  void begin_round(Step& step) {
    if (const auto problem = guard_.problem(step)) {
      // An outage closes the files, and with them goes the last way to read one that has been removed.
      auto open = tracked_files_.update_open_files(step);
      if (!open) throw Outage(*problem);
      due_ = std::move(*open);
      return problems_.report(step, *problem);
    }
    guard_.check_mounts(step, problems_);
    files_.refresh_names(step, tracked_files_, guard_);
    const TimePoint start = step.environment().now();
    due_ = tracked_files_.update(step, files_.look(step, tracked_files_, problems_), guard_, problems_);
    guard_.require(step);
    backoff_.note_listing(step.environment().now() - start);
  }

  /// Null if the name has passed to another file.
  static std::shared_ptr<File> open(Step& step, TrackedFile& tracked) {
    if (tracked.open_file || !tracked.has_more()) return tracked.open_file;
    if (tracked.decompressed) return tracked.decompressed;
    std::shared_ptr<File> file = step.environment().files().open(tracked.path, OpenMode::read);
    if (file->status().inode != tracked.inode) return nullptr;
    if (!tracked.compressed_end) return file;
    return tracked.decompressed = std::make_shared<DecompressedFile>(std::move(file), tracked.path, step.stop_token());
  }

  /// Returns whether the read position moved.
  bool advance(Step& step, TrackedFile& tracked) {
    const std::uint64_t start = tracked.position.offset;
    Content lines;
    try {
      if (const std::shared_ptr<File> file = open(step, tracked)) lines = reader_.read(step, tracked, *file);
    } catch (const FileError& error) {
      step.content().discard();
      problems_.report_retry(step, error);
    } catch (const codecs::BadInput& error) {
      step.content().discard();
      problems_.report(step,
                       fmt::format("cannot decompress {}: {}; it will be tried again", tracked.path, error.what()));
    }
    if (tracked.position.offset == start || !tracked.has_more()) tracked.decompressed.reset();
    if (tracked.position.offset == start) return false;
    tracked.store(step.state());
    backoff_.note_input();
    if (lines.size() == 0) return true;

    const fs::path origin = tracked.origin;
    FlowFile flowfile = step.create();
    flowfile.set_content(lines);
    flowfile.set("filename", fmt::format("{}.{}-{}{}", origin.stem().native(), start, tracked.position.offset,
                                         origin.extension().native()));
    flowfile.set("mime.type", "text/plain");
    flowfile.set("tailfile.original.path", tracked.origin);
    step.set_transit_uri(directory_uri(origin.parent_path().native()));
    step.send(flowfile, success_);
    return true;
  }

  TailFileFinder files_;
  TailReader reader_;
  Relationship success_;

  bool is_loaded_ = false;
  DirectoryGuard guard_{files_.directory()};
  TrackedFileSet tracked_files_;
  std::deque<TrackedFile*> due_;
  PollingBackoff backoff_;
  RecurringProblems problems_;
};

NifiMapping nifi_mapping() {
  return {
      .old_keys = {{"File Location", "State Location"},
                   {"File to Tail", "File(s) to Tail"},
                   {"reread-on-nul", "Reread when NUL encountered"},
                   {"tail-base-directory", "Base directory"},
                   {"tail-mode", "Tailing mode"},
                   {"tailfile-lookup-frequency", "Lookup frequency"},
                   {"tailfile-maximum-age", "Maximum age"},
                   {"tailfile-recursive-lookup", "Recursive lookup"}},
      .new_keys = {{"Base Directory", "Base directory"},
                   {"Files to Tail", "File(s) to Tail"},
                   {"Lookup Frequency", "Lookup frequency"},
                   {"Maximum Age", "Maximum age"},
                   {"Preallocated Buffer Size", "Pre-Allocated Buffer Size"},
                   {"Recursive Lookup", "Recursive lookup"},
                   {"Reread on NUL Encountered", "Reread when NUL encountered"},
                   {"Tailing Mode", "Tailing mode"}},
      .dropped_keys = {{"State File", "*"}, {"tailfile-rolling-strategy", "Fixed name"}},
      .default_limits = {{"Max Buffer Size", "64 KB", "Line Start Pattern"}},
  };
}

}  // namespace

Spec tail_file_spec() {
  using enum PropertyType;
  return {
      .type = "TailFile",
      .summary = "Sends the lines that are added to a file, or to several.",
      .details =
          "Each flowfile holds the whole lines that are new, up to 8 MB unless one line or message is longer. The "
          "offset is committed with them, so each line comes once through any crash. UTF-16 and UTF-32 are cut "
          "between whole lines too.\n\n"
          "A file that is renamed or deleted is read to its end, the last line included, before its successor. One "
          "that was compressed (`.gz`, `.bz2`, `.xz`, `.zst`, `.lz4`, `.zip`), or copied and then truncated, is read "
          "on in its copy. `Rolling Filename Pattern` is needed for files that came and went while the flow was "
          "stopped. If a file goes with no copy to be found, the log says so; if it is known to have had unread "
          "bytes, so do `status` and `/health`, for 15 minutes.",
      .properties =
          {{.name = "Tailing mode",
            .summary = "One file, or all that match a pattern.",
            .type = choice,
            .default_value = "Single file",
            .choices = {{"Single file"}, {"Multiple files"}}},
           {.name = files_to_tail,
            .summary = "A path, which need not exist yet. For several files, a pattern that the whole of a file's path "
                       "below `Base directory` must match.",
            .required = true,
            .expressions = Expressions::environment},
           {rolling_pattern,
            "The names of rotated files, with `*` and `?`. `${filename}` is the tailed name without its extension."},
           {"Post-Rollover Tail Period",
            "How long a rotated file must stand still before its last line counts as whole.", duration, "0 sec"},
           {.name = tail_base_directory,
            .summary = "Where to look for several files.",
            .expressions = Expressions::environment},
           {.name = tail_start_position,
            .summary = "At the first start: begin with the rotated files, with the file itself, or at its end.",
            .type = choice,
            .default_value = "Beginning of File",
            .choices = {{"Beginning of Time"}, {"Beginning of File"}, {"Current Time"}}},
           {"Recursive lookup", "Whether to look in subdirectories too.", boolean, "false"},
           {"Lookup frequency", "How often to look for new names.", duration, "10 minutes"},
           {"Maximum age",
            "Of several files, one that has not changed for this long, nor since the first start, is not "
            "begun. The log names it.",
            duration, "24 hours"},
           {"Reread when NUL encountered",
            "A network file system may show zero bytes before the real ones, so zeros are sent only when they have "
            "stayed for 5 seconds. This makes it 5 minutes.",
            boolean, "false"},
           {line_start,
            "A pattern for the start of a message of several lines. The last is held until the next begins, the file "
            "has "
            "not changed for 5 seconds, or `--once` ends.",
            regex},
           {"Max Buffer Size", "If set, a message that is larger is sent as far as it has come, and not held.", size},
           follow_links_property("`Base directory`, or for a rotated name, out of the file's directory"),
           {.name = "State Location",
            .summary = "Not needed: the offsets are in the data directory, with the lines.",
            .type = choice,
            .default_value = "Local",
            .choices = {{"Local"}, {"Remote"}}},
           {"Pre-Allocated Buffer Size", "Not needed: the buffer fits what is new.", size, "65536 B"}},
      .relationships = {{"success", "The new lines."}},
      .writes = {{"filename", "The file's name with the range of bytes, as in `app.0-120.log`."},
                 {"mime.type", "`text/plain`."},
                 {"tailfile.original.path", "The full path that is tailed."}},
      .example = R"json({"File(s) to Tail": "/var/log/app.log", "Rolling Filename Pattern": "app.log.*"})json",
      .create = construct<TailFile>,
      .nifi = nifi_mapping(),
  };
}

}  // namespace sluice::files_module
