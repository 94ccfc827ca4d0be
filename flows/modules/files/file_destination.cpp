#include <algorithm>
#include <filesystem>
#include <functional>
#include <vector>

#include <boost/algorithm/string/replace.hpp>

#include <sluice/flows/modules/files/file_destination.hpp>
#include <sluice/flows/modules/files/symbolic_links.hpp>
#include <sluice/flows/modules/files/temporary_names.hpp>
#include <sluice/flows/modules/files/unfinished_files.hpp>
#include <sluice/flows/sdk/files.hpp>
#include <sluice/flows/sdk/path_property.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::files_module {
namespace {

bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find('/') == std::string_view::npos &&
         name.find('\0') == std::string_view::npos;
}

}  // namespace

FileDestination::FileDestination(Setup& setup)
    : directory_(setup.expression("Directory")),
      replace_(setup.text("Conflict Resolution Strategy") == "replace"),
      ignore_(setup.text("Conflict Resolution Strategy") == "ignore"),
      create_directories_(setup.boolean("Create Missing Directories")),
      settings_(setup) {
  if (!setup.boolean(follow_links)) confined_to_ = stated_directory(directory_);
  if (setup.has("Maximum File Count")) max_files_ = setup.integer("Maximum File Count");
  if (max_files_ && *max_files_ < 1) setup.warn("Maximum File Count", "it is below 1, so every flowfile will fail");
}

void FileDestination::check() const {
  const auto directory = directory_.constant() ? std::string(*directory_.constant()) : stated_directory(directory_);
  try {
    if (directory) mounts_.require(*directory);
  } catch (const Exception&) {
    return;  // The first flowfile meets the same, and waits or fails.
  }
}

bool FileDestination::is_usable(const std::string& directory, FileSystem& files) const {
  if (confined_to_ && !path_inside(files, *confined_to_, directory)) return false;
  mounts_.require(directory);
  const std::scoped_lock lock(directories_mutex_);
  return files.status(directory).has_value();
}

bool FileDestination::give_name(const std::string& unfinished, const std::string& path, Step& step) const {
  if (!replace_) return step.environment().files().rename_unless_taken(unfinished, path);
  step.environment().files().rename(unfinished, path);
  return true;
}

std::optional<std::string> FileDestination::objection(const std::string& directory, const std::string& name) const {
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

PutResult FileDestination::write(const FlowFile& flowfile, Step& step) const {
  const std::string directory = directory_.text(flowfile);
  const std::string name = flowfile.get("filename").text();
  if (auto reason = objection(directory, name)) return {std::move(*reason)};
  if (test_directory_ && !test_directory_->contains(directory)) return {};

  try {
    if (confined_to_ && !path_inside(step.environment().files(), *confined_to_, directory)) {
      return {printable(leads_outside(*confined_to_, directory))};
    }
    mounts_.require(directory);
    return put(flowfile, std::filesystem::path(directory) / "", name, step);
  } catch (const BadFileSetting& error) {
    return {error.what()};
  } catch (const FileError& error) {
    if (error.is_outage()) throw Outage(printable(error.what()));
    // The hidden name differs for each flowfile, and would keep dead letters of one cause from being counted
    // together.
    const std::string hidden = unfinished_name(flowfile.uuid());
    return {printable(boost::replace_all_copy(std::string(error.what()), hidden, "(new file)"))};
  }
}

/// `directory` ends with a slash.
PutResult FileDestination::put(const FlowFile& flowfile, const std::string& directory, const std::string& name,
                               Step& step) const {
  FileSystem& files = step.environment().files();
  const FileSettings settings = settings_.evaluate(flowfile);
  if (!provide(directory, settings, step)) {
    return {
        fmt::format("there is no directory {}; create it, or set Create Missing Directories", printable(directory))};
  }
  const std::string path = directory + name;
  const std::string unfinished = directory + unfinished_name(flowfile.uuid());
  if (files.link_status(unfinished)) files.remove(unfinished);  // left by a crash

  // With a limit, tasks take turns, or together they would pass it.
  std::unique_lock turn(counts_mutex_, std::defer_lock);
  if (max_files_) turn.lock();
  const bool exists = files.link_status(path).has_value();
  if (max_files_ && count(directory, files) - (exists ? 1 : 0) >= *max_files_) {
    return {fmt::format("{} already holds its Maximum File Count of {}", printable(directory), *max_files_)};
  }

  const Content content = flowfile.content();
  const bool written = (replace_ || !exists) && publish(unfinished, path, content, settings, step);
  if (written && !exists && max_files_) ++counts_.at(directory);
  if (!written && !is_repeat(path, content, step)) {
    if (!ignore_) {
      return {
          fmt::format("{} exists with other content; change the filename, or Conflict Resolution "
                      "Strategy",
                      printable(path))};
    }
    return {.remark = fmt::format("{} exists with other content, and is kept", printable(path))};
  }
  return {.directory = directory};
}

bool FileDestination::is_repeat(const std::string& path, const Content& content, Step& step) {
  try {
    return holds(path, content, step);
  } catch (const FileError& error) {
    if (error.is_outage()) throw;
    return false;
  }
}

/// Returns false if the name is taken and may not be replaced.
bool FileDestination::publish(const std::string& unfinished, const std::string& path, const Content& content,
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
bool FileDestination::provide(const std::string& directory, const FileSettings& settings, Step& step) const {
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

/// Lists a directory once a batch, and not once a flowfile.
std::int64_t FileDestination::count(const std::string& directory, FileSystem& files) const {
  if (!counts_.contains(directory)) {
    counts_.emplace(directory, std::ranges::count_if(files.list(directory), std::not_fn(is_reserved_name)));
  }
  return counts_.at(directory);
}

void FileDestination::forget_counts() const {
  const std::scoped_lock lock(counts_mutex_);
  counts_.clear();
}

}  // namespace sluice::files_module
