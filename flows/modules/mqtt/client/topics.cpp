#include <sluice/flows/modules/mqtt/client/packets.hpp>
#include <sluice/flows/modules/mqtt/client/topics.hpp>
#include <sluice/flows/sdk/text.hpp>

namespace sluice::mqtt_module {
namespace {

/// Whether valid UTF-8 begins with a control character or one of Unicode's noncharacters.
bool begins_with_forbidden(std::string_view text) {
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(text[index]); };
  const unsigned char first = byte(0);
  if (first < 0x80) return first < 0x20 || first == 0x7f;
  if (first == 0xc2) return byte(1) < 0xa0;
  if (first == 0xef && byte(1) == 0xb7) return byte(2) >= 0x90 && byte(2) <= 0xaf;          // U+FDD0 to U+FDEF
  if (first == 0xef) return byte(1) == 0xbf && byte(2) >= 0xbe;                             // U+FFFE and U+FFFF
  return first >= 0xf0 && (byte(1) & 0x0fU) == 0x0f && byte(2) == 0xbf && byte(3) >= 0xbe;  // those of other planes
}

}  // namespace

std::string_view text_problem(std::string_view text) {
  if (text.empty()) return "it is empty";
  if (text.size() > max_text_bytes) return "it is longer than 65,535 bytes";
  if (!is_valid_utf8(text)) return "it is not valid UTF-8";
  for (; !text.empty(); text.remove_prefix(1)) {
    if (begins_with_forbidden(text)) return "it has a control character or a noncharacter";
  }
  return {};
}

std::string_view topic_problem(std::string_view topic) {
  const bool has_wildcard = topic.find('+') != std::string_view::npos || topic.find('#') != std::string_view::npos;
  return has_wildcard ? "it has the wildcard + or #, which only a topic filter may have" : text_problem(topic);
}

std::string_view filter_problem(std::string_view filter) {
  for (std::size_t index = 0; index < filter.size(); ++index) {
    const bool begins_level = index == 0 || filter[index - 1] == '/';
    const bool is_last = index + 1 == filter.size();
    const bool ends_level = is_last || filter[index + 1] == '/';
    if (filter[index] == '#' && !(begins_level && is_last)) return "# must be the whole last level, as in sensors/#";
    if (filter[index] == '+' && !(begins_level && ends_level)) {
      return "+ must be a whole level, as in sensors/+/temperature";
    }
  }
  return text_problem(filter);
}

}  // namespace sluice::mqtt_module
