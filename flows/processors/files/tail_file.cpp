#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>

#include <boost/algorithm/string/replace.hpp>
#include <fnmatch.h>

#include <sluice/flows/encoding.hpp>
#include <sluice/flows/processors/files/file_listing.hpp>
#include <sluice/flows/processors/files/listing_pace.hpp>
#include <sluice/flows/processors/files/symbolic_links.hpp>
#include <sluice/flows/processors/files/trail_map.hpp>
#include <sluice/flows/processors/files/trail_reader.hpp>
#include <sluice/flows/processors/files/unpacked_file.hpp>
#include <sluice/flows/setup.hpp>

namespace sluice {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto files_to_tail = "File(s) to Tail";
constexpr auto rolling_pattern = "Rolling Filename Pattern";
constexpr auto base_directory = "Base directory";
constexpr auto start_position = "Initial Start Position";
constexpr auto line_start = "Line Start Pattern";

constexpr std::size_t most_paths_known = 65536;

/// The pattern for one file's rotated names, as fnmatch(3) reads it.
std::string glob_for(const std::string& pattern, const fs::path& tailed) {
  std::string stem = tailed.stem();
  for (const std::string special : {"\\", "*", "?", "["}) boost::replace_all(stem, special, "\\" + special);
  return boost::replace_all_copy(pattern, "${filename}", stem);
}

/// A pattern such as `app.log.?` also stands for the compressed forms of its names.
bool is_rotated_name(const std::string& glob, const fs::path& name) {
  const auto matches = [&](const fs::path& text) { return fnmatch(glob.c_str(), text.c_str(), 0) == 0; };
  return matches(name) || (is_compressed(name.native()) && matches(name.stem()));
}

/// The directory that holds all the tailed files, with a closing slash.
std::string directory_of(Setup& setup) {
  if (setup.text("Tailing mode") == "Single file") return fs::absolute(setup.text(files_to_tail)).remove_filename();
  return setup.text(base_directory).empty() ? "" : fs::absolute(setup.text(base_directory)) / "";
}

class TailFile final : public Source {
 public:
  explicit TailFile(Setup& setup)
      : directory_(directory_of(setup)),
        follows_links_(setup.boolean(follow_links)),
        rolling_(setup.text(rolling_pattern)),
        skips_rotated_(setup.text(start_position) != "Beginning of Time"),
        skips_live_(setup.text(start_position) == "Current Time"),
        lookup_period_(setup.duration("Lookup frequency")),
        reader_{.patience_with_zeros = setup.boolean("Reread when NUL encountered") ? 300s : 5s,
                .rest_after_rotation = setup.duration("Post-Rollover Tail Period")},
        success_(setup.relationship("success")) {
    if (setup.text("State Location") != "Local") {
      setup.warn("State Location", "it has no effect, as the offsets are in the data directory");
    }
    if (setup.given("Pre-Allocated Buffer Size")) {
      setup.warn("Pre-Allocated Buffer Size", "it has no effect, as the buffer fits what is new");
    }
    if (setup.has("Max Buffer Size")) reader_.largest_message = setup.size("Max Buffer Size").bytes;
    if (setup.has(line_start)) reader_.message_start.emplace(fmt::format("\\A(?:{})", setup.text(line_start)));
    if (boost::replace_all_copy(rolling_, "${filename}", "").find_first_of("{/") != std::string::npos) {
      setup.refuse(rolling_pattern, "it matches names in the file's own directory, by *, ? and [...] alone");
    }

    target_ = setup.text(files_to_tail);
    if (setup.text("Tailing mode") == "Single file") {
      target_ = fs::absolute(target_);
      names_ = {target_};
    } else if (setup.text(base_directory).empty()) {
      setup.refuse(base_directory, "it is required to tail several files");
    } else {
      search_ = {.directory = directory_,
                 .names = Regex("(?s).*"),
                 .recurse = setup.boolean("Recursive lookup"),
                 .ignore_hidden = false,
                 .follows_links = follows_links_,
                 .to_remove = false,
                 .wants_all_folders = false};
      max_age_ = setup.duration("Maximum age");
      try {
        wanted_.emplace(target_);
      } catch (const Error& error) {
        setup.refuse(files_to_tail, error.what());
      }
    }
  }

