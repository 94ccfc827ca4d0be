#include <filesystem>
#include <system_error>

#include <sluice/flows/modules/files/symbolic_links.hpp>

namespace sluice::files_module {

namespace fs = std::filesystem;

PropertySpec follow_links_property(std::string_view directory) {
  return {
      follow_links,
      fmt::format("Whether a link may lead out of {}. Set it only if you trust all who can write there.", directory),
      PropertyType::boolean, "false"};
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path.empty() ? "." : path), error);
  if (error) throw FileError("resolve", path, error.value());
  return real.has_filename() ? real : real.parent_path();
}

std::optional<std::string> path_inside(FileSystem& files, const std::string& directory, const std::string& path) {
  for (std::size_t end = directory.size(); end < path.size();) {
    end = path.find('/', end + 1);
    const auto status = files.link_status(path.substr(0, end));
    if (!status) break;
    if (status->kind != FileKind::link) continue;
    std::string real = real_path(path);
    if (!(real + '/').starts_with((fs::path(real_path(directory)) / "").native())) return std::nullopt;
    return real;
  }
  return path;
}

bool is_inside(FileSystem& files, const std::string& directory, const std::string& path, const FileStatus& opened) {
  const auto names_it = [&](const std::string& name) {
    return files.link_status(name).value_or(FileStatus{}).is_same_file(opened);
  };
  // One look is enough for a file that lies directly in the directory.
  if (path.find('/', directory.size() + 1) == std::string::npos && names_it(path)) return true;
  const auto inside = path_inside(files, directory, path);
  return inside && names_it(*inside);
}

std::string leads_outside(const std::string& directory, const std::string& path) {
  return fmt::format("{} leads out of {} by a symbolic link; to allow that, set {}", path,
                     directory.empty() ? "the working directory" : directory, follow_links);
}

}  // namespace sluice::files_module
