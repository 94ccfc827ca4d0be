#include <algorithm>
#include <filesystem>
#include <sstream>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/session/flow.hpp>
#include <sluice/storage/metadata/small_files.hpp>
#include <sluice/storage/store/repositories.hpp>

namespace sluice::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view record_name = "sluice.repositories";

bool lies_in(const std::string& path, const std::string& directory) {
  return (path + '/').starts_with((fs::path(directory) / "").native());
}

void check_apart(const std::vector<std::string>& paths, const std::string& root) {
  for (const std::string& one : paths) {
    const std::string full = fs::path(root) / one;
    if (lies_in(root, full)) throw Error("the repository {} holds the data directory: choose another", full);
  }
  for (const std::string& one : paths) {
    const std::string full = fs::path(root) / one;
    for (const std::string& other : paths) {
      if (&other == &one || !lies_in(full, fs::path(root) / other)) continue;
      throw Error("the repositories {} and {} overlap: give each a directory of its own", full,
                  (fs::path(root) / other).native());
    }
  }
}

}  // namespace

std::string full_path(const std::string& path) { return (fs::absolute(path) / "").lexically_normal().parent_path(); }

Repositories Repositories::wanted_by(const Settings& settings, const std::string& root) {
  Repositories wanted;
  const auto spelled = [&](const std::string& setting) {
    std::string path = full_path(setting);
    if ((path + root).find('\n') != std::string::npos) {
      throw Error("cannot record the repository {}: a path has a line break. Rename it", printable(path));
    }
    if (path != root && lies_in(path, root)) return fs::path(path).lexically_relative(root).string();
    wanted.home = root;
    return path;
  };
  const auto take = [&](std::vector<std::string>& paths, const std::vector<std::string>& setting) {
    if (!setting.empty()) paths = setting;
    std::ranges::transform(setting, paths.begin(), spelled);
  };
  if (!settings.metadata_directory.empty()) wanted.metadata = spelled(settings.metadata_directory);
  take(wanted.content, settings.content_directories);
  take(wanted.provenance, settings.provenance_directories);
  check_apart(wanted.all(), root);
  return wanted;
}

Repositories Repositories::recorded_in(const std::string& root, FileSystem& files) {
  const std::string path = fmt::format("{}/{}", root, record_name);
  if (!files.status(path)) return {};
  Repositories recorded{"", {}, {}};
  std::istringstream text(metadata::read_small_file(files, path));
  std::string role;
  for (std::string repository; std::getline(text, role, ' ') && std::getline(text, repository);) {
    if (role == "home") recorded.home = repository;
    if (role == "metadata") recorded.metadata = repository;
    if (role == "content") recorded.content.push_back(repository);
    if (role == "provenance") recorded.provenance.push_back(repository);
  }
  if (role != "end\n" || recorded.metadata.empty() || recorded.content.empty() || recorded.provenance.empty()) {
    throw Error("{} is truncated or damaged: it should list the repositories. Restore it from a backup", path);
  }
  return recorded;
}

void Repositories::record_in(const std::string& root, FileSystem& files) const {
  std::string text = home.empty() ? "" : fmt::format("home {}\n", home);
  text += fmt::format("metadata {}\n", metadata);
  for (const std::string& path : content) text += fmt::format("content {}\n", path);
  for (const std::string& path : provenance) text += fmt::format("provenance {}\n", path);
  metadata::write_small_file(files, root, record_name, text + "end\n");
}

std::vector<std::string> Repositories::all() const {
  std::vector<std::string> paths{metadata};
  paths.insert(paths.end(), content.begin(), content.end());
  paths.insert(paths.end(), provenance.begin(), provenance.end());
  return paths;
}

bool Repositories::is_default(const std::string& path) {
  return path == "metadata" || path == "content" || path == "provenance";
}

}  // namespace sluice::store
