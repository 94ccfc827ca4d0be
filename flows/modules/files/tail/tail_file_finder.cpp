#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <fnmatch.h>

#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/modules/files/tail/decompressed_file.hpp>
#include <sluice/flows/modules/files/tail/tail_file_finder.hpp>
#include <sluice/flows/sdk/encoding.hpp>

namespace sluice::files_module {
namespace {

namespace fs = std::filesystem;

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
  return setup.text(tail_base_directory).empty() ? "" : fs::absolute(setup.text(tail_base_directory)) / "";
}

}  // namespace

TailFileFinder::TailFileFinder(Setup& setup)
    : directory_(directory_of(setup)),
      follows_links_(setup.boolean(follow_links)),
      rolling_(setup.text(rolling_pattern)),
      skips_rotated_(setup.text(tail_start_position) != "Beginning of Time"),
      skips_live_(setup.text(tail_start_position) == "Current Time"),
      lookup_period_(setup.duration("Lookup frequency")) {
  if (boost::replace_all_copy(rolling_, "${filename}", "").find_first_of("{/") != std::string::npos) {
    setup.refuse(rolling_pattern, "it matches names in the file's own directory, by *, ? and [...] alone");
  }

  target_ = setup.text(files_to_tail);
  if (setup.text("Tailing mode") == "Single file") {
    target_ = fs::absolute(target_);
    names_ = {target_};
  } else if (setup.text(tail_base_directory).empty()) {
    setup.refuse(tail_base_directory, "it is required to tail several files");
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

std::string TailFileFinder::settings() const {
  return Encoder().text(target_).text(rolling_).text(search_ ? search_->directory : "").take();
}

bool TailFileFinder::is_wanted(const std::string& path) const {
  if (!search_) return path == target_;
  return path.starts_with(search_->directory) && wanted_->matches(path.substr(search_->directory.size()));
}

void TailFileFinder::check(Environment& environment) const {
  if (search_ && !environment.files().status(search_->directory)) {
    throw Error("there is no directory {}; create it, or change {}", printable(search_->directory),
                tail_base_directory);
  }
}

void TailFileFinder::refresh_names(Step& step, const TrackedFileSet& tracked_files, DirectoryGuard& guard) {
  const TimePoint now = step.environment().now();
  if (!search_ || now < next_lookup_) return;
  names_ = tracked_files.origins();
  const Listing listing = list_files(*search_, step, lookup_problems_);
  lookup_problems_.end_round(step);
  guard.note_mounts(step, listing.other_devices);
  for (const ListedFile& file : listing.files) {
    if (is_wanted(file.path())) names_.insert(file.path());
  }
  next_lookup_ = now + lookup_period_;
}

std::vector<FoundFile> TailFileFinder::look(Step& step, const TrackedFileSet& tracked_files,
                                            RecurringProblems& problems) {
  Scan look{step, tracked_files, problems};
  for (const std::string& name : names_) {
    try {
      look_at(look, name, name);
      if (!rolling_.empty()) look_for_rotated(look, name);
    } catch (const FileError& error) {
      problems.report_retry(step, error);
    }
  }
  return std::move(look.candidates);
}

/// A path that the flow itself states may be a link to anywhere.
bool TailFileFinder::may_read(Scan& look, const std::string& path, const FileStatus& status) {
  if (follows_links_ || (!search_ && path == target_)) return true;
  if (const auto known = inside_.find(path); known != inside_.end() && known->second.is_same_file(status)) return true;
  FileSystem& files = look.step.environment().files();
  if (is_inside(files, directory_, path, status)) {
    if (inside_.size() >= most_paths_known) inside_.clear();
    inside_.insert_or_assign(path, status);
    return true;
  }
  if (!path_inside(files, directory_, path)) look.problems.warn(look.step, leads_outside(directory_, path));
  return false;
}

void TailFileFinder::look_at(Scan& look, const std::string& path, const std::string& origin) {
  const std::optional<FileStatus> status = look.step.environment().files().status(path);
  const bool is_live = path == origin;
  if (!status || status->kind != FileKind::regular) {
    if (is_live && !search_ && (status || look.tracked_files.is_new())) {
      look.problems.warn(look.step, fmt::format("there is no regular file {} to tail yet", path));
    }
    return;
  }
  if (!may_read(look, path, *status)) return;
  const std::optional<TimePoint> since = look.tracked_files.watched_since();
  const bool starts_at_end = look.tracked_files.is_new() ? (is_live ? skips_live_ : skips_rotated_)
                                                         : !since && !is_live && is_compressed(path);
  // However long the flow was stopped, what was written since it first ran is read.
  const bool is_recent =
      look.step.environment().time_of_day() - status->modified <= max_age_ || (since && status->modified >= *since);
  look.candidates.push_back({path, origin, *status, starts_at_end, starts_at_end || is_recent});
}

void TailFileFinder::look_for_rotated(Scan& look, const fs::path& origin) {
  const fs::path folder = origin.parent_path();
  if (!look.folders.contains(folder)) {
    const std::vector<std::string> listed = look.step.environment().files().list(folder);
    look.folders[folder] = {listed.begin(), listed.end()};
  }
  const std::set<std::string>& names = look.folders.at(folder);
  const std::string glob = glob_for(rolling_, origin);
  const std::string start = glob.substr(0, glob.find_first_of("\\*?["));
  for (auto name = names.lower_bound(start); name != names.end() && name->starts_with(start); ++name) {
    if (*name == origin.filename() || !is_rotated_name(glob, *name)) continue;
    look_at(look, fs::path(origin).replace_filename(*name), origin);
  }
}

}  // namespace sluice::files_module
