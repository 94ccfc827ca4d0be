#include <algorithm>

#include <sluice/flows/base/encoding.hpp>
#include <sluice/tools/operate/versions.hpp>

namespace sluice::operate {

Version Version::decode(std::string_view bytes) {
  Decoder in(bytes);
  Version version{in.time(), std::string(in.text()), std::string(in.text())};
  for (std::size_t count = in.count(); count > 0; --count) {
    const std::string name(in.text());
    version.texts[name] = in.text();
  }
  return version;
}

std::string Version::encode() const {
  Encoder out;
  out.time(time).text(user).text(action).number(texts.size());
  for (const auto& [name, text] : texts) out.text(name).text(text);
  return out.take();
}

std::vector<std::uint64_t> Versions::numbers() const {
  std::vector<std::uint64_t> numbers;
  FileSystem files;
  if (!files.status(directory_.path())) return numbers;
  for (const std::string& name : files.list(directory_.path())) {
    if (name.starts_with(prefix_)) numbers.push_back(parse_integer(name.substr(prefix_.size())).value_or(0));
  }
  std::erase(numbers, 0);
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

std::optional<Version> Versions::read(std::uint64_t number) const {
  const std::optional<std::string> bytes = directory_.read(fmt::format("{}{}", prefix_, number));
  return bytes ? std::optional(Version::decode(*bytes)) : std::nullopt;
}

void Versions::write(std::uint64_t number, const Version& version) const {
  directory_.write(fmt::format("{}{}", prefix_, number), version.encode());
}

}  // namespace sluice::operate
