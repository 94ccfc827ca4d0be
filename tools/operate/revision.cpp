#include <algorithm>
#include <filesystem>

#include <sluice/config/json/json.hpp>
#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/model/redactor.hpp>
#include <sluice/tools/command/catalog.hpp>
#include <sluice/tools/operate/revision.hpp>

namespace sluice::operate {
namespace {

namespace fs = std::filesystem;

/// Stands in messages for a file that there is not.
constexpr const char* no_file = "the cluster's flow";

constexpr std::size_t longest_audited_value = 200;

fs::path directory_of(const command::FlowArguments& arguments) {
  return arguments.path.empty() ? fs::current_path() : fs::absolute(arguments.path).parent_path();
}

std::string change_time_of(const std::string& path) {
  try {
    const std::optional<FileStatus> status = FileSystem().status(path);
    if (status && status->kind == FileKind::regular)
      return fmt::format("{} as of {}", path, utc_text(status->modified));
  } catch (const FileError&) {
    return path;
  }
  return path;
}

bool has_changed_since(const std::string& path, TimePoint time) {
  try {
    const TimePoint changed = FileSystem().status(path).value_or(FileStatus{}).changed;
    return changed >= time && changed <= std::chrono::system_clock::now();
  } catch (const FileError&) {
    return false;
  }
}

}  // namespace

std::string file_fingerprint(const std::string& path) {
  try {
    const FileStatus status = FileSystem().status(path).value_or(FileStatus{});
    return fmt::format("{} {} {}", status.inode, status.size, status.changed.time_since_epoch().count());
  } catch (const FileError& error) {
    return error.what();
  }
}

Revision Revision::load(const command::FlowArguments& arguments, const FlowTexts& instead, const Flow* running,
                        Purpose purpose) {
  Revision revision;
  const auto name_of = [&](const std::string& path) {
    return fs::absolute(path).lexically_proximate(directory_of(arguments)).string();
  };
  const auto has = [&](const std::string& path) { return instead.contains(name_of(path)); };
  const auto read = [&](const std::string& path) {
    const std::string name = revision.texts.empty() ? "" : name_of(path);
    const auto given = instead.find(name);
    return revision.texts[name] = given != instead.end() ? given->second : read_document(path);
  };
  for (const auto& [option, path] :
       {std::pair("--params", arguments.parameters_file), std::pair("--settings", arguments.settings_file)}) {
    if (path.empty()) continue;
    revision.other_files[path] = file_fingerprint(path);
    revision.outside_values[option] = change_time_of(path);
  }
  const auto read_parameter = [&](const std::string& name, const std::string& path, bool is_secret,
                                  const auto& read_value) {
    revision.other_files[path] = file_fingerprint(path);
    std::string value = read_value();
    const bool is_shown = !is_secret && value.size() <= longest_audited_value && Redactor().message(value) == value;
    revision.outside_values[fmt::format("parameter {} from {}", quote(name), path)] =
        is_shown ? quote(value) : change_time_of(path);
    return value;
  };
  command::FlowArguments named = arguments;
  if (named.path.empty()) named.path = no_file;
  const TimePoint start = std::chrono::system_clock::now();
  revision.checked = command::check_flow(named, {.catalog = &command::command_catalog(),
                                                 .running = running,
                                                 .read_file = read,
                                                 .has_file = has,
                                                 .keeps_document = true,
                                                 .read_parameter_file = read_parameter,
                                                 .runs_scripts = purpose == Purpose::run});
  // One that has changed during the load may have been read before that, so it counts as changed.
  for (const std::string& path : revision.checked.used_files) {
    revision.other_files[path] = has_changed_since(path, start) ? "" : file_fingerprint(path);
  }
  return revision;
}

std::string Revision::path_of(const command::FlowArguments& arguments, const std::string& name) {
  return name.empty() ? arguments.path : (directory_of(arguments) / name).string();
}

bool Revision::matches_disk(const command::FlowArguments& arguments) const {
  return arguments.path.empty() || std::ranges::all_of(texts, [&](const auto& entry) {
           const std::string path = path_of(arguments, entry.first);
           try {
             std::error_code ignored;
             return fs::is_other(path, ignored) || read_document(path) == entry.second;
           } catch (const JsonError&) {
             return false;
           }
         });
}

void Revision::number_in_cluster(std::uint64_t version) {
  number = version;
  if (checked.flow) checked.flow->version = version;
}

const Catalog& Revision::catalog() const { return checked.catalog ? *checked.catalog : command::command_catalog(); }

const Json& Revision::document() const {
  static const Json empty = Json::object();
  return checked.document ? *checked.document : empty;
}

}  // namespace sluice::operate