  void check(Environment& environment) const override {
    if (search_ && !environment.files().status(search_->directory)) {
      throw Error("there is no directory {}; create it, or change {}", printable(search_->directory), base_directory);
    }
  }

  bool keeps_state() const override { return true; }

  Next poll(Step& step) override {
    if (!std::exchange(is_loaded_, true)) {
      trails_.load(step, Encoder().text(target_).text(rolling_).text(search_ ? search_->directory : "").take(),
                   [&](const std::string& path) { return is_wanted(path); });
    }
    if (due_.empty()) begin_round(step);
    while (!due_.empty() && step.room() > 0 && !step.is_overdue()) {
      if (!advance(step, *due_.front())) due_.pop_front();
    }
    if (!due_.empty()) return {Next::When::continuing};
    trails_.report(step, problems_);
    problems_.end_round(step);
    return {Next::When::drained, pace_.next_rest()};
  }

 private:
  bool is_wanted(const std::string& path) const {
    if (!search_) return path == target_;
    return path.starts_with(search_->directory) && wanted_->matches(path.substr(search_->directory.size()));
  }

  void begin_round(Step& step) {
    const TimePoint now = step.environment().now();
    if (const auto problem = guard_.problem(step)) {
      // An outage closes the files, and with them goes the last way to read one that has been removed.
      auto open = trails_.update_open_files(step);
      if (!open) throw Outage(*problem);
      due_ = std::move(*open);
      return problems_.report(step, *problem);
    }
    guard_.check_mounts(step, problems_);
    if (search_ && now >= next_lookup_) {
      names_ = trails_.origins();
      const Listing listing = list_files(*search_, step, lookup_problems_);
      lookup_problems_.end_round(step);
      guard_.note_mounts(step, listing.other_devices);
      for (const ListedFile& file : listing.files) {
        if (is_wanted(file.path())) names_.insert(file.path());
      }
      next_lookup_ = now + lookup_period_;
    }

    const TimePoint start = step.environment().now();
    std::vector<Sighting> sightings;
    std::map<fs::path, std::set<std::string>> folders;
    for (const std::string& name : names_) {
      try {
        look_at(step, name, name, sightings);
        if (!rolling_.empty()) look_for_rotated(step, name, folders, sightings);
      } catch (const FileError& error) {
        report(step, error);
      }
    }
    due_ = trails_.update(step, std::move(sightings), guard_, problems_);
    guard_.require(step);
    pace_.note_listing(step.environment().now() - start);
  }

  void report(Step& step, const FileError& error) {
    throw_if_exhausted(error);
    if (error.code() != ENOENT) problems_.report(step, fmt::format("{}; it will be tried again", error.what()));
  }

  /// A path that the flow itself states may be a link to anywhere.
  bool may_read(Step& step, const std::string& path, const FileStatus& status) {
    if (follows_links_ || (!search_ && path == target_)) return true;
    if (const auto known = inside_.find(path); known != inside_.end() && known->second.is_same_file(status))
      return true;
    FileSystem& files = step.environment().files();
    if (is_inside(files, directory_, path, status)) {
      if (inside_.size() >= most_paths_known) inside_.clear();
      inside_.insert_or_assign(path, status);
      return true;
    }
    if (!path_inside(files, directory_, path)) problems_.warn(step, leads_outside(directory_, path));
    return false;
  }

  void look_at(Step& step, const std::string& path, const std::string& origin, std::vector<Sighting>& sightings) {
    const std::optional<FileStatus> status = step.environment().files().status(path);
    const bool is_live = path == origin;
    if (!status || status->kind != FileKind::regular) {
      if (is_live && !search_ && (status || trails_.is_new())) {
        problems_.warn(step, fmt::format("there is no regular file {} to tail yet", path));
      }
      return;
    }
    if (!may_read(step, path, *status)) return;
    const std::optional<TimePoint> since = trails_.watched_since();
    const bool starts_at_end =
        trails_.is_new() ? (is_live ? skips_live_ : skips_rotated_) : !since && !is_live && is_compressed(path);
    // However long the flow was stopped, what was written since it first ran is read.
    const bool is_recent =
        step.environment().time_of_day() - status->modified <= max_age_ || (since && status->modified >= *since);
    sightings.push_back({path, origin, *status, starts_at_end, starts_at_end || is_recent});
  }

