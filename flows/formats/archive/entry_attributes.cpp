#include <algorithm>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <sluice/flows/base/text.hpp>
#include <sluice/flows/formats/archive/entry_attributes.hpp>
#include <sluice/flows/os/file_metadata.hpp>

namespace sluice::formats::archives {
namespace {

using Components = std::vector<std::string_view>;

Components components_of(std::string_view path) {
  Components components;
  while (!path.empty()) {
    const std::size_t end = std::min(path.find('/'), path.size());
    if (end > 0) components.push_back(path.substr(0, end));
    path.remove_prefix(std::min(end + 1, path.size()));
  }
  return components;
}

/// The path without a leading `/`, and without any `..` that could leave the directory that it is appended to.
std::string confined(std::string path, bool is_directory) {
  // The system would take a NUL for the end, and "..\0" for "..".
  std::ranges::replace(path, '\0', '_');
  const Components given = components_of(path);
  if (is_directory && path == "/") return path;
  if (!path.starts_with('/') && std::ranges::count(given, "..") == 0) return path;

  Components kept;
  for (const std::string_view component : given) {
    if (component == ".." && !kept.empty()) kept.pop_back();
    if (component != ".." && component != ".") kept.push_back(component);
  }
  if (kept.empty()) kept.emplace_back(is_directory ? "." : "_");
  return fmt::format("{}{}", fmt::join(kept, "/"), is_directory && path.ends_with('/') ? "/" : "");
}

}  // namespace

std::string decode_name(std::string_view bytes, std::string_view charset) {
  constexpr std::string_view replacement = "\uFFFD";
  const std::string text = decode_text(bytes, charset);
  if (text == bytes) return std::string(bytes);
  std::string name;
  for (std::string_view rest = text; !rest.empty();) {
    const bool is_invalid = rest.starts_with(replacement);
    name += is_invalid ? '?' : rest.front();
    rest.remove_prefix(is_invalid ? replacement.size() : 1);
  }
  return name;
}

std::string entry_time_text(std::int64_t seconds) {
  constexpr std::int64_t farthest = std::chrono::floor<std::chrono::seconds>(Duration::max()).count();
  return os::file_time_text(TimePoint(std::chrono::seconds(std::clamp(seconds, -farthest, farthest))));
}

AttributeMap file_attributes(std::string_view name, std::string_view path_ending, std::uint64_t size) {
  Components directories = components_of(name);
  const std::string filename(directories.empty() ? "_" : directories.back());
  if (!directories.empty()) directories.pop_back();
  std::string path = "/";
  if (!directories.empty()) {
    path = fmt::format("{}{}{}", name.starts_with('/') ? "/" : "", fmt::join(directories, "/"), path_ending);
  }
  return {{"filename", filename}, {"path", path}, {"file.size", std::to_string(size)}};
}

void confine_names(AttributeMap& attributes) {
  for (const std::string_view name : {"filename", "path", "absolute.path"}) {
    const auto found = attributes.find(name);
    if (found == attributes.end()) continue;
    std::string safe = confined(found->second, name != "filename");
    if (safe != found->second)
      attributes[fmt::format("{}.unsafe", name)] = std::exchange(found->second, std::move(safe));
  }
}

}  // namespace sluice::formats::archives
