#include <algorithm>
#include <filesystem>

#include <sluice/flows/sdk/path_property.hpp>

namespace sluice {

bool has_dot_dot_from_attribute(const Expression& property, const std::string& path) {
  const auto steps_up = [](const std::filesystem::path& it) { return std::count(it.begin(), it.end(), ".."); };
  const std::ptrdiff_t steps = steps_up(path);
  if (steps == 0) return false;
  try {
    return steps > steps_up(property.text({}));
  } catch (const Error&) {
    return steps > steps_up(property.source());
  }
}

std::optional<std::string> stated_directory(const Expression& property) {
  if (property.constant()) return std::nullopt;
  std::string start;
  for (const Expression& piece : property.pieces()) {
    const auto text = piece.constant();
    if (!text) break;
    start += *text;
  }
  if (start.empty()) return std::nullopt;
  return start.substr(0, start.rfind('/') + 1);
}

}  // namespace sluice
