#include <algorithm>

#include <sluice/flows/encoding.hpp>
#include <sluice/tools/operate/versions.hpp>

namespace sluice {
namespace {

constexpr std::string_view prefix = "version.";

}  // namespace

std::vector<std::uint64_t> Versions::numbers() const {
  std::vector<std::uint64_t> numbers;
  FileSystem files;
  if (!files.status(directory_.path())) return numbers;
  for (const std::string& name : files.list(directory_.path())) {
    if (name.starts_with(prefix)) numbers.push_back(parse_integer(name.substr(prefix.size())).value_or(0));
  }
  std::erase(numbers, 0);
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

std::optional<Version> Versions::read(std::uint64_t number) const {
  const std::optional<std::string> bytes = directory_.read(fmt::format("{}{}", prefix, number));
  if (!bytes) return std::nullopt;
  Decoder in(*bytes);
  Version version{in.time(), std::string(in.text()), std::string(in.text())};
  for (std::size_t count = in.count(); count > 0; --count) {
    const std::string name(in.text());
    version.texts[name] = in.text();
  }
  return version;
}

void Versions::write(std::uint64_t number, const Version& version) const {
  Encoder out;
  out.time(version.time).text(version.user).text(version.action).number(version.texts.size());
  for (const auto& [name, text] : version.texts) out.text(name).text(text);
  directory_.write(fmt::format("{}{}", prefix, number), out.take());
}

}  // namespace sluice