  void look_for_rotated(Step& step, const fs::path& origin, std::map<fs::path, std::set<std::string>>& folders,
                        std::vector<Sighting>& sightings) {
    const fs::path folder = origin.parent_path();
    if (!folders.contains(folder)) {
      const std::vector<std::string> listed = step.environment().files().list(folder);
      folders[folder] = {listed.begin(), listed.end()};
    }
    const std::set<std::string>& names = folders.at(folder);
    const std::string glob = glob_for(rolling_, origin);
    const std::string start = glob.substr(0, glob.find_first_of("\\*?["));
    for (auto name = names.lower_bound(start); name != names.end() && name->starts_with(start); ++name) {
      if (*name == origin.filename() || !is_rotated_name(glob, *name)) continue;
      look_at(step, fs::path(origin).replace_filename(*name), origin, sightings);
    }
  }

  /// Null if the name has passed to another file.
  static std::shared_ptr<File> open(Step& step, Trail& trail) {
    if (trail.held || !trail.has_more()) return trail.held;
    if (trail.unpacked) return trail.unpacked;
    std::shared_ptr<File> file = step.environment().files().open(trail.path, OpenMode::read);
    if (file->status().inode != trail.inode) return nullptr;
    if (!trail.packed) return file;
    return trail.unpacked = std::make_shared<UnpackedFile>(std::move(file), trail.path, step.stop_token());
  }

  /// Returns whether the trail got further.
  bool advance(Step& step, Trail& trail) {
    const std::uint64_t start = trail.bookmark.offset;
    Content lines;
    try {
      if (const std::shared_ptr<File> file = open(step, trail)) lines = reader_.read(step, trail, *file);
    } catch (const FileError& error) {
      step.content().discard();
      report(step, error);
    } catch (const BadInput& error) {
      step.content().discard();
      problems_.report(step, fmt::format("cannot decompress {}: {}; it will be tried again", trail.path, error.what()));
    }
    if (trail.bookmark.offset == start || !trail.has_more()) trail.unpacked.reset();
    if (trail.bookmark.offset == start) return false;
    trail.store(step.state());
    pace_.note_input();
    if (lines.size() == 0) return true;

    const fs::path origin = trail.origin;
    FlowFile flowfile = step.create();
    flowfile.set_content(lines);
    flowfile.set("filename", fmt::format("{}.{}-{}{}", origin.stem().native(), start, trail.bookmark.offset,
                                         origin.extension().native()));
    flowfile.set("mime.type", "text/plain");
    flowfile.set("tailfile.original.path", trail.origin);
    step.send(flowfile, success_);
    return true;
  }

  std::string directory_;
  bool follows_links_;
  std::string target_;  ///< a path, or the pattern of `wanted_`
  std::optional<FileSelection> search_;
  std::optional<Regex> wanted_;
  std::string rolling_;
  bool skips_rotated_;
  bool skips_live_;
  Duration lookup_period_;
  Duration max_age_ = Duration::max();
  TrailReader reader_;
  Relationship success_;

  bool is_loaded_ = false;
  std::set<std::string> names_;
  TimePoint next_lookup_;
  DirectoryGuard guard_{directory_};
  std::map<std::string, FileStatus> inside_;  ///< files that are known to be inside `directory_`
  TrailMap trails_;
  std::deque<Trail*> due_;
  ListingPace pace_;
  StandingProblems problems_;
  StandingProblems lookup_problems_;
};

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
           {.name = base_directory,
            .summary = "Where to look for several files.",
            .expressions = Expressions::environment},
           {.name = start_position,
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
  };
}

}  // namespace sluice
