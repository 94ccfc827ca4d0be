#include <algorithm>
#include <cctype>
#include <cstring>
#include <ctime>

#include <sluice/flows/modules/archive/merge/entry_metadata.hpp>
#include <sluice/flows/sdk/errors.hpp>

namespace sluice::archive_module {

std::string entry_name(const FlowFile& member, bool keeps_path) {
  std::string wanted = (keeps_path ? member.get("path").text() + "/" : "") + member.get("filename").text();
  std::ranges::replace(wanted, '\\', '/');
  std::ranges::replace(wanted, '\0', '_');

  std::string name;
  for (std::size_t start = 0, end = 0; start < wanted.size(); start = end + 1) {
    end = std::min(wanted.find('/', start), wanted.size());
    const std::string_view part = std::string_view(wanted).substr(start, end - start);
    if (!part.empty() && part != ".") name.append(name.empty() ? "" : "/").append(part == ".." ? "__" : part);
  }
  if (name.size() >= 2 && name[1] == ':' && std::isalpha(static_cast<unsigned char>(name[0])) != 0) name[1] = '_';
  limit_entry_name(name);
  return name.empty() ? member.uuid().text() : name;
}

void limit_entry_name(const std::string& name) {
  constexpr std::size_t max_name_bytes = 65'535;
  if (name.size() > max_name_bytes) throw Error("an entry's name may have at most {} bytes", max_name_bytes);
}

std::optional<std::int64_t> parse_entry_time(const std::string& text) {
  std::tm time{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest == nullptr) return std::nullopt;
  if (*rest == '.') rest += 1 + std::strspn(rest + 1, "0123456789");
  rest = strptime(rest, "%z", &time);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const std::int64_t offset = time.tm_gmtoff;  // timegm() clears it
  return timegm(&time) - offset;
}

}  // namespace sluice::archive_module
